package widgets

import (
	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
)

func (p *Painter) node(b Box, s Status) {
	p.Shape(b, theme.Color(theme.Surface), "", b.H/2)
	p.Shape(b, theme.Tint(s.Tone), s.Tone, b.H/2)
	p.Text(b, s.Glyph, Style{Tone: s.Tone, Mono: true, Align: fyne.TextAlignCenter})
}

// A Link is one step of a chain. Its status's text is its state in a word.
type Link struct {
	Name string
	Status
}

// Chain returns steps joined from left to right. It asks for them each time it is refreshed.
func Chain(links func() []Link) *Drawing {
	return NewDrawing(300, 54, func(p *Painter, b Box) {
		all := links()
		for i, link := range all {
			cell := b.Left(b.W / float32(len(all)-i))
			top := cell.Top(20)
			p.node(top.Left(20), link.Status)
			if i+1 < len(all) {
				tone := theme.Line
				if link.Tone == theme.Good && all[i+1].Tone == theme.Good {
					tone = theme.Good
				}
				p.Fill(top.Centre(top.W-10, 1), tone)
			}
			cell.Top(2)
			cell.Right(4)
			p.Text(cell.Top(17), link.Name, Style{})
			p.Text(cell.Top(15), link.Text, Style{Size: theme.Small, Tone: link.Tone})
		}
	})
}

// A Moment is one entry of a timeline.
type Moment struct {
	When string
	Status
	Mono   bool              // the text is a line of a log
	Detail fyne.CanvasObject // below the text; may be nil
}

// Timeline returns moments from top to bottom along a rail.
func Timeline(moments []Moment) *fyne.Container {
	when := Style{Tone: theme.Faint, Size: theme.Small, Align: fyne.TextAlignTrailing}
	var width float32
	for _, m := range moments {
		width = max(width, when.Width(m.When))
	}
	c := Column(0)
	for i, m := range moments {
		rail := NewDrawing(width+34, 24, func(p *Painter, b Box) {
			label := b.Left(width)
			p.Text(label.Top(24), m.When, when)
			line := b.Centre(1, b.H)
			if i == len(moments)-1 {
				line.H = 12
			}
			if i == 0 {
				line.Top(12)
			}
			p.Fill(line, theme.Line)
			if head := b.Top(24); m.Glyph == "" {
				p.Shape(head.Centre(6, 6), theme.Color(theme.Border), "", 3)
			} else {
				p.node(head.Centre(18, 18), m.Status)
			}
		})
		words := Column(3, Paragraph(m.Text, Style{Tone: m.Tone, Mono: m.Mono}))
		if m.Detail != nil {
			words.Add(m.Detail)
		}
		c.Add(Columns(0, rail, Grow(Pad(0, 3, words))))
	}
	return c
}

// A Difference is one row of a side-by-side comparison. An empty side is absent there.
type Difference struct{ Path, Old, New string }

// Comparison returns a table of differences with the two sides next to each other.
func Comparison(pathTitle, oldTitle, newTitle string, differences []Difference) *Table {
	mono := Style{Mono: true}
	columns := []TableColumn{{Title: pathTitle}, {Title: oldTitle}, {Title: newTitle}}
	var t *Table
	t = NewPaintedTable(columns, func() int { return len(differences) }, func(p *Painter, row int, b Box) {
		d, cells := differences[row], t.Cells(b)
		p.Text(cells[0], d.Path, mono)
		for i, side := range []Status{{"−", d.Old, theme.Bad}, {"+", d.New, theme.Good}} {
			if side.Text != "" {
				p.Shape(cells[i+1].Inset(0, 2), theme.Tint(side.Tone), "", 3)
				p.Status(cells[i+1].Inset(6, 0), side, mono)
			}
		}
	})
	return t
}
