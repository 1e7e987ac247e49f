package scrub

import (
	"cmp"
	"slices"
	"strings"
)

// An edit replaces a range of bytes.
type edit struct {
	start, end int
	with       string
}

func drop(start, end int) edit { return edit{start, end, Placeholder} }

func shift(edits []edit, by int) []edit {
	for i := range edits {
		edits[i].start += by
		edits[i].end += by
	}
	return edits
}

// settle sorts edits and merges those that overlap. Where two disagree on
// what to replace, all of it goes.
func settle(edits []edit) []edit {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	settled := edits[:0]
	for _, e := range edits {
		n := len(settled) - 1
		if n < 0 || e.start >= settled[n].end {
			settled = append(settled, e)
		} else if last := &settled[n]; e.end > last.end || e.with == Placeholder && last.with != Placeholder && !isRepacked(last.with) {
			*last = drop(last.start, max(last.end, e.end))
		}
	}
	return settled
}

// isRepacked reports whether a replacement is a whole compressed part, already clean.
func isRepacked(with string) bool { return strings.HasPrefix(with, gzipMagic) }

const gzipMagic = "\x1f\x8b\x08"

func apply(text []byte, edits []edit) []byte {
	if len(edits) == 0 {
		return text
	}
	edits = settle(edits)
	return applyTo(make([]byte, 0, len(text)+growth(edits)), text, edits)
}

func applyTo(clean, text []byte, settled []edit) []byte {
	at := 0
	for _, e := range settled {
		clean, at = append(append(clean, text[at:e.start]...), e.with...), e.end
	}
	return append(clean, text[at:]...)
}

// growth returns the most that settled edits lengthen any start of a text by.
func growth(settled []edit) (most int) {
	sum := 0
	for _, e := range settled {
		sum += len(e.with) - (e.end - e.start)
		most = max(most, sum)
	}
	return most
}
