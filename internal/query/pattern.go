package query

import (
	"slices"
	"strings"
)

// A pattern is the literal pieces of a value, between its wildcards.
type pattern []string

// Glob reports whether value fits glob exactly, with * standing for any text.
func Glob(glob, value string) bool { return pattern(strings.Split(glob, "*")).match(value) }

func (p pattern) String() string { return strings.Join(p, "*") }

func (p pattern) match(value string) bool {
	if len(p) == 1 {
		return value == p[0]
	}
	value, ok := strings.CutPrefix(value, p[0])
	for _, piece := range p[1 : len(p)-1] {
		if !ok {
			return false
		}
		_, value, ok = strings.Cut(value, piece)
	}
	return ok && strings.HasSuffix(value, p[len(p)-1])
}

func (p pattern) lower() pattern {
	lowered := make(pattern, len(p))
	for i, piece := range p {
		lowered[i] = lowerASCII(piece)
	}
	return lowered
}

func matchAny(patterns []pattern, value string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.match(value) })
}

// lowerASCII folds as SQLite's NOCASE does, so that an index and a query agree.
func lowerASCII(s string) string {
	for i := range len(s) {
		if fold(s[i]) != s[i] {
			b := []byte(s)
			for ; i < len(b); i++ {
				b[i] = fold(b[i])
			}
			return string(b)
		}
	}
	return s
}

func fold(c byte) byte {
	if c-'A' < 26 {
		return c | 0x20
	}
	return c
}
