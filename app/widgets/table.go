package widgets

import (
	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
)

// RowHeight is the height of a table's rows.
const RowHeight = 25

// A TableColumn describes one column of a Table.
type TableColumn struct {
	Title string
	Width float32
	Share float32 // its weight in dividing the width that is left; 1 if it has no Width
	From  float32 // the least table width at which the column shows
	Style Style
}

func (c TableColumn) share() float32 {
	if c.Width == 0 {
		return 1
	}
	return c.Share
}

// A Table is a List with titled columns.
type Table struct {
	*List
	View    fyne.CanvasObject // the titles with the list below them
	columns []TableColumn
}

// NewTable returns a table whose rows are lists of cells, one for each column.
func NewTable(columns []TableColumn, length func() int, cells func(row int) []Status) *Table {
	var t *Table
	t = NewPaintedTable(columns, length, func(p *Painter, row int, b Box) { t.PaintCells(p, b, cells(row)) })
	return t
}

// NewPaintedTable returns a table whose rows paint themselves.
func NewPaintedTable(columns []TableColumn, length func() int, paintRow func(p *Painter, row int, b Box)) *Table {
	t := &Table{List: NewList(RowHeight, length, paintRow), columns: columns}
	titles := NewDrawing(0, 24, func(p *Painter, b Box) {
		p.Fill(b.Bottom(1), theme.Line)
		b.Right(scrollBarWidth)
		for i, cell := range t.Cells(b) {
			p.Text(cell, columns[i].Title, Style{Tone: theme.Muted, Size: theme.Small, Align: columns[i].Style.Align})
		}
	})
	t.View = Column(0, titles, Grow(t.List))
	return t
}

// Cells divides a row among the columns. A column that does not show has no width.
func (t *Table) Cells(row Box) []Box {
	const gap = 8
	width := row.W
	row.Left(12)
	spare, shares := row.W, float32(0)
	for _, c := range t.columns {
		if width >= c.From {
			spare, shares = spare-c.Width-gap, shares+c.share()
		}
	}
	cells := make([]Box, len(t.columns))
	for i, c := range t.columns {
		if width < c.From {
			continue
		}
		cells[i] = row.Left(c.Width + max(0, spare+gap)*c.share()/max(1, shares))
		row.Left(gap)
	}
	return cells
}

// PaintCells draws one row's cells in their columns' styles. A cell's own tone wins.
func (t *Table) PaintCells(p *Painter, row Box, cells []Status) {
	for i, b := range t.Cells(row) {
		if style := t.columns[i].Style; b.W > 0 {
			if cells[i].Tone != "" {
				style.Tone = ""
			}
			p.Status(b, cells[i], style)
		}
	}
}
