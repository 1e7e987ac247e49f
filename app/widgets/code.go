package widgets

import (
	"strings"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	"github.com/hookdrill/hookdrill/internal/payload"
)

const (
	codeRowHeight = 18
	codeGutter    = 22
)

// A Code shows a laid-out body of any size, coloured and foldable.
type Code struct {
	*List
	outline *payload.Outline
	matches []payload.Range
}

// NewCode returns an empty viewer.
func NewCode() *Code {
	c := &Code{outline: &payload.Outline{Document: payload.NewDocument(nil, payload.Text, 0)}}
	c.List = NewList(codeRowHeight, func() int { return c.outline.Len() }, c.paintRow)
	c.Multiple = true
	c.OnOpen = c.fold
	c.OnClick = func(position int, x float32) bool {
		if x < codeGutter {
			c.fold(position)
		}
		return x < codeGutter
	}
	c.OnKey = func(key fyne.KeyName) bool {
		if key != fyne.KeyLeft && key != fyne.KeyRight || c.Current() < 0 {
			return false
		}
		if _, folded := c.outline.Index(c.Current()); folded == (key == fyne.KeyRight) {
			c.fold(c.Current())
		}
		return true
	}
	return c
}

func codeAdvance() float32 { return Style{Mono: true}.Width(strings.Repeat("0", 50)) / 50 }

// Columns returns how many characters fit in a row.
func (c *Code) Columns() int {
	return int((c.Size().Width - codeGutter - scrollBarWidth - 4) / codeAdvance())
}

// Document returns what is shown.
func (c *Code) Document() *payload.Document { return c.outline.Document }

// Offset returns where in the body the first visible row starts.
func (c *Code) Offset() int {
	if c.outline.Len() == 0 {
		return 0
	}
	row, _ := c.outline.Index(int(c.Top()))
	return c.outline.Row(row, nil).Start
}

// SetDocument shows a document from the row that holds a byte offset.
func (c *Code) SetDocument(d *payload.Document, offset int) {
	c.outline = &payload.Outline{Document: d}
	c.Mark(-1)
	c.ScrollTo(float64(d.RowAt(offset)))
}

// SetMatches highlights ranges of the body.
func (c *Code) SetMatches(matches []payload.Range) {
	c.matches = matches
	c.Refresh()
}

// Reveal selects the row that holds a byte offset, unfolding what hides it.
func (c *Code) Reveal(offset int) {
	position := c.outline.Reveal(c.outline.RowAt(offset))
	if from, to := c.InView(); position < from || position >= to-1 {
		c.ScrollTo(float64(position - (to-from)/2))
	}
	c.Select(position)
}

// Rows returns the selected rows of the document, with any folded between them.
func (c *Code) Rows() payload.Range {
	from, to := c.Span()
	if from == to {
		return payload.Range{}
	}
	first, _ := c.outline.Index(from)
	last, _ := c.outline.Index(to - 1)
	return payload.Range{Start: first, End: last + 1}
}

func (c *Code) fold(position int) {
	c.outline.Toggle(position)
	c.Select(position)
}

func codeTone(style payload.Style) theme.Tone {
	switch style {
	case payload.Key:
		return theme.CodeKey
	case payload.String:
		return theme.CodeString
	case payload.Number:
		return theme.CodeNumber
	case payload.Literal:
		return theme.CodeLiteral
	case payload.Punctuation, payload.Comment:
		return theme.Faint
	}
	return theme.Text
}

// paintSpans draws a row with its matches on a tone, and returns the last span's box.
func paintSpans(p *Painter, b Box, spans []payload.Span, match theme.Tone) Box {
	span, advance := b, codeAdvance()
	for _, s := range spans {
		span.X, span.W = b.X+float32(s.Column)*advance, float32(s.Width)*advance
		if s.Match {
			p.Fill(span.Inset(0, 1), match)
		}
		p.run(span, s.Text, Style{Tone: codeTone(s.Style), Mono: true})
	}
	return span
}

func (c *Code) paintRow(p *Painter, position int, b Box) {
	index, folded := c.outline.Index(position)
	row := c.outline.Row(index, c.matches)
	gutter, faint := b.Left(codeGutter), Style{Tone: theme.Faint, Mono: true, Align: fyne.TextAlignCenter}
	span := paintSpans(p, b, row.Spans, theme.Found)
	if folded {
		p.Text(gutter, theme.GlyphClosed, faint)
		p.Text(Box{span.X + span.W, b.Y, 2 * codeAdvance(), b.H}, "…", faint)
	} else if row.Opens {
		p.Text(gutter, theme.GlyphOpen, faint)
	}
}
