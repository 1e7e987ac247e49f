// Package fault reads fault specifications and decides which apply to a
// request. It performs none.
package fault

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/query"
)

// A Kind is the name of a fault.
type Kind string

// The kinds.
const (
	DropResponse   Kind = "drop-response"
	DropRequest    Kind = "drop-request"
	Delay          Kind = "delay"
	Status         Kind = "status"
	Duplicate      Kind = "duplicate"
	Reorder        Kind = "reorder"
	BadSignature   Kind = "bad-signature"
	StaleTimestamp Kind = "stale-timestamp"
	Truncate       Kind = "truncate"
	Kill           Kind = "kill"
	Pause          Kind = "pause"
)

// An Entry describes one kind to the user.
type Entry struct {
	Kind    Kind
	Example string
	Effect  string
}

// Catalog lists every kind.
func Catalog() []Entry {
	return []Entry{
		{DropResponse, "drop-response", "the app does the work, and the sender never hears"},
		{DropRequest, "drop-request", "the app sees nothing, and the sender never hears"},
		{Delay, "delay=2s", "the request waits before it goes on"},
		{Status, "status=503", "the sender gets this status, and the app sees nothing"},
		{Duplicate, "duplicate=3", "the app gets this many copies at once"},
		{Reorder, "reorder", "the request waits until the next one has been delivered"},
		{BadSignature, "bad-signature", "the app gets a wrong signature"},
		{StaleTimestamp, "stale-timestamp", "the app gets a right signature that is a week old"},
		{Truncate, "truncate", "the connection ends halfway through the body"},
		{Kill, "kill=app@acked", "a process is killed at before-send, sent, sent+50ms, acked or log:PATTERN"},
		{Pause, "pause=worker", "a process is frozen until the faults are cleared"},
	}
}

// AtSender reports whether the fault happens between the provider and
// Hookdrill, rather than on the way to the app.
func (k Kind) AtSender() bool { return k == DropResponse || k == DropRequest || k == Status }

// A Point is when a kill happens.
type Point string

// The kill points.
const (
	BeforeSend Point = "before-send"
	Sent       Point = "sent"
	Acked      Point = "acked"
	LogLine    Point = "log"
)

// A Fault is one parsed specification.
type Fault struct {
	Kind Kind
	Name string // the kind with its value, without conditions

	Wait    time.Duration // of Delay, and of Kill after Sent
	Number  int           // of Status and Duplicate
	Process string
	Point   Point
	Pattern *regexp.Regexp
	For     time.Duration // after which a killed or paused process is brought back; 0 is never

	Next        int     // fire this many times; 0 is until cleared
	Attempt     int     // fire only on this attempt
	Probability float64 // 0 is always
	Seed        uint64
	Query       *query.Query
}

// MaxCopies bounds Duplicate.
const MaxCopies = 100

var option = regexp.MustCompile(`,\s*(next|attempt|probability|seed|for|query)=`)

// Parse reads NAME[=VALUE] followed by any of ",next=N", ",attempt=N",
// ",probability=P", ",seed=N", ",for=DURATION" and, last, ",query=QUERY".
func Parse(spec string, now time.Time) (*Fault, error) {
	f, err := parse(strings.TrimSpace(spec), now)
	if err != nil {
		return nil, fmt.Errorf("fault %q: %w", spec, err)
	}
	return f, nil
}

func parse(spec string, now time.Time) (*Fault, error) {
	cut := func(s string) (before, name, after string) {
		if m := option.FindStringSubmatchIndex(s); m != nil {
			return strings.TrimSpace(s[:m[0]]), s[m[2]:m[3]], s[m[1]:]
		}
		return s, "", ""
	}
	head, name, rest := cut(spec)
	if _, unknown, found := strings.Cut(head, ","); found && !strings.Contains(head, "@log:") {
		return nil, fmt.Errorf("%q is not one of next=, attempt=, probability=, seed=, for= and query=", unknown)
	}
	f := &Fault{Name: head}
	kind, value, hasValue := strings.Cut(head, "=")
	err := f.setKind(Kind(kind), value, hasValue)
	for err == nil && name != "" {
		if name == "query" {
			f.Query, err = query.Parse(rest, now)
			break
		}
		current := name
		value, name, rest = cut(rest)
		err = f.setOption(current, value)
	}
	return f, err
}

