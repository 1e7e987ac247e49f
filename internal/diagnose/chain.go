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

// A State says what the evidence shows. Without evidence it is Unknown.
type State string

// The states.
const (
	Confirmed State = "confirmed"
	Failed    State = "failed"
	Unknown   State = "unknown"
)

// The kinds of timeline mark that are evidence.
const (
	MarkEffect = "effect" // the effects probe first showed the event's effect
	MarkSample = "sample" // Hookdrill sent the request to its own listener
)

// A Link is one boundary that an event must pass.
type Link struct {
	Stage    string    `json:"stage"` // happened, attempted, reached, stored or completed
	Title    string    `json:"title"`
	State    State     `json:"state"`
	Evidence string    `json:"evidence"`
	At       time.Time `json:"at,omitzero"` // when the evidence was seen
}

// Timing keeps three durations apart. Each is zero when it is not known.
type Timing struct {
	Connect time.Duration // until the connection was ready
	Reply   time.Duration // from then until the reply
	Effect  time.Duration // from the start of the attempt until the effect was first seen
}

// String sets out the three durations.
func (t Timing) String() string {
	return fmt.Sprintf("connect %s, reply %s, effect %s", span(t.Connect), span(t.Reply), span(t.Effect))
}

func span(d time.Duration) string {
	if d <= 0 {
		return string(Unknown)
	}
	return capture.Elapsed(d)
}

// A Finding explains one attempt that went wrong.
type Finding struct {
	CaptureID  int64     `json:"capture"`
	Attempt    int       `json:"attempt"` // its number; the latest, when several failed alike
	AnsweredBy Responder `json:"answered_by,omitzero"`
	Excerpt    string    `json:"excerpt,omitempty"` // of the reply's text
	Hint
}

// A Chain follows one event from its provider to its effect.
type Chain struct {
	Links    []Link
	Timing   Timing
	Findings []Finding // the latest first
}

// A Reading is one answer of a probe, or why there is none.
type Reading struct {
	At      time.Time // zero when no probe was asked
	Count   int64
	Problem string // why it was not asked, or could not answer
}

// Evidence is all that is known of one event.
type Evidence struct {
	Record          *capture.Record
	Others          []*capture.Record // other arrivals of the same event
	Stored, Effects Reading
	Settle          time.Duration // how long background work may take
}

func (e Evidence) records() []*capture.Record {
	return append([]*capture.Record{e.Record}, e.Others...)
}

// A try is an attempt with the capture that it sent.
type try struct {
	*capture.Attempt
	record *capture.Record
	hint   *Hint
}

func (t try) ended() time.Time { return t.StartedAt.Add(t.Took) }

// tries lists every attempt of the event, oldest first.
func (e Evidence) tries() []try {
	var tries []try
	for _, r := range e.records() {
		for i := range r.Attempts {
			tries = append(tries, try{&r.Attempts[i], r, Explain(&r.Capture, &r.Attempts[i])})
		}
	}
	slices.SortStableFunc(tries, func(a, b try) int { return a.StartedAt.Compare(b.StartedAt) })
	return tries
}

// Trace builds an event's chain.
func Trace(e Evidence) Chain {
	tries := e.tries()
	reached, best := e.reached(tries)
	stored := e.read(e.Stored, tries, "[drill.stored]", "is in the app's store")
	completed := e.read(e.Effects, tries, "[drill.effects]", "took effect")
	if completed.State == Confirmed && e.Effects.Count > 1 {
		completed.State = Failed
		completed.Evidence = fmt.Sprintf("The event took effect %d times, and should have once.", e.Effects.Count)
	}
	if reached.State == Unknown && best.Attempt != nil && stored.State == Confirmed {
		reached.State = Confirmed
		reached.Evidence += " The app's store has the event, so it did arrive."
	}
	c := Chain{Links: []Link{e.happened(), e.attempted(), reached, stored, completed}, Findings: findings(tries)}
	for i, name := range [][2]string{
		{"happened", "It happened at the provider"}, {"attempted", "A delivery was attempted"}, {"reached", "It reached the handler"},
		{"stored", "It was durably stored"}, {"completed", "Its action completed"},
	} {
		link := &c.Links[i]
		link.Stage, link.Title, link.Evidence = name[0], name[1], capture.Printable(link.Evidence)
	}
	if best.Attempt != nil && best.Outcome != capture.Unreachable {
		c.Timing.Connect = best.Connect
		if best.Outcome == capture.Replied {
			c.Timing.Reply = best.Took - best.Connect
		}
	}
	c.Timing.Effect = e.timeToEffect()
	return c
}

