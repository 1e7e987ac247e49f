package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Format is a way to lay a body out.
type Format int

// The formats.
const (
	Text Format = iota
	JSON
	XML
	Hex
)

const byteOrderMark = "\xef\xbb\xbf"

// FormatOf picks the most readable format for a decoded body, by its content.
func FormatOf(body []byte) Format {
	text := bytes.Trim(bytes.TrimPrefix(body, []byte(byteOrderMark)), " \t\r\n")
	switch {
	case json.Valid(text):
		return JSON
	case bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text):
		return Hex
	case bytes.HasPrefix(text, []byte("<")) && bytes.HasSuffix(text, []byte(">")):
		return XML
	}
	return Text
}

const (
	blockRows  = 32   // rows between two checkpoints
	farBytes   = 2048 // a line or token longer than this is scanned only once
	minColumns = 24
)

// A Document is a body laid out in rows of bounded width. It keeps only a
// checkpoint for every few rows and builds a row when asked, so its size is a
// small fraction of the body's. It is safe for concurrent use.
type Document struct {
	body      []byte
	format    Format
	syntax    syntax
	columns   int
	rows      int
	blocks    []block
	farLines  map[int]line
	farTokens map[int]token
	indexed   bool
}

// A block is a checkpoint, packed because a body can have millions of rows.
type block struct {
	at, lineAt, tokenEnd, depth int32
	shallowest                  int32 // the least depth of its rows
	style                       Style
}

// A cursor is the state between two rows.
type cursor struct {
	at     int
	lineAt int // where the current line was sought from; equal to at between lines
	token  token
	depth  int
}

// A Range is a half-open range of byte offsets or rows.
type Range struct{ Start, End int }

// A Span is a piece of a row in one style. Its text is safe to display.
type Span struct {
	Text   string
	Column int
	Width  int // in columns
	Style  Style
	Match  bool
}

// A Row is one displayed line.
type Row struct {
	Range // of the body's bytes
	Spans []Span
	Opens bool // a block that can be folded follows
	depth int
}

// NewDocument lays a body out in rows of at most the given number of columns.
// JSON must be valid, as FormatOf checks. It takes time linear in the body.
func NewDocument(body []byte, format Format, columns int) *Document {
	d := &Document{
		body: body, format: format, syntax: textSyntax{}, columns: max(columns, minColumns),
		farLines: map[int]line{}, farTokens: map[int]token{},
	}
	var c cursor
	switch format {
	case Hex:
		d.rows = (len(body) + d.hexWidth() - 1) / d.hexWidth()
		return d
	case JSON:
		d.syntax = jsonSyntax{}
	case XML:
		d.syntax = xmlSyntax{}
	}
	if format != Text && hasPrefix(body, 0, byteOrderMark) {
		c.at, c.lineAt = len(byteOrderMark), len(byteOrderMark)
	}
	for ; c.at < len(body); d.rows++ {
		if d.rows%blockRows == 0 {
			d.blocks = append(d.blocks, block{int32(c.at), int32(c.lineAt), int32(c.token.end), int32(c.depth), int32(c.depth), c.token.style})
		}
		last := &d.blocks[len(d.blocks)-1]
		last.shallowest = min(last.shallowest, int32(d.step(&c, nil).depth))
	}
	d.indexed = true
	return d
}

// Len returns the number of rows.
func (d *Document) Len() int { return d.rows }

// Body returns the bytes that the document shows.
func (d *Document) Body() []byte { return d.body }

// Format returns the document's format.
func (d *Document) Format() Format { return d.format }

func (d *Document) line(at int) line {
	l, known := d.farLines[at]
	if !known {
		if l = d.syntax.line(d.body, at); l.next-at > farBytes && !d.indexed {
			d.farLines[at] = l
		}
	}
	return l
}

func (d *Document) token(at, end int, previous Style) token {
	if d.indexed {
		if t, known := d.farTokens[at]; known {
			return t
		}
	}
	t := d.syntax.token(d.body, at, end, previous)
	if t.end-at > farBytes && !d.indexed {
		d.farTokens[at] = t
	}
	return t
}

// step lays out the row at c and moves c past it. It calls emit, if set, for
// each character with its bytes, first column and style.
func (d *Document) step(c *cursor, emit func(at int, u unit, column int, style Style)) Row {
	l := d.line(c.lineAt)
	first := c.at == c.lineAt
	if first {
		c.at, c.token = l.start, token{end: l.start}
		c.depth = max(0, c.depth+min(0, l.nest))
	}
	row := Row{Start: c.at, depth: c.depth}
	column := min(2*c.depth, d.columns/2)
	if !first && d.format != Text {
		column += 2
	}
	for c.at < l.end {
		if c.at >= c.token.end {
			if c.token = d.token(c.at, l.end, c.token.style); c.token.style == hidden {
				c.at = c.token.end
				continue
			}
		}
		u := unit{size: 1, width: 1}
		if b := d.body[c.at]; b < ' ' || b > '~' || b == '\\' {
			u = d.unit(d.body[c.at:c.token.end])
		} else if b == ':' && c.token.style == Punctuation {
			u.width, u.text = 2, ": "
		}
		if column+u.width > d.columns {
			row.End = c.at
			return row
		}
		if emit != nil {
			emit(c.at, u, column, c.token.style)
		}
		c.at += u.size
		column += u.width
	}
	row.End, row.Opens = l.end, l.nest > 0
	c.at, c.lineAt, c.depth = l.next, l.next, c.depth+max(0, l.nest)
	return row
}