func (f *Fault) setKind(kind Kind, value string, hasValue bool) (err error) {
	catalog := Catalog()
	i := slices.IndexFunc(catalog, func(e Entry) bool { return e.Kind == kind })
	if i < 0 {
		var examples []string
		for _, e := range catalog {
			examples = append(examples, e.Example)
		}
		return fmt.Errorf("unknown name; the faults are %s", strings.Join(examples, ", "))
	}
	if example := catalog[i].Example; hasValue != strings.Contains(example, "=") || hasValue && value == "" {
		return fmt.Errorf("write it like %s", example)
	}
	switch f.Kind = kind; kind {
	case Delay:
		f.Wait, err = duration(value)
	case Status:
		f.Number, err = number(value, 200, 599)
	case Duplicate:
		f.Number, err = number(value, 2, MaxCopies)
	case Pause:
		f.Process = value
	case Kill:
		err = f.setKill(value)
	}
	return err
}

func (f *Fault) setKill(value string) (err error) {
	process, point, _ := strings.Cut(value, "@")
	f.Process, f.Point = process, Point(point)
	if wait, ok := strings.CutPrefix(point, "sent+"); ok {
		f.Point = Sent
		f.Wait, err = duration(wait)
	} else if pattern, ok := strings.CutPrefix(point, "log:"); ok && pattern != "" {
		f.Point = LogLine
		f.Pattern, err = regexp.Compile(pattern)
	} else if process == "" || f.Point != BeforeSend && f.Point != Sent && f.Point != Acked {
		err = errors.New("write kill=PROCESS@POINT, where the point is before-send, sent, sent+50ms, acked or log:PATTERN")
	}
	return err
}

func (f *Fault) setOption(name, value string) (err error) {
	switch name {
	case "next":
		f.Next, err = number(value, 1, 1e9)
	case "attempt":
		f.Attempt, err = number(value, 1, 1e9)
	case "seed":
		if f.Seed, err = strconv.ParseUint(value, 10, 64); err != nil || f.Seed == 0 {
			return fmt.Errorf("the seed %q must be a whole number above 0", value)
		}
	case "probability":
		if f.Probability, err = strconv.ParseFloat(value, 64); err != nil || !(f.Probability > 0 && f.Probability <= 1) {
			return fmt.Errorf("the probability %q must be above 0 and at most 1, such as 0.25", value)
		}
	case "for":
		if f.Process == "" {
			return errors.New("for= goes only with kill and pause")
		}
		f.For, err = duration(value)
	}
	return err
}

func number(s string, least, most int) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%q must be a whole number from %d to %d", s, least, most)
	}
	return n, nil
}

func duration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d <= 0 || d > time.Hour {
		return 0, fmt.Errorf("%q must be a duration of up to an hour, such as 500ms or 2s", s)
	}
	return d, nil
}

// String returns a specification that arms the same fault again, seed included.
func (f *Fault) String() string {
	s := f.Name
	for _, o := range []struct {
		name  string
		value any
		set   bool
	}{
		{"for", f.For, f.For > 0}, {"next", f.Next, f.Next > 0}, {"attempt", f.Attempt, f.Attempt > 0},
		{"probability", f.Probability, f.Probability > 0}, {"seed", f.Seed, f.Probability > 0}, {"query", f.Query, !f.Query.MatchesAll()},
	} {
		if o.set {
			s += fmt.Sprintf(",%s=%v", o.name, o.value)
		}
	}
	return s
}