func link(state State, at time.Time, format string, args ...any) Link {
	return Link{State: state, At: at, Evidence: fmt.Sprintf(format, args...)}
}

func (e Evidence) sampled() bool {
	return slices.ContainsFunc(e.records(), func(r *capture.Record) bool {
		return r.Via == capture.ViaSample || slices.ContainsFunc(r.Marks, func(m capture.Mark) bool { return m.Kind == MarkSample })
	})
}

func (e Evidence) happened() Link {
	c := &e.Record.Capture
	verdict := string(c.Verdict)
	if c.Reason != "" {
		verdict += " (" + strings.TrimSuffix(c.Reason, ".") + ")"
	}
	switch {
	case e.sampled():
		return link(Unknown, time.Time{}, "This is a sample that Hookdrill made; no provider sent it.")
	case c.Verdict == capture.Valid && c.Secret == provider.TestKeyLabel:
		return link(Unknown, time.Time{}, "It is signed with the local test key, not the provider's.")
	case c.Via == capture.ViaReconcile:
		return link(Confirmed, c.ReceivedAt, "The provider's API lists it.")
	case c.Foreign:
		return link(Unknown, time.Time{}, "The imported file calls it %s; it has not been checked here.", verdict)
	case c.Verdict == capture.Valid:
		return link(Confirmed, c.ReceivedAt, "The request is %s.", verdict)
	case c.Verdict == capture.Invalid:
		return link(Unknown, c.ReceivedAt, "The request is %s: a forgery, or the wrong secret here. hookdrill verify %d says more.", verdict, c.ID)
	}
	return link(Unknown, time.Time{}, "The request is %s, so nothing shows who sent it.", verdict)
}

func (e Evidence) attempted() Link {
	c := &e.Record.Capture
	switch {
	case c.Via == capture.ViaReconcile:
		return link(Unknown, time.Time{}, "It was rebuilt from the provider's API; no delivery of it was captured. The provider's own log says whether it tried.")
	case e.sampled():
		return link(Confirmed, c.ReceivedAt, "Hookdrill sent it, in the provider's place.")
	case c.Incomplete:
		return link(Failed, c.ReceivedAt, "A request arrived, but its body was too large or broke off.")
	}
	how := "It arrived through the tunnel (" + c.Via + ")"
	switch c.Via {
	case capture.ViaLocal, "":
		how = "It arrived on the local listener"
	case capture.ViaImport:
		how = "An imported file records its arrival"
	}
	if c.Source.IsValid() {
		how += " from " + c.Source.String()
	}
	if len(e.Others) > 0 {
		how += fmt.Sprintf("; the same event came in %s", capture.Count(len(e.Others), "other capture"))
	}
	return link(Confirmed, c.ReceivedAt, "%s.", how)
}

// reached judges by the attempt that got furthest, and of those the latest.
func (e Evidence) reached(tries []try) (Link, try) {
	result, best, furthest := unsent(&e.Record.Capture), try{}, -1
	for _, t := range tries {
		l := e.judge(t)
		far := slices.Index([]State{Failed, Unknown, Confirmed}, l.State)
		if t.Acknowledged {
			far++
		}
		if far >= furthest {
			result, best, furthest = l, t, far
		}
	}
	return result, best
}

func unsent(c *capture.Capture) Link {
	why, stopped := strings.CutPrefix(c.LastError, "not forwarded: ")
	switch {
	case c.Incomplete:
		return link(Failed, c.ReceivedAt, "Hookdrill never forwards an incomplete body.")
	case c.Refused || stopped || c.State == capture.Dead:
		return link(Failed, c.ReceivedAt, "Hookdrill did not forward it: %s.", strings.TrimSuffix(cmp.Or(why, c.Reason, "its endpoint refused it"), "."))
	case c.State == capture.Verifying:
		return link(Unknown, time.Time{}, "It is held until its check ends.")
	case c.State.Waiting():
		return link(Unknown, time.Time{}, "It is queued and has not been sent yet.")
	}
	return link(Unknown, time.Time{}, "Hookdrill has not sent it anywhere.")
}

