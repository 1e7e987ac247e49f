// Package query is the language that selects captures, wherever Hookdrill asks
// which ones: in lists, replays, exports, faults and the window.
package query

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// MaxLength is the longest query, in bytes.
const MaxLength = 64 << 10

// A Query is a set of conditions that must all hold. It never changes, so it
// is safe for concurrent use. A nil Query matches everything.
type Query struct {
	text         string
	summary      []summaryTest
	fields       []string // of the summary tests
	request      []requestTest
	required     []Term
	needleText   string // the longest text that every match has
	since, until time.Time
}

type (
	summaryTest func(*capture.Summary) bool
	requestTest func(*capture.Summary, capture.Headers, []byte) bool
)

// A Term says that a field of every match has one of these values, in which
// * stands for any text. It may admit more than the query does.
type Term struct {
	// Field is provider, type, endpoint, verdict, state or tag, which ignore
	// ASCII case; id, event or object, which are exact; or status or is,
	// whose values are as written.
	Field  string
	Values []string
}

// An Error is a fault in a query's text.
type Error struct {
	Column  int    // from 1, in characters
	Near    string // the condition at fault
	Problem string
}

func (e *Error) Error() string {
	return fmt.Sprintf("query, column %d (%s): %s", e.Column, capture.Printable(capture.Shorten(e.Near, 40)), e.Problem)
}

// Parse reads a query. Times such as "2h" and "today" count from now, and
// dates are in now's time zone. A fault in the text is an *Error.
func Parse(text string, now time.Time) (*Query, error) {
	if len(text) > MaxLength {
		return nil, &Error{1, text, "a query may be " + capture.ByteSize(MaxLength) + " long at most"}
	}
	q := &Query{text: text}
	for s := (scanner{text: text}); s.skipBlanks(); {
		start := s.at
		c, err := s.condition()
		if err == nil {
			err = q.add(c, now)
		}
		if err != nil {
			return nil, &Error{utf8.RuneCountInString(text[:start]) + 1, text[start:s.at], err.Error()}
		}
	}
	return q, nil
}

// String returns the text that the query was parsed from.
func (q *Query) String() string {
	if q == nil {
		return ""
	}
	return q.text
}

// MatchesAll reports whether the query has no condition.
func (q *Query) MatchesAll() bool { return q == nil || len(q.summary)+len(q.request) == 0 }

// MatchSummary reports whether the conditions that need only a summary hold.
func (q *Query) MatchSummary(s *capture.Summary) bool {
	if q == nil {
		return true
	}
	for _, test := range q.summary {
		if !test(s) {
			return false
		}
	}
	return true
}

// SummaryFields names the fields whose conditions MatchSummary checks.
func (q *Query) SummaryFields() []string {
	if q == nil {
		return nil
	}
	return q.fields
}

// NeedsRequest reports whether MatchRequest has anything to check.
func (q *Query) NeedsRequest() bool { return q != nil && len(q.request) > 0 }

// MatchRequest reports whether the free text, header and body conditions hold.
// The headers include Host. It searches inside a compressed body, and keeps none of its arguments.
func (q *Query) MatchRequest(s *capture.Summary, headers capture.Headers, body []byte) bool {
	if !q.NeedsRequest() {
		return true
	}
	if headers.Has("Content-Encoding") {
		if plain, err := payload.Decode(headers, body); err == nil {
			body = plain
		}
	}
	for _, test := range q.request {
		if !test(s, headers, body) {
			return false
		}
	}
	return true
}

// Match reports whether every condition holds.
func (q *Query) Match(c *capture.Capture) bool {
	return q.MatchSummary(&c.Summary) &&
		(!q.NeedsRequest() || q.MatchRequest(&c.Summary, append(slices.Clip(c.Request.Headers), capture.Header{Name: "Host", Value: c.Request.Host}), c.Request.Body))
}

// Required returns conditions that every match meets, so that an index can
// narrow the search before MatchSummary decides.
func (q *Query) Required() []Term {
	if q == nil {
		return nil
	}
	return q.required
}

// RequiredText returns a test for a text that every match has somewhere in
// its decoded body, header values, target, event, note or tags; or nil. The
// test keeps nothing, so a store can run it over raw bytes.
func (q *Query) RequiredText() func([]byte) bool {
	if q == nil || q.needleText == "" {
		return nil
	}
	n := newNeedle(q.needleText)
	return func(b []byte) bool { return n.in(view(b)) }
}

// requiredText returns a text that a request must hold to meet the condition, or "".
func (c condition) requiredText() (text string) {
	if c.negated || len(c.values) != 1 {
		return ""
	}
	if c.field == "" {
		return c.values[0].String()
	}
	if c.op != "=" || c.field != "body" && c.field != "header" {
		return ""
	}
	// Only letters and digits, which no layer of escaping has reason to change.
	for word := range strings.FieldsFuncSeq(c.values[0].String(), func(r rune) bool { return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) > len(text) && len(word) >= 3 && len(word) <= maxText {
			text = word
		}
	}
	return text
}

// Period bounds the arrival of every match: at or after since, and before
// until. A zero time is no bound.
func (q *Query) Period() (since, until time.Time) {
	if q == nil {
		return time.Time{}, time.Time{}
	}
	return q.since, q.until
}

func (q *Query) add(c condition, now time.Time) error {
	if text := c.requiredText(); len(text) > len(q.needleText) {
		q.needleText = text
	}
	if c.field == "" || c.name != "" && c.field != "query" {
		test, err := requestCondition(c)
		if err != nil {
			return err
		}
		q.request = append(q.request, func(s *capture.Summary, h capture.Headers, body []byte) bool {
			return test(s, h, body) != c.negated
		})
		return nil
	}
	test, err := q.summaryCondition(c, now)
	if err != nil {
		return err
	}
	q.fields = append(q.fields, c.field)
	q.summary = append(q.summary, func(s *capture.Summary) bool { return test(s) != c.negated })
	return nil
}
