package capturefile

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// version is that of the .hookdrill format.
const version = 1

// A field ties a line's key to a place in a record. The reader and the writer
// share these lists, so neither can miss what the other knows.
type field struct {
	key   string
	place any
}

func summaryFields(c *capture.Capture) []field {
	return []field{
		{"received", &c.ReceivedAt}, {"origin", &c.Origin}, {"source", &c.Source}, {"peer", &c.Peer},
		{"via", &c.Via}, {"endpoint", &c.Endpoint},
		{"provider", &c.Provider}, {"type", &c.EventType}, {"event", &c.EventID}, {"object", &c.ObjectID},
		{"verdict", &c.Verdict}, {"reason", &c.Reason},
		{"refused", &c.Refused}, {"incomplete", &c.Incomplete}, {"rebuilt", &c.Rebuilt}, {"altered", &c.Altered},
		{"size", &c.Size}, {"answered", &c.Answered}, {"state", &c.State},
		{"last-status", &c.LastStatus}, {"last-took", &c.LastTook}, {"last-error", &c.LastError},
		{"note", &c.Note}, {"tag", &c.Tags}, {"pinned", &c.Pinned},
	}
}

func captureFields(c *capture.Capture) []field {
	r := &c.Request
	return append(summaryFields(c),
		field{"method", &r.Method}, field{"target", &r.Target}, field{"host", &r.Host}, field{"proto", &r.Proto},
		field{"header", &r.Headers}, field{"chunked", &r.Chunked}, field{"trailer", &r.Trailers}, field{"body", &r.Body})
}

func attemptFields(a *capture.Attempt) []field {
	return []field{
		{"started", &a.StartedAt}, {"url", &a.URL}, {"who", &a.Who}, {"why", &a.Why},
		{"change", &a.Changes}, {"fault", &a.Faults}, {"connect", &a.Connect}, {"took", &a.Took},
		{"outcome", &a.Outcome}, {"error", &a.Error},
		{"acknowledged", &a.Acknowledged}, {"judgement", &a.Judgement}, {"dropped", &a.Dropped},
		{"status", &a.Reply.Status}, {"header", &a.Reply.Headers}, {"cut", &a.Reply.Cut}, {"body", &a.Reply.Body},
	}
}

func markFields(m *capture.Mark) []field { return []field{{"at", &m.At}, {"text", &m.Text}} }

// values calls each with the text of every line that the field needs, which
// is none for a zero value. Bodies are not its job.
func (f field) values(each func(string)) {
	text := ""
	switch p := f.place.(type) {
	case *[]string:
		for _, s := range *p {
			each(s)
		}
	case *capture.Headers:
		for _, h := range *p {
			each(h.Name + ":" + unless(h.Value == "", " "+h.Value))
		}
	case *string:
		text = *p
	case *capture.Verdict:
		text = string(*p)
	case *capture.State:
		text = string(*p)
	case *capture.Outcome:
		text = string(*p)
	case *bool:
		text = unless(!*p, "yes")
	case *int:
		text = unless(*p == 0, strconv.Itoa(*p))
	case *int64:
		text = unless(*p == 0, strconv.FormatInt(*p, 10))
	case *time.Duration:
		text = unless(*p == 0, strings.Replace(p.String(), "µ", "u", 1))
	case *time.Time:
		text = unless(p.IsZero(), p.UTC().Format(time.RFC3339Nano))
	case *netip.Addr:
		text = unless(!p.IsValid(), p.String())
	}
	if text != "" {
		each(text)
	}
}

func unless(omit bool, text string) string {
	if omit {
		return ""
	}
	return text
}

// set stores one line's value, which it may keep.
func (f field) set(value []byte) error {
	if p, ok := f.place.(*[]byte); ok {
		*p = value
		return nil
	}
	text := string(value)
	var err error
	switch p := f.place.(type) {
	case *[]string:
		*p = append(*p, text)
	case *capture.Headers:
		name, value, ok := strings.Cut(text, ":")
		if !ok {
			return errors.New(`a header is written "Name: value"`)
		}
		*p = append(*p, capture.Header{Name: name, Value: strings.TrimPrefix(value, " ")})
	case *string:
		*p = text
	case *capture.Verdict:
		return choose(p, text, capture.Valid, capture.Invalid, capture.Unchecked, capture.Pending)
	case *capture.State:
		return choose(p, text, capture.Received, capture.Verifying, capture.Ready, capture.Delivering, capture.Delivered, capture.Retrying, capture.Dead)
	case *capture.Outcome:
		return choose(p, text, capture.InFlight, capture.Replied, capture.Unreachable, capture.TimedOut, capture.Broken, capture.Interrupted, capture.NotSent)
	case *bool:
		*p = text == "yes"
		return choose(new(string), text, "yes", "no")
	case *int:
		*p, err = strconv.Atoi(text)
	case *int64:
		*p, err = strconv.ParseInt(text, 10, 64)
	case *time.Duration:
		*p, err = time.ParseDuration(text)
	case *time.Time:
		*p, err = parseTime(text)
		return err
	case *netip.Addr:
		*p, err = netip.ParseAddr(text)
	}
	if err != nil {
		return fmt.Errorf("%s is not a value for %s", brief(text), f.key)
	}
	return nil
}

// repeats reports whether the field's key may be on several lines.
func (f field) repeats() bool {
	switch f.place.(type) {
	case *[]string, *capture.Headers:
		return true
	}
	return false
}

func choose[T ~string](place *T, text string, allowed ...T) error {
	if !slices.Contains(allowed, T(text)) {
		return fmt.Errorf("%s is not one of %v", brief(text), allowed)
	}
	*place = T(text)
	return nil
}

// parseTime reads ISO 8601 as the supported tools write it. A time with no zone is in UTC.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		// The store counts nanoseconds from 1970 in 64 bits.
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil && t.Year() > 1900 && t.Year() < 2200 {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is not a time such as 2026-05-31T15:04:05Z", brief(text))
}
