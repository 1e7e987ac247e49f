package payload

import (
	"bytes"
	"strings"
)

// A Style is the part that a run of text plays in its body.
type Style uint8

// The styles.
const (
	Plain Style = iota
	Key         // a JSON key or an XML tag
	String
	Number  // also an XML attribute's name
	Literal // true, false or null
	Punctuation
	Comment // also the offsets of a hex dump
	hidden  // white space that the layout replaces with its own
)

// A line is one logical line of a body, before it is wrapped.
type line struct {
	start, end int
	next       int // where the search for the following line starts
	nest       int // +1 opens a block, -1 closes one
}

// A token is a run of one style.
type token struct {
	end   int
	style Style
}

// A syntax cuts a body into lines and tokens. Both methods always advance.
type syntax interface {
	line(b []byte, at int) line
	token(b []byte, at, end int, previous Style) token
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func skipSpace(b []byte, at int) int {
	for at < len(b) && isSpace(b[at]) {
		at++
	}
	return at
}

// before returns the position of the first of chars from at on, or the end.
func before(b []byte, at int, chars string) int {
	if i := bytes.IndexAny(b[at:], chars); i >= 0 {
		return at + i
	}
	return len(b)
}

// after returns the position that follows the first mark from at on, or the end.
func after(b []byte, at int, mark string) int {
	if i := bytes.Index(b[at:], []byte(mark)); i >= 0 {
		return at + i + len(mark)
	}
	return len(b)
}

type textSyntax struct{}

func (textSyntax) line(b []byte, at int) line {
	next := after(b, at, "\n")
	text, ended := bytes.CutSuffix(b[at:next], []byte("\n"))
	if ended {
		text = bytes.TrimSuffix(text, []byte("\r"))
	}
	return line{start: at, end: at + len(text), next: next}
}

func (textSyntax) token(_ []byte, _, end int, _ Style) token { return token{end, Plain} }

// jsonSyntax lays out valid JSON with one member on a line.
type jsonSyntax struct{}

func stringEnd(b []byte, at int) int {
	for at++; at < len(b); at++ {
		switch b[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(b)
}

func isCloser(c byte) bool { return c == '}' || c == ']' }

func (jsonSyntax) line(b []byte, at int) line {
	l := line{start: skipSpace(b, at)}
	if at = l.start; at < len(b) && isCloser(b[at]) {
		l.nest = -1
		at++
	}
scan:
	for at < len(b) && !isCloser(b[at]) {
		switch b[at] {
		case '"':
			at = stringEnd(b, at)
		case ',':
			at++
			break scan
		case '{', '[':
			at++
			inside := skipSpace(b, at)
			if inside == len(b) || !isCloser(b[inside]) {
				l.nest = 1
				break scan
			}
			at = inside + 1
		default:
			at++
		}
	}
	l.end, l.next = at, skipSpace(b, at)
	return l
}

func (jsonSyntax) token(b []byte, at, end int, _ Style) token {
	b = b[:end]
	switch c := b[at]; {
	case isSpace(c):
		return token{skipSpace(b, at), hidden}
	case c == '"':
		stop := stringEnd(b, at)
		if colon := skipSpace(b, stop); colon < end && b[colon] == ':' {
			return token{stop, Key}
		}
		return token{stop, String}
	case strings.IndexByte("{}[]:,", c) >= 0:
		return token{at + 1, Punctuation}
	case c == 't' || c == 'f' || c == 'n':
		return token{before(b, at, ", \t\r\n"), Literal}
	}
	return token{before(b, at, ", \t\r\n"), Number}
}

// xmlSyntax puts each tag on a line, except that an element which holds only
// text stays on one. It accepts anything, so it serves for HTML error pages too.
type xmlSyntax struct{}

func hasPrefix(b []byte, at int, prefix string) bool { return bytes.HasPrefix(b[at:], []byte(prefix)) }

func markupEnd(b []byte, at int) int {
	switch {
	case hasPrefix(b, at, "<!--"):
		return after(b, at, "-->")
	case hasPrefix(b, at, "<![CDATA["):
		return after(b, at, "]]>")
	}
	for at = before(b, at, `>"'`); at < len(b); at = before(b, at, `>"'`) {
		if b[at] == '>' {
			return at + 1
		}
		at = after(b, at+1, string(b[at]))
	}
	return len(b)
}

func (xmlSyntax) line(b []byte, at int) line {
	l := line{start: skipSpace(b, at)}
	at = l.start
	switch {
	case !hasPrefix(b, at, "<"):
		l.end = at + len(bytes.TrimRight(b[at:before(b, at, "<")], " \t\r\n"))
	case hasPrefix(b, at, "</"):
		l.end, l.nest = markupEnd(b, at), -1
	case hasPrefix(b, at, "<!"), hasPrefix(b, at, "<?"):
		l.end = markupEnd(b, at)
	default:
		l.end = markupEnd(b, at)
		if bytes.HasSuffix(b[:l.end], []byte("/>")) {
			break
		}
		if next := before(b, l.end, "<"); hasPrefix(b, next, "</") {
			l.end = markupEnd(b, next)
		} else {
			l.nest = 1
		}
	}
	l.next = skipSpace(b, l.end)
	return l
}

func (xmlSyntax) token(b []byte, at, end int, previous Style) token {
	b = b[:end]
	inTag := previous == Number || previous == String || previous == Key && b[at-1] != '>'
	switch c := b[at]; {
	case inTag && (c == '"' || c == '\''):
		return token{after(b, at+1, string(c)), String}
	case inTag && (c == '>' || hasPrefix(b, at, "/>")):
		return token{after(b, at, ">"), Key}
	case inTag:
		return token{before(b, at+1, `>"'`), Number}
	case hasPrefix(b, at, "<![CDATA["):
		return token{end, Plain}
	case hasPrefix(b, at, "<!"), hasPrefix(b, at, "<?"):
		return token{end, Comment}
	case c == '<':
		return token{before(b, at, "> \t\r\n"), Key}
	}
	return token{before(b, at, "<"), Plain}
}
