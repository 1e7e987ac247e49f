package query

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A condition is one word of a query, split into its parts.
type condition struct {
	negated bool
	field   string // "" for free text
	name    string // what follows "header.", "body." or "query."
	op      string // "=", "<", "<=", ">" or ">="
	values  []pattern
}

var (
	namedField = regexp.MustCompile(`^(?i)(header|body|query)\.((?:\\.|[^\s"=:<>!])*)(!=|[<>]=?|[=:])?`)
	plainField = regexp.MustCompile(`^([A-Za-z][A-Za-z_-]*):([<>]=?)?`)
)

type scanner struct {
	text string
	at   int
}

// skipBlanks moves to the next word and reports whether there is one.
func (s *scanner) skipBlanks() bool {
	s.at = len(s.text) - len(strings.TrimLeftFunc(s.text[s.at:], unicode.IsSpace))
	return s.at < len(s.text)
}

func (s *scanner) atBlank() bool {
	r, size := utf8.DecodeRuneInString(s.text[s.at:])
	return size == 0 || unicode.IsSpace(r)
}

func (s *scanner) condition() (condition, error) {
	c := condition{op: "="}
	if c.negated = s.text[s.at] == '-'; c.negated {
		s.at++
	}
	rest := s.text[s.at:]
	if m := namedField.FindStringSubmatch(rest); m != nil {
		s.at += len(m[0])
		c.field, c.name = strings.ToLower(m[1]), m[2]
		switch {
		case c.name == "":
			return c, errors.New(`a name must follow the dot, as in body.data.id=1 or header.user-agent=Stripe*`)
		case m[3] == "" && s.atBlank():
			c.values = []pattern{{"", ""}}
			return c, nil
		case m[3] == "":
			return c, errors.New("= and a value must follow the name")
		case m[3] == "!=":
			c.negated = !c.negated
		case m[3] != ":":
			c.op = m[3]
		}
	} else if m := plainField.FindStringSubmatch(rest); m != nil && !strings.HasPrefix(rest[len(m[1]):], "://") {
		s.at += len(m[0])
		c.field = strings.ToLower(m[1])
		if m[2] != "" {
			c.op = m[2]
		}
	}
	start := s.at
	var err error
	if c.values, err = s.values(c.field != ""); err != nil {
		return c, err
	}
	if word := s.text[start:s.at]; c.field == "" && (word == "OR" || word == "AND" || word == "NOT") {
		return c, errors.New("all conditions must hold; write a,b for alternatives and -word to leave out, or quote this word to search for it")
	}
	return c, nil
}

// values reads up to the next blank outside quotes. Commas and stars have a
// meaning only in a field's value, and only outside quotes.
func (s *scanner) values(inField bool) ([]pattern, error) {
	var (
		values          []pattern
		value           pattern
		piece           strings.Builder
		quoted, written bool
	)
	endPiece := func() {
		value = append(value, piece.String())
		piece.Reset()
	}
	for quoted || !s.atBlank() {
		if s.at == len(s.text) {
			return nil, errors.New("the quote is never closed")
		}
		c := s.text[s.at]
		s.at++
		switch {
		case c == ',' && inField && !quoted:
			if !written {
				return nil, errors.New("a value must come before the comma")
			}
			endPiece()
			values, value, written = append(values, value), nil, false
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\' && s.at < len(s.text) && (s.text[s.at] == '"' || quoted && s.text[s.at] == '\\'):
			piece.WriteByte(s.text[s.at])
			s.at++
		case c == '*' && inField && !quoted:
			endPiece()
		default:
			piece.WriteByte(c)
			// The rest of a character must not be taken for a blank.
			for ; s.at < len(s.text) && c >= utf8.RuneSelf && !utf8.RuneStart(s.text[s.at]); s.at++ {
				piece.WriteByte(s.text[s.at])
			}
		}
		written = true
	}
	if !written {
		return nil, errors.New("a value must follow, with no space before it")
	}
	endPiece()
	return append(values, value), nil
}

// Quote writes a value so that a query takes it literally, whether it stands
// alone or after a field's name.
func Quote(value string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./@", r)
	}
	keyword := value == "OR" || value == "AND" || value == "NOT"
	if value != "" && value[0] != '-' && !keyword && !strings.ContainsFunc(value, special) && !namedField.MatchString(value) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}
