package scrub

import (
	"cmp"
	"slices"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Kind is a sort of thing that should not leave the machine.
type Kind string

// These are always taken out.
const (
	Credential Kind = "credential"
	Secret     Kind = "secret"          // a configured one, or an API key of a well-known form
	Unreadable Kind = "unreadable body" // compressed in a way that cannot be checked
)

// These are replaced only on request.
const (
	Email     Kind = "e-mail"
	Phone     Kind = "phone"
	Name      Kind = "name"
	Address   Kind = "address"
	Card      Kind = "card or account"
	Identity  Kind = "identity" // a date of birth, a tax or passport number
	IP        Kind = "IP address"
	Handle    Kind = "access handle" // gives access to one payment or conversation
	HomeDir   Kind = "home folder"
	Requested Kind = "chosen field"
)

// Personal reports whether the kind is replaced only on request.
func (k Kind) Personal() bool { return k != Credential && k != Secret && k != Unreadable }

// A Finding is one kind of thing in one place. It holds none of the values.
type Finding struct {
	Kind     Kind   `json:"kind"`
	Where    string `json:"where"` // safe to print
	Captures int    `json:"captures"`
	Removed  bool   `json:"removed"` // dropped or replaced; otherwise it is in the export
}

// Heading says what became of it. A Report lists equal headings together.
func (f Finding) Heading() string {
	switch {
	case !f.Removed:
		return "Personal data left in"
	case f.Kind.Personal():
		return "Replaced with pseudonyms"
	}
	return "Taken out"
}

// A Report says what the records cleaned so far hold.
type Report struct {
	Captures  int       `json:"captures"`
	Attempts  int       `json:"attempts"`
	Notes     int       `json:"notes"`
	Altered   int       `json:"altered"`
	BodyBytes int64     `json:"body_bytes"` // of requests and replies
	Findings  []Finding `json:"findings"`   // what stays in first, then by kind and place
	// UnusedPaths are those of Options.Paths that no capture has.
	UnusedPaths []string `json:"unused_paths,omitempty"`
}

// maxFindings bounds a report whose places come from captured keys.
const maxFindings = 200

type tally struct {
	report Report
	index  map[Finding]*count
}

type count struct{ captures, last int }

func (t *tally) found(kind Kind, where string, removed bool) {
	key := Finding{Kind: kind, Where: where, Removed: removed}
	if t.index[key] == nil && len(t.index) >= maxFindings {
		key.Where = "other places"
	}
	if t.index == nil {
		t.index = map[Finding]*count{}
	}
	if t.index[key] == nil {
		t.index[key] = &count{}
	}
	if c := t.index[key]; c.last != t.report.Captures+1 {
		c.captures, c.last = c.captures+1, t.report.Captures+1
	}
}

func (t *tally) finish(r *capture.Record) {
	t.report.Captures++
	t.report.Attempts += len(r.Attempts)
	t.report.BodyBytes += int64(len(r.Request.Body))
	for _, a := range r.Attempts {
		t.report.BodyBytes += int64(len(a.Reply.Body))
	}
	if r.Note != "" {
		t.report.Notes++
	}
	if r.Altered {
		t.report.Altered++
	}
}

// Report sums up the records cleaned so far.
func (s *Scrubber) Report() Report {
	report := s.tally.report
	for f, c := range s.tally.index {
		// A place is named by captured keys, and a key can be a secret.
		where := []byte(f.Where)
		var edits []edit
		s.configured.find(where, func(start, end int, _ *sought) { edits = append(edits, drop(start, end)) })
		f.Where, f.Captures = capture.Printable(capture.Shorten(string(apply(where, edits)), 80)), c.captures
		report.Findings = append(report.Findings, f)
	}
	slices.SortFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Heading(), b.Heading()), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Where, b.Where))
	})
	for i, used := range s.pathUsed {
		if !used {
			report.UnusedPaths = append(report.UnusedPaths, s.options.Paths[i])
		}
	}
	return report
}
