package provider

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// A timeFormat is how a provider writes the time of signing.
type timeFormat string

const (
	seconds      timeFormat = "s"
	milliseconds timeFormat = "ms"
	rfc3339      timeFormat = "rfc3339"
	httpDate     timeFormat = "http-date"
	unknownTime  timeFormat = "unknown" // told from the text
)

func (f timeFormat) known() bool {
	return slices.Contains([]timeFormat{seconds, milliseconds, rfc3339, httpDate, unknownTime}, f)
}

// of settles an unknown format by an example, taking seconds if there is none.
func (f timeFormat) of(example string) timeFormat {
	switch {
	case f != unknownTime:
		return f
	case only(example, digits) && len(example) >= 13:
		return milliseconds
	case only(example, digits):
		return seconds
	case example[0] >= '0' && example[0] <= '9':
		return rfc3339
	}
	return httpDate
}

func (f timeFormat) parse(text string) (time.Time, error) {
	switch f.of(text) {
	case rfc3339:
		return time.Parse(time.RFC3339, text)
	case httpDate:
		return http.ParseTime(text)
	case milliseconds:
		n, err := strconv.ParseUint(text, 10, 52)
		return time.UnixMilli(int64(n)), err
	}
	n, err := strconv.ParseUint(text, 10, 52)
	return time.Unix(int64(n), 0), err
}

func (f timeFormat) write(at time.Time, example string) string {
	switch f.of(example) {
	case rfc3339:
		return at.UTC().Format(time.RFC3339)
	case httpDate:
		return at.UTC().Format(http.TimeFormat)
	case milliseconds:
		return strconv.FormatInt(at.UnixMilli(), 10)
	}
	return strconv.FormatInt(at.Unix(), 10)
}

// judgeTime compares a signed timestamp with the time of arrival. A remark may
// come with a timestamp that passes.
func (s *scheme) judgeTime(ts string, arrived time.Time) (remark string, ok bool) {
	if ts == "" || s.Tolerance.Duration == 0 {
		return "", true
	}
	signed, err := s.TimestampFormat.parse(ts)
	if err != nil {
		return "its timestamp cannot be read", false
	}
	age := arrived.Sub(signed)
	gap := age.Abs().Truncate(time.Second)
	if gap <= s.Tolerance.Duration && (s.StrictTolerance.Duration == 0 || gap <= s.StrictTolerance.Duration) {
		return "", true
	}
	how := "old"
	if age < 0 {
		how = "ahead of the clock"
	}
	if gap <= s.Tolerance.Duration {
		return fmt.Sprintf("its timestamp was %s %s, and some SDKs allow only %s", span(gap), how, span(s.StrictTolerance.Duration)), true
	}
	return fmt.Sprintf("its timestamp was %s %s on arrival, and %s is allowed", span(gap), how, span(s.Tolerance.Duration)), false
}
