package scrub

import (
	"slices"
)

// headroom is how much a draft can grow without being copied.
const headroom = 64 << 10

// A draft is a body that is being cleaned. A list of every pseudonym in a large
// one would take several times its size, so those that are as long as what
// they replace are spilled into a copy of it as they are found.
type draft struct {
	body    []byte
	buffer  []byte   // headroom, then the copy; nil until the first spill
	written []uint64 // a bit for each byte of the copy that has been replaced
}

// gather appends more to edits, both of text, but for those that it can spill.
// It spills only if text is a part of a large body, and not something decoded from it.
func (d *draft) gather(text []byte, edits, more []edit) []edit {
	offset := cap(d.body) - cap(text)
	if len(more) == 0 || len(d.body) <= window || offset < 0 || offset >= len(d.body) || &d.body[offset] != &text[0] {
		return append(edits, more...)
	}
	if d.buffer == nil {
		d.buffer, d.written = make([]byte, headroom+len(d.body)), make([]uint64, len(d.body)/64+1)
		copy(d.buffer[headroom:], d.body)
	}
	for _, e := range more {
		if !d.spill(edit{offset + e.start, offset + e.end, e.with}) {
			edits = append(edits, e)
		}
	}
	return edits
}

// spill reports whether the copy now does an edit's job. As in settle, the
// first pseudonym for some bytes stands, and a Placeholder overrides it.
func (d *draft) spill(e edit) bool {
	replaced := 0
	for i := e.start; i < e.end; i++ {
		replaced += int(d.written[i/64] >> (i % 64) & 1)
	}
	switch {
	case e.with == Placeholder || isRepacked(e.with):
		return false
	case replaced > 0 || len(e.with) != e.end-e.start:
		return replaced == e.end-e.start
	}
	copy(d.buffer[headroom+e.start:], e.with)
	for i := e.start; i < e.end; i++ {
		d.written[i/64] |= 1 << (i % 64)
	}
	return true
}

// finish returns the clean body, given the edits that have not been spilled.
func (d *draft) finish(edits []edit) []byte {
	if d.buffer == nil {
		return apply(d.body, edits)
	}
	edits = settle(slices.DeleteFunc(edits, d.spill))
	if growth(edits) > headroom {
		return apply(d.buffer[headroom:], edits)
	}
	return applyTo(d.buffer[:0], d.buffer[headroom:], edits)
}
