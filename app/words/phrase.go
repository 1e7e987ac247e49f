package words

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxPhrase is the longest text that Phrase works on.
const maxPhrase = 2000

// A pattern is one of the engine's sentences with blanks: %d for a number, %s
// for text that is translated in turn, and %v for text that stays as it is, such
// as what the user typed. Its translation has a %s for each.
type pattern struct {
	longest     string // of the fixed parts, for a quick first test
	fixed       int    // their length in all
	english     *regexp.Regexp
	blanks      []string
	translation string
}

// compile returns the entries that have blanks, the most specific first.
func compile(table map[string]string) []pattern {
	blank, groups := regexp.MustCompile("%[dsv]"), strings.NewReplacer("%s", `(.+?)`, "%v", `(.+?)`, "%d", `([\d.]+)`)
	var patterns []pattern
	for english, translation := range table {
		if parts := blank.Split(english, -1); len(parts) > 1 {
			patterns = append(patterns, pattern{
				longest: slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) }), fixed: len(strings.Join(parts, "")),
				english: regexp.MustCompile("^" + groups.Replace(regexp.QuoteMeta(english)) + "$"), blanks: blank.FindAllString(english, -1), translation: translation,
			})
		}
	}
	slices.SortFunc(patterns, func(a, b pattern) int {
		return cmp.Or(b.fixed-a.fixed, strings.Compare(a.english.String(), b.english.String()))
	})
	return patterns
}

// Phrase translates what the engine wrote, such as a verdict's reason, sentence
// by sentence and clause by clause. What the table does not know stays in English.
func (w *Words) Phrase(english string) string {
	if w.engine == nil || len(english) > maxPhrase {
		return english
	}
	if first, rest, ok := strings.Cut(english, ". "); ok {
		return w.Phrase(first+".") + " " + w.Phrase(rest)
	}
	if text, ok := w.engine[english]; ok {
		return text
	}
	for _, p := range w.patterns {
		if !strings.Contains(english, p.longest) {
			continue
		}
		if match := p.english.FindStringSubmatch(english); match != nil {
			args := make([]any, len(match)-1)
			for i, blank := range match[1:] {
				if args[i] = blank; p.blanks[i] == "%s" {
					args[i] = w.Phrase(blank)
				}
			}
			return fmt.Sprintf(p.translation, args...)
		}
	}
	if clause, ok := strings.CutSuffix(english, "."); ok {
		return w.Phrase(clause) + "."
	}
	for _, joint := range []string{"; ", ": ", ", "} {
		if first, rest, ok := strings.Cut(english, joint); ok {
			return w.Phrase(first) + joint + w.Phrase(rest)
		}
	}
	return english
}
