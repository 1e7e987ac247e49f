package query

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A span is a range of numbers with both ends included.
type span struct{ low, high int64 }

func numberTest(c condition, parse func(string) (span, error), get func(*capture.Summary) int64) (summaryTest, error) {
	var spans []span
	for _, p := range c.values {
		from, to, isRange := strings.Cut(lowerASCII(p.String()), "..")
		if !isRange {
			to = from
		}
		first, errFirst := parse(from)
		last, errLast := parse(to)
		if err := cmp.Or(errFirst, errLast); err != nil {
			return nil, err
		}
		s := span{first.low, last.high}
		if s.low > s.high {
			return nil, errors.New("the range ends before it starts")
		}
		spans = append(spans, s)
	}
	// A missing status is not a small one.
	zeroIsNone := c.field == "status" || c.field == "answered"
	return func(s *capture.Summary) bool {
		n := get(s)
		return (n != 0 || !zeroIsNone || c.op == "=") && slices.ContainsFunc(spans, func(s span) bool {
			return holds(c.op, cmp.Compare(n, min(max(n, s.low), s.high)))
		})
	}, nil
}

// holds says whether an operator accepts the result of a comparison.
func holds(op string, order int) bool {
	return order == 0 && strings.HasSuffix(op, "=") || order < 0 && op[0] == '<' || order > 0 && op[0] == '>'
}

func isPlainNumber(s string) bool {
	n, err := strconv.ParseInt(s, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == s
}

func parseCount(s string) (span, error) {
	n, err := strconv.ParseUint(s, 10, 63)
	if err != nil {
		return span{}, fmt.Errorf("%q is not a whole number", s)
	}
	return span{int64(n), int64(n)}, nil
}

func parseID(s string) (span, error) {
	id, err := parseCount(strings.TrimPrefix(s, "#"))
	if err != nil {
		return id, fmt.Errorf("%q is not a capture's number; for a provider's id use event: or object:, as in event:evt_1", s)
	}
	return id, nil
}

var statusForm = regexp.MustCompile(`^[1-9](\d\d|\d[x*]|xx|\*)$`)

func parseStatus(s string) (span, error) {
	if s == "none" {
		return span{}, nil
	}
	if !statusForm.MatchString(s) {
		return span{}, fmt.Errorf("%q is not a status; write 200, 5xx or none", s)
	}
	digits := strings.TrimRight(s, "x*")
	low, _ := strconv.ParseInt((digits + "00")[:3], 10, 64)
	high, _ := strconv.ParseInt((digits + "99")[:3], 10, 64)
	return span{low, high}, nil
}

func parseSizeSpan(s string) (span, error) {
	n, err := ParseSize(s)
	return span{n, n}, err
}

var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$`)

// ParseSize reads a size such as 512, 10kb or 1.5GiB. Each unit is 1,024 of the one before.
func ParseSize(s string) (int64, error) {
	if m := sizeForm.FindStringSubmatch(lowerASCII(s)); m != nil {
		size, _ := strconv.ParseFloat(m[1], 64)
		if m[2] != "" {
			size = math.Ldexp(size, 10*(1+strings.Index("kmgt", m[2])))
		}
		if size < 1<<62 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size; write 512, 10kb or 2gb", s)
}

var ageForm = regexp.MustCompile(`^(?:(\d{1,4})w)?(?:(\d{1,5})d)?(.*)$`)

// ParseAge reads a length of time such as 90s, 2h30m, 7d or 2w.
func ParseAge(s string) (time.Duration, error) {
	const century = 36500
	if m := ageForm.FindStringSubmatch(lowerASCII(s)); m != nil && s != "" {
		weeks, _ := strconv.Atoi(m[1])
		days, _ := strconv.Atoi(m[2])
		days += 7 * weeks
		rest, err := time.ParseDuration(cmp.Or(m[3], "0"))
		if err == nil && rest >= 0 && days+int(rest.Hours()/24) <= century {
			return time.Duration(days)*24*time.Hour + rest, nil
		}
	}
	return 0, fmt.Errorf("%q is not a length of time; write 30m, 2h, 7d or 2w", s)
}

// parseTime returns the stretch of time that a value names: a whole day for a
// date, a minute for 15:04, and an instant for an age.
func parseTime(s string, now time.Time) (start, end time.Time, err error) {
	if age, err := ParseAge(s); err == nil {
		return now.Add(-age), now.Add(-age), nil
	}
	today := now.Format(time.DateOnly)
	switch s = strings.Replace(strings.ToUpper(s), " ", "T", 1); {
	case s == "TODAY":
		s = today
	case s == "YESTERDAY":
		s = now.AddDate(0, 0, -1).Format(time.DateOnly)
	case !strings.Contains(s, "-"):
		s = today + "T" + s
	}
	if t, err := time.ParseInLocation(time.DateOnly, s, now.Location()); err == nil {
		return t, t.AddDate(0, 0, 1), nil
	}
	for _, zone := range []string{"", "Z07:00"} {
		if t, err := time.ParseInLocation("2006-01-02T15:04"+zone, s, now.Location()); err == nil {
			return t, t.Add(time.Minute), nil
		}
		if t, err := time.ParseInLocation("2006-01-02T15:04:05"+zone, s, now.Location()); err == nil {
			if t.Nanosecond() != 0 {
				return t, t.Add(1), nil
			}
			return t, t.Add(time.Second), nil
		}
	}
	return start, end, errors.New("write an age such as 30m, 2h or 7d, or a time such as today, 15:04, 2026-05-31 or 2026-05-31T15:04")
}

func (q *Query) timeTest(c condition, now time.Time) (summaryTest, error) {
	if len(c.values) > 1 {
		return nil, fmt.Errorf("%s: takes one time", c.field)
	}
	bound, end, err := parseTime(c.values[0].String(), now)
	if err != nil {
		return nil, err
	}
	after := c.field == "since"
	if !after {
		bound = end
	}
	if after != c.negated {
		if bound.After(q.since) {
			q.since = bound
		}
	} else if q.until.IsZero() || bound.Before(q.until) {
		q.until = bound
	}
	return func(s *capture.Summary) bool { return s.ReceivedAt.Before(bound) != after }, nil
}
