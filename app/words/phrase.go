package words

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	maxPhrase = 2000 // the longest text that Phrase works on
	maxParts  = 200  // how many parts of one sentence it looks up

	quotedOutput = "  | " // starts the lines, at the end of an error, that a process printed
)

// joints divide a sentence into clauses, the strongest first.
var joints = []string{"; ", ": ", ", "}

var (
	blanks = regexp.MustCompile("%[dsvw]")
	groups = strings.NewReplacer(`"%v"`, `"(.*?)"`, "%s", `(.+?)`, "%v", `(.+?)`, "%w", `(\S+)`, "%d", `([\d.]+)`)
)

// A pattern is one of the engine's sentences with blanks: %d for a number, %w
// for one word, such as a header's name, %v for other text that stays as it is,
// such as what the user typed, and %s for text that is translated in turn. Its
// translation has a %s for each.
type pattern struct {
	key         string
	fixed       []string // what stands around the blanks
	longest     string   // of those, for a quick first test
	blanks      []string
	english     func() *regexp.Regexp // compiled when first needed
	translation string
}

// compile returns the entries that have blanks, the most specific first.
func compile(table map[string]string) []*pattern {
	var patterns []*pattern
	for key, translation := range table {
		if !strings.Contains(key, "%") {
			continue
		}
		fixed := blanks.Split(key, -1)
		patterns = append(patterns, &pattern{
			key: key, fixed: fixed, blanks: blanks.FindAllString(key, -1), translation: translation,
			longest: slices.MaxFunc(fixed, func(a, b string) int { return len(a) - len(b) }),
			english: sync.OnceValue(func() *regexp.Regexp {
				return regexp.MustCompile("^" + groups.Replace(regexp.QuoteMeta(key)) + "$")
			}),
		})
	}
	length := func(p *pattern) int { return len(p.key) - 2*len(p.blanks) }
	slices.SortFunc(patterns, func(a, b *pattern) int { return cmp.Or(length(b)-length(a), strings.Compare(a.key, b.key)) })
	return patterns
}

// match returns what the text has in each blank, or nil.
func (p *pattern) match(text string) []string {
	if !strings.HasPrefix(text, p.fixed[0]) || !strings.HasSuffix(text, p.fixed[len(p.blanks)]) || !strings.Contains(text, p.longest) {
		return nil
	}
	match := p.english().FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	wholeSentence := p.fixed[0] != "" && strings.HasSuffix(p.key, ".")
	for i, blank := range match[1:] {
		if wholeSentence || p.setOff(i) {
			continue
		}
		if p.fixed[i+1] == "" && strings.HasSuffix(blank, ".") {
			return nil // the full stop is the sentence's
		}
		quotation := p.blanks[i] == "%v" && p.fixed[i] != "" // such as a reply, which may well hold a colon
		if outside(blank, "; ") >= 0 || !quotation && outside(blank, ": ") >= 0 {
			return nil
		}
	}
	return match[1:]
}

// setOff tells whether punctuation parts a blank from the words around it, so
// that it reads well whatever it holds.
func (p *pattern) setOff(blank int) bool {
	before, after := p.fixed[blank], p.fixed[blank+1]
	if before == "" {
		return slices.ContainsFunc([]string{"; ", ", ", " ("}, func(mark string) bool { return strings.HasPrefix(after, mark) })
	}
	inBrackets := strings.LastIndex(before, "(") > strings.LastIndex(before, ")") && strings.HasPrefix(after, ")")
	return inBrackets || slices.ContainsFunc([]string{"; ", ": ", "(", `"`}, func(mark string) bool { return strings.HasSuffix(before, mark) })
}

// outside returns where the text first has the mark outside brackets and quotes, or -1.
func outside(text, mark string) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted:
			if c == '\\' {
				i++
			}
			quoted = c != '"'
		case c == '"':
			quoted = strings.Contains(text[i+1:], `"`)
		case c == '(' && strings.Contains(text[i:], ")"):
			depth++
		case c == ')' && depth > 0:
			depth--
		case depth == 0 && c == mark[0] && strings.HasPrefix(text[i:], mark):
			return i
		}
	}
	return -1
}

