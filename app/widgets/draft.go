package widgets

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A draft is text being edited. Its offsets are in bytes, and bytes that are
// not touched stay as they are, valid UTF-8 or not.
type draft struct {
	text          string
	anchor, caret int // the selection lies between them
	done, undone  []edit
}

// An edit is one step of a draft's history.
type edit struct {
	at       int
	old, new string
}

func (d *draft) selection() (from, to int) { return min(d.anchor, d.caret), max(d.anchor, d.caret) }

func (d *draft) selected() string {
	from, to := d.selection()
	return d.text[from:to]
}

func (d *draft) moveTo(at int, extend bool) {
	if d.caret = max(0, min(at, len(d.text))); !extend {
		d.anchor = d.caret
	}
}

// step moves by one character, or to that end of the selection.
func (d *draft) step(forward, extend bool) {
	switch from, to := d.selection(); {
	case from == to || extend:
		d.moveTo(d.beside(d.caret, forward), extend)
	case forward:
		d.moveTo(to, false)
	default:
		d.moveTo(from, false)
	}
}

func (d *draft) selectAll() { d.anchor, d.caret = 0, len(d.text) }

func (d *draft) apply(e edit) {
	d.text = d.text[:e.at] + e.new + d.text[e.at+len(e.old):]
	d.moveTo(e.at+len(e.new), false)
}

// replace puts text in place of the selection. A word that is typed is undone as one.
func (d *draft) replace(text string) {
	from, _ := d.selection()
	e := edit{from, strings.Clone(d.selected()), text}
	if e.old == "" && text == "" {
		return
	}
	d.apply(e)
	d.undone = nil
	if n := len(d.done); n > 0 && e.old == "" && utf8.RuneCountInString(text) == 1 && inWord(text) {
		if last := &d.done[n-1]; last.at+len(last.new) == from && inWord(last.new) {
			last.new += text
			return
		}
	}
	d.done = append(d.done, e)
}

// erase removes the selection, or if there is none all from the caret to an offset.
func (d *draft) erase(to int) {
	if d.anchor == d.caret {
		d.moveTo(to, true)
	}
	d.replace("")
}

func (d *draft) undo() { d.revert(&d.done, &d.undone) }
func (d *draft) redo() { d.revert(&d.undone, &d.done) }

func (d *draft) revert(from, to *[]edit) {
	if n := len(*from); n > 0 {
		last := (*from)[n-1]
		last.old, last.new = last.new, last.old
		d.apply(last)
		*from, *to = (*from)[:n-1], append(*to, last)
	}
}

// beside returns the offset one character forward or back. CRLF is one character.
func (d *draft) beside(at int, forward bool) int {
	if forward {
		if strings.HasPrefix(d.text[at:], "\r\n") {
			return at + 2
		}
		_, size := utf8.DecodeRuneInString(d.text[at:])
		return at + size
	}
	if strings.HasSuffix(d.text[:at], "\r\n") {
		return at - 2
	}
	_, size := utf8.DecodeLastRuneInString(d.text[:at])
	return at - size
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func betweenWords(r rune) bool { return !isWordRune(r) }

func inWord(text string) bool { return text != "" && !strings.ContainsFunc(text, betweenWords) }

// pastWord returns the far end of the next word, forward or back from the caret.
func (d *draft) pastWord(forward bool) int {
	if forward {
		return len(d.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(d.text[d.caret:], betweenWords), isWordRune))
	}
	return len(strings.TrimRightFunc(strings.TrimRightFunc(d.text[:d.caret], betweenWords), isWordRune))
}

func (d *draft) selectWord() {
	d.anchor, d.caret = len(strings.TrimRightFunc(d.text[:d.caret], isWordRune)), len(d.text)-len(strings.TrimLeftFunc(d.text[d.caret:], isWordRune))
}
