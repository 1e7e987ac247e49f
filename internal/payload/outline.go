package payload

import (
	"bytes"
	"encoding/json"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// An Outline is a document with some blocks folded away. Its positions count
// only the rows that show.
type Outline struct {
	*Document
	folds []fold // in order, none inside another
}

type fold struct {
	Range      // the hidden rows; the one before them opens the block
	hidden int // rows hidden by this fold and all before it
}

// Len returns the number of rows that show.
func (o *Outline) Len() int { return o.rows - o.hiddenBy(len(o.folds)) }

func (o *Outline) hiddenBy(folds int) int {
	if folds == 0 {
		return 0
	}
	return o.folds[folds-1].hidden
}

// Index returns the document's row at a position, and whether it is folded.
func (o *Outline) Index(position int) (row int, folded bool) {
	n := sort.Search(len(o.folds), func(i int) bool { return o.folds[i].End-o.folds[i].hidden > position })
	row = position + o.hiddenBy(n)
	return row, n < len(o.folds) && o.folds[n].Start == row+1
}

// Toggle folds or unfolds the block that the row at a position opens, if any.
func (o *Outline) Toggle(position int) {
	row, folded := o.Index(position)
	if folded {
		o.Reveal(row + 1)
		return
	}
	if !o.Row(row, nil).Opens {
		return
	}
	hide := Range{row + 1, o.blockEnd(row)}
	if hide.Start == hide.End {
		return
	}
	from := sort.Search(len(o.folds), func(i int) bool { return o.folds[i].Start >= hide.Start })
	to := sort.Search(len(o.folds), func(i int) bool { return o.folds[i].Start >= hide.End })
	o.replace(from, to, fold{Range: hide})
}

// Reveal unfolds whatever hides a row of the document and returns its position.
func (o *Outline) Reveal(row int) int {
	n := sort.Search(len(o.folds), func(i int) bool { return o.folds[i].End > row })
	if n < len(o.folds) && o.folds[n].Start <= row {
		o.replace(n, n+1)
	}
	return row - o.hiddenBy(n)
}

func (o *Outline) replace(from, to int, with ...fold) {
	o.folds = slices.Replace(o.folds, from, to, with...)
	for i := from; i < len(o.folds); i++ {
		o.folds[i].hidden = o.hiddenBy(i) + o.folds[i].End - o.folds[i].Start
	}
}

// A Member is a value in a JSON document.
type Member struct {
	Path string // such as data.items.0.id, as queries and --set take it; "" for the whole document
	Raw  []byte // the value exactly as written
}

// Value returns a string without its quotes and escapes, and anything else as written.
func (m Member) Value() string {
	var s string
	if bytes.HasPrefix(m.Raw, []byte(`"`)) && json.Unmarshal(m.Raw, &s) == nil {
		return s
	}
	return string(m.Raw)
}

// Member returns the JSON value that a row shows, opens or closes. It reads
// the body up to that value's end, and reports false for any other format.
func (d *Document) Member(row int) (Member, bool) {
	if d.format != JSON || row >= d.rows {
		return Member{}, false
	}
	type level struct {
		key   []byte // nil in an array
		index int
		start int // of the value
	}
	target := d.seek(row).lineAt
	levels := []level{{index: -1}}
	depth := -1 // of the wanted value, once its line is reached
	for at := int(d.blocks[0].at); at < len(d.body); {
		l := d.line(at)
		if l.nest < 0 {
			levels = levels[:len(levels)-1]
		} else {
			here := &levels[len(levels)-1]
			here.index++
			here.key, here.start = splitMember(d.body[:l.end], l.start)
		}
		if at == target {
			depth = len(levels)
		}
		if at = l.next; l.nest > 0 {
			levels = append(levels, level{index: -1})
		} else if len(levels) == depth {
			var names []string
			for _, lv := range levels[1:] {
				if lv.key == nil {
					names = append(names, strconv.Itoa(lv.index))
				} else {
					names = append(names, gjson.Escape(Member{Raw: lv.key}.Value()))
				}
			}
			return Member{strings.Join(names, "."), bytes.TrimRight(d.body[levels[depth-1].start:l.end], ", \t\r\n")}, true
		}
	}
	return Member{}, false
}

// splitMember returns the key of the line at the end of b, if it has one, and where its value starts.
func splitMember(b []byte, at int) (key []byte, value int) {
	if b[at] == '"' {
		end := stringEnd(b, at)
		if colon := skipSpace(b, end); colon < len(b) && b[colon] == ':' {
			return b[at:end], skipSpace(b, colon+1)
		}
	}
	return nil, at
}
