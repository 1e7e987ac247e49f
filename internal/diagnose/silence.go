package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// timeFormat always shows the zone: the provider's dashboard is in another.
const timeFormat = "2006-01-02 15:04:05.000 -07:00"

// Stamp writes a time with its zone, or "" for the zero time.
func Stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(timeFormat)
}

// A Period is a time during which a tunnel was up under one URL, or was not up.
type Period struct {
	Up     bool      `json:"up"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to,omitzero"` // zero while it lasts
	URL    string    `json:"url,omitempty"`
	Reason string    `json:"reason,omitempty"` // why it was down
}

// String describes the period on one line.
func (p Period) String() string {
	when := "since " + Stamp(p.From)
	if !p.To.IsZero() {
		when = fmt.Sprintf("from %s to %s", Stamp(p.From), Stamp(p.To))
	}
	if p.Up {
		return capture.Printable("up " + when + " at " + p.URL)
	}
	return capture.Printable("down " + when + ": " + p.Reason)
}

// Periods joins a tunnel's changes of status, oldest first, into times up and down.
func Periods(history []tunnel.Status) []Period {
	var periods []Period
	for _, s := range history {
		if len(periods) == 0 && s.State == tunnel.Connecting && s.Message == "" {
			continue // the moment before the first connection is no outage
		}
		p := Period{Up: s.State == tunnel.Up, From: s.Since}
		if p.Up {
			p.URL = s.URL
		} else {
			p.Reason = cmp.Or(s.Message, string(s.State))
		}
		if n := len(periods); n > 0 {
			last := &periods[n-1]
			if last.Up == p.Up && last.URL == p.URL {
				if s.State == tunnel.Failed || s.State == tunnel.Connecting && s.Message != "" {
					last.Reason = p.Reason
				}
				continue
			}
			last.To = s.Since
		}
		periods = append(periods, p)
	}
	return periods
}

// Silence is what to look at when nothing has arrived.
type Silence struct {
	Periods []Period `json:"tunnel"` // the latest, oldest first
	Checks  []string `json:"checks"`
}

// ExplainSilence lists what to check, given the tunnel's changes of status, oldest first.
func ExplainSilence(history []tunnel.Status) Silence {
	const shown = 20
	periods := Periods(history)
	s := Silence{Periods: periods[max(0, len(periods)-shown):]}
	var current, former string
	for _, p := range periods {
		if p.Up && p.URL != current {
			current, former = p.URL, current
		}
	}
	address := "The provider has your public URL, with the endpoint's path."
	if current != "" {
		address = capture.Printable("The provider has the URL " + current + ", with the endpoint's path.")
	}
	if former != "" {
		address += capture.Printable(" It has changed: it was " + former + ".")
	}
	switch {
	case len(periods) == 0:
		s.Checks = []string{"No tunnel has been up, so only this machine can reach Hookdrill. Open one."}
	case !periods[len(periods)-1].Up:
		s.Checks = []string{"The tunnel is down now, so nothing can arrive."}
	default:
		s.Checks = []string{"The event happened while the tunnel was up. If not, the provider may retry later, or you can resend it from its dashboard."}
	}
	s.Checks = append(s.Checks, subscriptionChecks(address)...)
	return s
}

func subscriptionChecks(address string) []string {
	return []string{
		"The subscription includes this type of event.",
		"It is in the right shop or account.",
		"It is in the right mode: test and live have separate subscriptions and secrets.",
		address,
		"It was subscribed before the event happened: earlier events are not sent.",
	}
}
