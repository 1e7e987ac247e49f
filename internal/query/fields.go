package query

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const fieldNames = "id, provider, type, event, object, endpoint, verdict, state, status, answered, attempts, " +
	"method, path, size, via, source, tag, note, reason, since, until, is, header.NAME, query.NAME and body.PATH"

// summaryCondition builds the test for one field, before any negation, and
// notes what it tells an index.
func (q *Query) summaryCondition(c condition, now time.Time) (summaryTest, error) {
	switch c.field {
	case "id":
		if !slices.ContainsFunc(c.values, func(p pattern) bool { return !isPlainNumber(p.String()) }) && c.op == "=" {
			q.require(c)
		}
		return numberTest(c, parseID, func(s *capture.Summary) int64 { return s.ID })
	case "status":
		if c.op == "=" {
			q.require(c)
		}
		return numberTest(c, parseStatus, func(s *capture.Summary) int64 { return int64(s.LastStatus) })
	case "answered":
		return numberTest(c, parseStatus, func(s *capture.Summary) int64 { return int64(s.Answered) })
	case "attempts":
		return numberTest(c, parseCount, func(s *capture.Summary) int64 { return int64(s.AttemptCount) })
	case "size":
		return numberTest(c, parseSizeSpan, func(s *capture.Summary) int64 { return s.Size })
	case "query":
		if c.name != "" {
			return queryTest(c)
		}
	}
	if c.op != "=" {
		return nil, fmt.Errorf("%s works only with id, status, answered, attempts, size and body fields", c.op)
	}
	switch c.field {
	case "provider":
		return q.indexed(c, anyCase, func(s *capture.Summary) string { return s.Provider }), nil
	case "type":
		return q.indexed(c, anyCase, func(s *capture.Summary) string { return s.EventType }), nil
	case "endpoint":
		return q.indexed(c, anyCase, func(s *capture.Summary) string { return s.Endpoint }), nil
	case "event":
		return q.indexed(c, exact, func(s *capture.Summary) string { return s.EventID }), nil
	case "object":
		return q.indexed(c, exact, func(s *capture.Summary) string { return s.ObjectID }), nil
	case "verdict":
		return q.indexed(c, anyCase, func(s *capture.Summary) string { return string(s.Verdict) }),
			oneOf(c, capture.Valid, capture.Invalid, capture.Unchecked, capture.Pending)
	case "state":
		return q.indexed(c, anyCase, func(s *capture.Summary) string { return string(s.State) }),
			oneOf(c, capture.Received, capture.Verifying, capture.Ready, capture.Delivering, capture.Delivered, capture.Retrying, capture.Dead)
	case "tag":
		q.require(c)
		matches := anyCase(c.values)
		return func(s *capture.Summary) bool { return slices.ContainsFunc(s.Tags, matches) }, nil
	case "method":
		return textTest(c, anyCase, func(s *capture.Summary) string { return s.Method }), nil
	case "via":
		return textTest(c, anyCase, func(s *capture.Summary) string { return s.Via }), nil
	case "path":
		return pathTest(c), nil
	case "note":
		return textTest(c, containing, func(s *capture.Summary) string { return s.Note }), nil
	case "reason":
		return textTest(c, containing, func(s *capture.Summary) string { return s.Reason }), nil
	case "source":
		return sourceTest(c)
	case "since", "until":
		return q.timeTest(c, now)
	case "is":
		q.require(c)
		return flagTest(c)
	}
	return nil, fmt.Errorf("there is no field %q; put the word in quotes to search for it, or use one of %s", c.field, fieldNames)
}

// A comparison makes a matcher from a field's alternatives.
type comparison func([]pattern) func(string) bool

func exact(patterns []pattern) func(string) bool {
	return func(value string) bool { return matchAny(patterns, value) }
}

func anyCase(patterns []pattern) func(string) bool {
	lowered := make([]pattern, len(patterns))
	for i, p := range patterns {
		lowered[i] = p.lower()
	}
	return func(value string) bool { return matchAny(lowered, lowerASCII(value)) }
}

