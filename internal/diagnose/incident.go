package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// Incident writes up one event. p is its provider, or nil. The report quotes no
// request headers, body or query.
func Incident(e Evidence, p *provider.Provider, tunnel []Period, now time.Time) Document {
	r, chain := e.Record, Trace(e)
	account, mode := p.Account(&r.Request)
	facts := [][]string{
		{"Provider", r.Provider}, {"Environment", mode}, {"Account", account},
		{"Event type", r.EventType}, {"Event", r.EventID}, {"Object", r.ObjectID},
	}
	var unknowns []string
	for _, fact := range facts {
		if fact[1] == "" {
			fact[1] = string(Unknown)
			unknowns = append(unknowns, fact[0]+": the request does not say.")
		}
	}
	facts = append(facts,
		[]string{"Request", r.Method + " " + withoutQuery(r.URL())},
		[]string{"Endpoint", cmp.Or(r.Endpoint, "none")},
		[]string{"Received", Stamp(r.ReceivedAt)},
		[]string{"Report written", Stamp(now)},
	)
	if r.Note != "" {
		facts = append(facts, []string{"Note", r.Note})
	}
	links := Section{Heading: "Evidence chain", Text: "Times: " + chain.Timing.String() + ".", Columns: []string{"Link", "State", "Evidence", "Seen"}}
	for _, l := range chain.Links {
		links.Rows = append(links.Rows, []string{l.Title, string(l.State), l.Evidence, Stamp(l.At)})
		if l.State == Unknown {
			unknowns = append(unknowns, "Whether "+strings.ToLower(l.Title)+". "+l.Evidence)
		}
	}
	return Document{
		Title: fmt.Sprintf("Incident: %s (capture %d)", cmp.Or(strings.TrimSpace(r.Provider+" "+r.EventType), "webhook"), r.ID),
		Sections: []Section{
			{Text: chain.Summary(), Columns: []string{"Fact", "Value"}, Rows: facts},
			links, boundary(chain), timeline(e, tunnel), replays(e),
			orElse(Section{Heading: "Still unknown", Items: unknowns}, "Nothing."),
		},
	}
}

// withoutQuery drops what most often holds a token.
func withoutQuery(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return url
}

func orElse(s Section, empty string) Section {
	if len(s.Rows)+len(s.Items) == 0 {
		s.Text = empty
	}
	return s
}

func boundary(chain Chain) Section {
	s := Section{Heading: "The boundary that failed", Text: "None is known to have failed."}
	if broken := chain.Broken(); broken != nil {
		s.Text = broken.Title + ": no. " + broken.Evidence
	}
	for _, f := range chain.Findings {
		item := fmt.Sprintf("Capture %d, attempt %d: %s %s", f.CaptureID, f.Attempt, f.Cause, f.Advice)
		if f.Excerpt != "" {
			item += " The reply began: " + f.Excerpt
		}
		s.Items = append(s.Items, item)
	}
	return s
}

func outcome(a *capture.Attempt) string {
	switch {
	case a.Outcome != capture.Replied:
		return cmp.Or(a.Error, string(a.Outcome))
	case a.Acknowledged:
		return fmt.Sprintf("%d in %s, acknowledged", a.Reply.Status, span(a.Took))
	}
	return fmt.Sprintf("%d in %s, not acknowledged", a.Reply.Status, span(a.Took))
}

// timeline lists arrivals, attempts and marks, and the tunnel's outages in the day before them.
func timeline(e Evidence, tunnel []Period) Section {
	type moment struct {
		at   time.Time
		text string
	}
	var moments []moment
	for _, r := range e.records() {
		text := fmt.Sprintf("Capture %d arrived, %s", r.ID, r.Verdict)
		if r.Answered != 0 {
			text += fmt.Sprintf("; Hookdrill answered %d", r.Answered)
		}
		moments = append(moments, moment{r.ReceivedAt, text})
		for i := range r.Attempts {
			a := &r.Attempts[i]
			moments = append(moments, moment{a.StartedAt, fmt.Sprintf("Capture %d, attempt %d (%s) to %s: %s", r.ID, a.Number, a.Kind, withoutQuery(a.URL), outcome(a))})
		}
		for _, m := range r.Marks {
			if m.Kind != capture.MarkLog { // the app's own output may hold anything
				moments = append(moments, moment{m.At, fmt.Sprintf("Capture %d, %s: %s", r.ID, m.Kind, m.Text)})
			}
		}
	}
	arrived := e.Record.ReceivedAt
	for _, p := range tunnel {
		if !p.Up && p.From.Before(arrived) && (p.To.IsZero() || arrived.Sub(p.To) < 24*time.Hour) {
			moments = append(moments, moment{p.From, "The tunnel was " + p.String()})
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return a.at.Compare(b.at) })
	s := Section{Heading: "Timeline", Columns: []string{"Time", "What happened"}}
	for _, m := range moments {
		s.Rows = append(s.Rows, []string{Stamp(m.at), m.text})
	}
	return s
}

func replays(e Evidence) Section {
	s := Section{Heading: "Replays", Columns: []string{"Time", "Who", "Why", "Changes", "Result"}}
	for _, t := range e.tries() {
		if t.Kind == capture.KindReplay {
			s.Rows = append(s.Rows, []string{
				Stamp(t.StartedAt), cmp.Or(t.Who, "not recorded"), cmp.Or(t.Why, "not given"),
				cmp.Or(strings.Join(slices.Concat(t.Changes, t.Faults), "; "), "none"), outcome(t.Attempt),
			})
		}
	}
	return orElse(s, "None.")
}