func (e Evidence) judge(t try) Link {
	name := fmt.Sprintf("Attempt %d", t.Number)
	if t.record != e.Record {
		name += fmt.Sprintf(" of capture %d", t.record.ID)
	}
	switch {
	case t.Outcome.Unknown():
		unknown, detail, ok := strings.Cut(t.Error, ": ")
		if !ok || !strings.HasSuffix(unknown, "outcome unknown") {
			unknown, detail = "sent, outcome unknown", cmp.Or(t.Error, string(t.Outcome))
		}
		return link(Unknown, t.ended(), "%s: %s (%s).", name, unknown, detail)
	case t.Outcome != capture.Replied:
		return link(Failed, t.ended(), "%s was not sent: %s.", name, cmp.Or(t.Error, string(t.Outcome)))
	}
	answer := fmt.Sprintf("%s: %s answered %d", name, AnsweredBy(t.Reply), t.Reply.Status)
	switch {
	case t.Acknowledged && t.Dropped:
		return link(Confirmed, t.ended(), "%s, an acknowledgement that a fault kept from the sender.", answer)
	case t.Acknowledged:
		return link(Confirmed, t.ended(), "%s, an acknowledgement.", answer)
	case t.hint != nil && t.hint.Reached != Confirmed:
		return link(t.hint.Reached, t.ended(), "%s. %s", answer, t.hint.Cause)
	}
	return link(Confirmed, t.ended(), "%s, which is not an acknowledgement.", answer)
}

// read turns a probe's answer into a link.
func (e Evidence) read(r Reading, tries []try, table, claim string) Link {
	switch {
	case r.At.IsZero():
		return link(Unknown, r.At, "Not checked: %s. A 200 does not prove it.", cmp.Or(r.Problem, "there is no "+table+" probe"))
	case r.Problem != "":
		return link(Unknown, r.At, "%s could not tell: %s", table, r.Problem)
	case r.Count > 0:
		return link(Confirmed, r.At, "%s counts %d: the event %s.", table, r.Count, claim)
	case slices.ContainsFunc(e.records(), func(r *capture.Record) bool { return r.State.Waiting() }):
		return link(Unknown, r.At, "%s counts 0, and delivery is not over.", table)
	case len(tries) == 0:
		return link(Failed, r.At, "%s counts 0; Hookdrill has not sent the event.", table)
	}
	if last := tries[len(tries)-1]; last.Outcome == capture.InFlight || r.At.Sub(last.ended()) < e.Settle {
		return link(Unknown, r.At, "%s counts 0 so far; background work may take %s.", table, e.Settle)
	}
	if slices.ContainsFunc(tries, func(t try) bool { return t.Acknowledged }) {
		return link(Failed, r.At, "%s counts 0, although the app acknowledged the event. The provider will not send it again.", table)
	}
	return link(Failed, r.At, "%s counts 0.", table)
}

// timeToEffect runs from the last attempt that began before the effect was first seen.
func (e Evidence) timeToEffect() time.Duration {
	for _, r := range e.records() {
		i := slices.IndexFunc(r.Marks, func(m capture.Mark) bool { return m.Kind == MarkEffect })
		if i < 0 {
			continue
		}
		for _, a := range slices.Backward(r.Attempts) {
			if a.StartedAt.Before(r.Marks[i].At) {
				return r.Marks[i].At.Sub(a.StartedAt)
			}
		}
	}
	return 0
}

func findings(tries []try) []Finding {
	var found []Finding
	seen := map[string]bool{}
	for _, t := range slices.Backward(tries) {
		if t.hint != nil && !seen[t.hint.Code] {
			seen[t.hint.Code] = true
			found = append(found, Finding{t.record.ID, t.Number, AnsweredBy(t.Reply), Excerpt(t.Reply), *t.hint})
		}
	}
	return found
}

// Broken returns the first link that failed, or nil.
func (c Chain) Broken() *Link {
	if i := slices.IndexFunc(c.Links, func(l Link) bool { return l.State == Failed }); i >= 0 {
		return &c.Links[i]
	}
	return nil
}

// Summary says in one sentence how far the event is known to have got.
func (c Chain) Summary() string {
	if broken := c.Broken(); broken != nil {
		if last := len(c.Links) - 1; c.Links[last].State == Confirmed {
			return fmt.Sprintf("The event took effect, although the chain breaks at %q.", broken.Title)
		}
		return fmt.Sprintf("The chain breaks at %q.", broken.Title)
	}
	for i, l := range slices.Backward(c.Links) {
		switch {
		case l.State != Confirmed:
		case i == len(c.Links)-1:
			return "The event took effect, once."
		default:
			return fmt.Sprintf("The last boundary known to be passed is %q; what follows is unknown.", l.Title)
		}
	}
	return "No link has evidence."
}
