package capturefile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const maxWords = 50000

// A shellReader splits pasted commands into words. It knows quoting and
// nothing else: a full parser would recurse into substitutions, however deep,
// and a file's commands are never run.
type shellReader struct {
	in      *input
	spent   int
	refused bool // a comment before the pipeline says so
}

// next returns the next byte with CRLF as LF, and false at the end or the size limit.
func (s *shellReader) next() (byte, bool) {
	c, err := s.in.ReadByte()
	if c == '\r' && s.skip("\n") {
		c = '\n'
	}
	s.spent++
	return c, err == nil && s.spent <= maxRecord
}

func (s *shellReader) skip(text string) bool {
	found := string(s.in.ahead(len(text))) == text
	if found {
		s.in.take(len(text))
	}
	return found
}

// pipeline returns the words of each command up to the end of a line, and the
// line where it starts. At the end of the file there are none.
func (s *shellReader) pipeline() (commands [][]string, start int, err error) {
	s.spent, s.refused = 0, false
	var words []string
	for count := 0; count < maxWords; {
		c, ok := s.next()
		switch {
		case s.spent > maxRecord:
			return nil, start, errRecordTooLarge
		case ok && (c == ' ' || c == '\t' || c == '\r'):
		case ok && c == '\\' && s.skipContinuation():
		case ok && c == '#':
			line, err := s.in.nextLine()
			if s.refused = s.refused || bytes.HasPrefix(line, []byte(" refused")); err != nil || len(words) > 0 {
				return append(commands, words), start, err
			}
		case !ok || c == '\n' || c == ';' || c == '|' || c == '&' && s.skip("&"):
			ended := len(words) > 0
			if ended {
				commands, words = append(commands, words), nil
			}
			if !ok || ended && c != '|' {
				return commands, start, nil
			}
		default:
			if count++; count == 1 {
				start = s.in.line()
			}
			word, err := s.word(c)
			if err != nil {
				return nil, start, err
			}
			words = append(words, word)
		}
	}
	return nil, start, fmt.Errorf("the command has more than %d words", maxWords)
}

var continuation = regexp.MustCompile(`^[ \t]*\r?\n[ \t\r\n]*`)

// skipContinuation passes the end of a line after a backslash, with any blanks that an editor left.
func (s *shellReader) skipContinuation() bool {
	n := len(continuation.Find(s.in.ahead(256)))
	s.in.take(n)
	return n > 0
}

var errNeedsShell = errors.New("the command uses a variable, substitution or redirection, which is never run here; put its value in, in single quotes")

func (s *shellReader) word(c byte) (string, error) {
	var word strings.Builder
	for ok := true; ok; c, ok = s.next() {
		var err error
		switch {
		case c == '\'':
			err = s.quoted(&word, '\'', nil)
		case c == '"':
			err = s.quoted(&word, '"', s.inDoubleQuotes)
		case c == '$' && s.skip("'"):
			err = s.quoted(&word, '\'', s.inDollarQuotes)
		case c == '\\':
			if c, ok = s.next(); ok && c != '\n' {
				word.WriteByte(c)
			}
		case c == '^' && s.skip(`"`):
			err = errors.New(`this is quoted for Windows cmd; copy it again as "cURL (bash)" or "POSIX"`)
		case s.expands(c) || strings.IndexByte("<>(", c) >= 0:
			err = errNeedsShell
		default:
			word.WriteByte(c)
		}
		if err != nil {
			return "", err
		}
		if ahead := s.in.ahead(1); len(ahead) == 0 || strings.IndexByte(" \t\r\n;|", ahead[0]) >= 0 {
			return word.String(), nil
		}
	}
	return "", errRecordTooLarge
}

var parameter = regexp.MustCompile(`^[\w{(]`)

func (s *shellReader) expands(c byte) bool {
	return c == '`' || c == '$' && parameter.Match(s.in.ahead(1))
}

// ordinary takes at once the buffered bytes that no kind of quote gives a meaning.
func (s *shellReader) ordinary(word *strings.Builder) {
	run := s.in.ahead(min(s.in.Buffered(), 256))
	for _, c := range []byte("\"'\\$`\r") {
		if i := bytes.IndexByte(run, c); i >= 0 {
			run = run[:i]
		}
	}
	word.Grow(len(run)) // doubles, where Write would copy a large word many more times
	word.Write(run)
	s.spent += len(run)
	s.in.take(len(run))
}

func (s *shellReader) quoted(word *strings.Builder, end byte, special func(*strings.Builder, byte) error) error {
	for {
		s.ordinary(word)
		switch c, ok := s.next(); {
		case s.spent > maxRecord:
			return errRecordTooLarge
		case !ok:
			return errors.New("a quote is never closed")
		case c == end:
			return nil
		case special == nil:
			word.WriteByte(c)
		default:
			if err := special(word, c); err != nil {
				return err
			}
		}
	}
}

func (s *shellReader) inDoubleQuotes(word *strings.Builder, c byte) error {
	if s.expands(c) {
		return errNeedsShell
	}
	if ahead := s.in.ahead(1); c == '\\' && len(ahead) == 1 && strings.IndexByte("$`\"\\\r\n", ahead[0]) >= 0 {
		if c, _ = s.next(); c == '\n' {
			return nil
		}
	}
	return word.WriteByte(c)
}

func (s *shellReader) inDollarQuotes(word *strings.Builder, c byte) error {
	if c != '\\' {
		return word.WriteByte(c)
	}
	escape := `\` + string(s.in.ahead(9))
	if s.skip(`"`) {
		return word.WriteByte('"')
	}
	r, isRune, rest, err := strconv.UnquoteChar(escape, '\'')
	if err != nil {
		return fmt.Errorf("the escape %s is not supported", brief(escape[:min(len(escape), 2)]))
	}
	if s.in.take(len(escape) - len(rest) - 1); isRune {
		_, err = word.WriteRune(r)
		return err
	}
	return word.WriteByte(byte(r))
}