// seek returns the cursor that stands before row i.
func (d *Document) seek(i int) cursor {
	b := d.blocks[i/blockRows]
	c := cursor{int(b.at), int(b.lineAt), token{int(b.tokenEnd), b.style}, int(b.depth)}
	for range i % blockRows {
		d.step(&c, nil)
	}
	return c
}

// Row builds row i. Matches, sorted as Find returns them, are marked in its spans.
func (d *Document) Row(i int, matches []Range) Row {
	if d.format == Hex {
		return d.hexRow(i, matches)
	}
	var out spans
	c := d.seek(i)
	row := d.step(&c, func(at int, u unit, column int, style Style) {
		if u.text == "" {
			u.text = string(d.body[at : at+u.size])
		}
		out.add(Span{u.text, column, u.width, style, within(matches, at)})
	})
	row.Spans = out
	return row
}

type spans []Span

// add appends a character. One from a rarer script gets a span of its own,
// since it may come from a font whose columns have another width.
func (s *spans) add(next Span) {
	if n := len(*s); n > 0 {
		last := &(*s)[n-1]
		if last.Style == next.Style && last.Match == next.Match && last.Column+last.Width == next.Column &&
			onGrid(last.Text) && onGrid(next.Text) {
			last.Text += next.Text
			last.Width += next.Width
			return
		}
	}
	*s = append(*s, next)
}

func within(matches []Range, at int) bool {
	i := sort.Search(len(matches), func(i int) bool { return matches[i].End > at })
	return i < len(matches) && matches[i].Start <= at
}

// RowAt returns the row that shows the byte at an offset.
func (d *Document) RowAt(offset int) int {
	if d.format == Hex || d.rows == 0 {
		return offset / d.hexWidth()
	}
	i := blockRows * max(0, sort.Search(len(d.blocks), func(b int) bool { return int(d.blocks[b].at) > offset })-1)
	for c := d.seek(i); i < d.rows-1; i++ {
		if d.step(&c, nil); c.at > offset {
			break
		}
	}
	return i
}

// blockEnd returns the row that closes the block which row i opens.
func (d *Document) blockEnd(i int) int {
	c := d.seek(i)
	depth := d.step(&c, nil).depth
	for i++; i < d.rows; i++ {
		if i%blockRows == 0 {
			for i < d.rows && int(d.blocks[i/blockRows].shallowest) > depth {
				i += blockRows
			}
			if i >= d.rows {
				break
			}
			c = d.seek(i)
		}
		if d.step(&c, nil).depth <= depth {
			return i
		}
	}
	return d.rows
}

// Text returns a range of rows as they are displayed, with wrapped rows joined again.
func (d *Document) Text(rows Range) string {
	var b strings.Builder
	if d.format == Hex {
		for i := rows.Start; i < rows.End; i++ {
			fmt.Fprintf(&b, "% x\n", d.body[i*d.hexWidth():min(len(d.body), (i+1)*d.hexWidth())])
		}
		return strings.TrimSuffix(b.String(), "\n")
	}
	c := d.seek(rows.Start)
	for i := rows.Start; i < rows.End; i++ {
		pending := c.at == c.lineAt
		if pending && i > rows.Start {
			b.WriteByte('\n')
		}
		d.step(&c, func(at int, u unit, column int, _ Style) {
			if pending {
				b.WriteString(strings.Repeat(" ", column))
				pending = false
			}
			if b.WriteString(u.text); u.text == "" {
				b.Write(d.body[at : at+u.size])
			}
		})
	}
	return b.String()
}

// hexWidth is how many bytes a row of a hex dump holds.
func (d *Document) hexWidth() int {
	width := 16
	for width > 2 && hexStart+4*width+1 > d.columns {
		width /= 2
	}
	return width
}

const hexStart = 10 // the column of a hex dump's first byte

func (d *Document) hexRow(i int, matches []Range) Row {
	width := d.hexWidth()
	row := Row{Range: Range{i * width, min(len(d.body), (i+1)*width)}}
	out := spans{{Text: fmt.Sprintf("%08x", row.Start), Width: 8, Style: Comment}}
	var letters spans
	for n, b := range d.body[row.Start:row.End] {
		match := within(matches, row.Start+n)
		out.add(Span{fmt.Sprintf("%02x ", b), hexStart + 3*n, 3, Plain, match})
		if b < ' ' || b > '~' {
			b = '.'
		}
		letters.add(Span{string(b), hexStart + 3*width + 1 + n, 1, String, match})
	}
	row.Spans = append(out, letters...)
	return row
}

// A unit is one displayed character.
type unit struct {
	size, width int    // in bytes and in columns
	text        string // "" when the bytes stand for themselves
}

// unit reads the character at the start of b, which is not plain ASCII.
func (d *Document) unit(b []byte) unit {
	if b[0] == '\\' {
		if d.format != JSON {
			return unit{size: 1, width: 1}
		}
		if r, size := escapedRune(b); r >= utf8.RuneSelf && r != utf8.RuneError && capture.Printable(string(r)) == string(r) {
			return unit{size, runeColumns(r), string(r)}
		}
		return unit{size: min(2, len(b)), width: 2}
	}
	if b[0] == '\t' {
		return unit{1, 4, "    "}
	}
	r, size := utf8.DecodeRune(b)
	if isCommonLetter(r) {
		return unit{size: size, width: 1}
	}
	if text := capture.Printable(string(b[:size])); len(text) != size {
		return unit{size, len(text), text}
	}
	return unit{size: size, width: runeColumns(r)}
}