// isProse tells English words from a name, a number or a quotation, which need no translation.
func isProse(text string) bool {
	if !strings.Contains(text, " ") || text[0] == '"' && text[len(text)-1] == '"' {
		return false
	}
	if text[0] >= 'A' && text[0] <= 'Z' && strings.Count(text, " ") < 3 {
		return false // a title, such as "My shop"
	}
	for word := range strings.FieldsSeq(text) {
		if !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
			return true
		}
	}
	return false
}

// Phrase translates what the engine wrote, such as a verdict's reason, sentence
// by sentence and clause by clause. A clause that the table does not know stays
// in English as a whole.
func (w *Words) Phrase(english string) string {
	if w.engine == nil || len(english) > maxPhrase || strings.HasPrefix(english, quotedOutput) {
		return english
	}
	if first, rest, ok := strings.Cut(english, "\n"); ok {
		return w.Phrase(first) + "\n" + w.Phrase(rest)
	}
	if at := outside(english, ". "); at >= 0 {
		return w.Phrase(english[:at+1]) + " " + w.Phrase(english[at+2:])
	}
	if text, ok := w.engine[english]; ok {
		return text
	}
	s := sentence{engine: w.engine, parts: map[string]part{}}
	for _, p := range w.patterns {
		if strings.Contains(english, p.longest) {
			s.patterns = append(s.patterns, p)
		}
	}
	return s.part(english).text
}

// A sentence remembers its parts, as there is more than one way to divide it.
type sentence struct {
	engine   map[string]string
	patterns []*pattern // those that may fit some part of it
	parts    map[string]part
}

// A part is a piece of a sentence, translated as far as the table allows.
type part struct {
	text  string
	known bool // it is translated, or needs no translation
}

func (s sentence) part(english string) part {
	if text, ok := s.engine[english]; ok {
		return part{text, true}
	}
	found, ok := s.parts[english]
	if ok {
		return found
	}
	found = part{english, !isProse(english)}
	if len(s.parts) >= maxParts {
		return found
	}
	s.parts[english] = found
	if text, ok := s.byPattern(english); ok {
		found = part{text, true}
	} else if divided, ok := s.byClause(english); ok {
		found = divided
	}
	s.parts[english] = found
	return found
}

// byPattern fills in the first pattern that would not leave English in the middle of a clause.
func (s sentence) byPattern(english string) (string, bool) {
patterns:
	for _, p := range s.patterns {
		match := p.match(english)
		if match == nil {
			continue
		}
		args := make([]any, len(match))
		for i, blank := range match {
			if args[i] = blank; p.blanks[i] != "%s" {
				continue
			}
			inner := s.part(blank)
			if args[i] = inner.text; !inner.known && (p.fixed[i] == "" || !p.setOff(i)) {
				continue patterns
			}
		}
		return fmt.Sprintf(p.translation, args...), true
	}
	return "", false
}

// byClause takes off a full stop or a remark in brackets, or divides the text
// where both sides are known, or else at its strongest joint.
func (s sentence) byClause(english string) (part, bool) {
	if clause, ok := strings.CutSuffix(english, "."); ok {
		if inner := s.part(clause); inner.known {
			return part{inner.text + ".", true}, true
		}
	}
	if at := strings.LastIndex(english, " ("); at > 0 && strings.HasSuffix(english, ")") {
		if head := s.part(english[:at]); head.known && head.text != english[:at] {
			return part{head.text + " (" + s.part(english[at+2:len(english)-1]).text + ")", true}, true
		}
	}
	var strongest part
	for _, joint := range joints {
		for rest := english; strings.Contains(rest, joint); {
			if len(s.parts) >= maxParts && strongest.text != "" {
				return strongest, true
			}
			_, rest, _ = strings.Cut(rest, joint)
			first := s.part(english[:len(english)-len(rest)-len(joint)])
			if !first.known && strongest.text != "" {
				continue
			}
			second := s.part(rest)
			both := part{first.text + joint + second.text, first.known && second.known}
			if both.known {
				return both, true
			}
			if joint == ", " {
				// Words between commas are often no clause, and mean something else alone.
				both.text = english
			}
			strongest = cmp.Or(strongest, both)
		}
	}
	return strongest, strongest.text != ""
}