func containing(patterns []pattern) func(string) bool {
	wide := make([]pattern, len(patterns))
	for i, p := range patterns {
		if p.String() == "" {
			wide[i] = p
			continue
		}
		wide[i] = pattern{""}
		for _, piece := range p {
			wide[i] = append(wide[i], strings.ToLower(piece))
		}
		wide[i] = append(wide[i], "")
	}
	return func(value string) bool { return matchAny(wide, strings.ToLower(value)) }
}

// textTest matches an empty field only by "", so that field:* means "has one".
func textTest(c condition, compare comparison, get func(*capture.Summary) string) summaryTest {
	matches := compare(c.values)
	empty := slices.ContainsFunc(c.values, func(p pattern) bool { return p.String() == "" })
	return func(s *capture.Summary) bool {
		if value := get(s); value != "" {
			return matches(value)
		}
		return empty
	}
}

func (q *Query) indexed(c condition, compare comparison, get func(*capture.Summary) string) summaryTest {
	q.require(c)
	return textTest(c, compare, get)
}

func (q *Query) require(c condition) {
	// An index may leave out the captures that lack the field.
	if c.negated || slices.ContainsFunc(c.values, func(p pattern) bool { return p.String() == "" }) {
		return
	}
	term := Term{Field: c.field}
	for _, p := range c.values {
		term.Values = append(term.Values, p.String())
	}
	q.required = append(q.required, term)
}

// oneOf refuses a value that could never match, which would hide a typing mistake.
func oneOf[T ~string](c condition, allowed ...T) error {
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	for _, p := range c.values {
		if !slices.ContainsFunc(names, p.lower().match) {
			return fmt.Errorf("%s: takes %s, not %q", c.field, strings.Join(names, ", "), p)
		}
	}
	return nil
}

func pathTest(c condition) summaryTest {
	return func(s *capture.Summary) bool {
		path, _, _ := strings.Cut(s.Target, "?")
		if matchAny(c.values, path) {
			return true
		}
		unescaped, err := url.PathUnescape(path)
		return err == nil && matchAny(c.values, unescaped)
	}
}

func sourceTest(c condition) (summaryTest, error) {
	var ranges []netip.Prefix
	for _, p := range c.values {
		if addr, err := netip.ParseAddr(p.String()); err == nil {
			ranges = append(ranges, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else if prefix, err := netip.ParsePrefix(p.String()); err == nil {
			ranges = append(ranges, prefix)
		} else if len(p) == 1 {
			return nil, errors.New("source: takes an address or a range, such as 185.71.76.0/27")
		}
	}
	return func(s *capture.Summary) bool {
		addr := s.Source.Unmap()
		inRange := slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
		return inRange || addr.IsValid() && matchAny(c.values, addr.String())
	}, nil
}

func flagTest(c condition) (summaryTest, error) {
	flags := map[string]summaryTest{
		"pinned":      func(s *capture.Summary) bool { return s.Pinned },
		"duplicate":   func(s *capture.Summary) bool { return s.DuplicateOf != 0 },
		"refused":     func(s *capture.Summary) bool { return s.Refused },
		"incomplete":  func(s *capture.Summary) bool { return s.Incomplete },
		"rebuilt":     func(s *capture.Summary) bool { return s.Rebuilt },
		"altered":     func(s *capture.Summary) bool { return s.Altered },
		"imported":    func(s *capture.Summary) bool { return s.Foreign || s.Via == capture.ViaImport },
		"waiting":     func(s *capture.Summary) bool { return s.State.Waiting() },
		"undelivered": (*capture.Summary).Undelivered,
		"failed":      func(s *capture.Summary) bool { return s.LastError != "" || s.State == capture.Dead },
	}
	if err := oneOf(c, slices.Sorted(maps.Keys(flags))...); err != nil {
		return nil, err
	}
	var tests []summaryTest
	wanted := anyCase(c.values)
	for name, test := range flags {
		if wanted(name) {
			tests = append(tests, test)
		}
	}
	return func(s *capture.Summary) bool {
		return slices.ContainsFunc(tests, func(test summaryTest) bool { return test(s) })
	}, nil
}
