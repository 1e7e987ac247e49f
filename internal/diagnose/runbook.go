package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// An Integration is one endpoint with one provider, as far as a runbook needs it.
type Integration struct {
	Endpoint    string
	Provider    *provider.Provider // nil when it is not known
	PublicURL   string             // with the endpoint's path; "" when no tunnel has been up
	Target      string
	Queued      bool
	SecretNames []string       // variables and labels, never values
	Events      map[string]int // how many of each type were captured
	Reconciles  bool           // hookdrill reconcile can list this provider's events
}

// Runbook writes the page that someone on call needs for these integrations.
func Runbook(integrations []Integration, now time.Time) Document {
	d := Document{Title: "Webhook runbook", Sections: []Section{{Text: "Written " + Stamp(now) + "."}}}
	for _, in := range integrations {
		d.Sections = append(d.Sections, in.sections()...)
	}
	d.Sections = append(d.Sections, Section{
		Heading: "When nothing has arrived",
		Text:    "Run hookdrill doctor with the public URL, and read the provider's delivery log. Then check that:",
		Items:   subscriptionChecks("The provider has the public URL above."),
	})
	return d
}

func (in Integration) sections() []Section {
	name := in.Endpoint
	contract := [][2]string{{"Provider", "not known: name it in the endpoint, or capture an event"}}
	if in.Provider != nil {
		info := in.Provider.Info()
		name += " (" + info.Title + ")"
		contract = append([][2]string{{"Provider", info.Title}, {"Source check", sourceCheck(info)}}, info.Facts()...)
	}
	retries := "The app's reply goes to the provider, which retries. Hookdrill holds events only while the app cannot be reached."
	switch {
	case in.Target == "":
		retries = "Nobody: Hookdrill acknowledges and stores each event, and forwards none."
	case in.Queued:
		retries = "Hookdrill: it acknowledges at once, backs off, and keeps what still fails as a dead letter."
	}
	facts := Section{Heading: name, Columns: []string{"Fact", "Value"}, Rows: [][]string{
		{"Public URL", cmp.Or(in.PublicURL, "not known: no tunnel has been up")},
		{"Handler", cmp.Or(withoutQuery(in.Target), "none")},
		{"Secret kept in", cmp.Or(strings.Join(in.SecretNames, ", "), "none is set")},
		{"Who retries", retries},
	}}
	for _, fact := range contract {
		if fact[0] != "Definition" { // a path on this machine
			facts.Rows = append(facts.Rows, fact[:])
		}
	}
	events := Section{Heading: name + ": events", Text: "These have been captured. The provider's dashboard has the subscription itself."}
	for _, event := range slices.Sorted(maps.Keys(in.Events)) {
		events.Items = append(events.Items, fmt.Sprintf("%s: %s", cmp.Or(event, "no type"), capture.Count(in.Events[event], "capture")))
	}
	return []Section{facts, orElse(events, "None has been captured yet."), {Heading: name + ": recovery", Items: in.recovery()}}
}

func sourceCheck(info provider.Info) string {
	switch {
	case info.CheckSource:
		return "required: accept only the addresses below, as seen by the outermost proxy that you trust"
	case len(info.Sources) > 0:
		return "optional: the addresses below may be used as a second check"
	}
	return "none: no addresses are on record"
}

func (in Integration) recovery() []string {
	missing := "Once the provider's retries are over, compare its dashboard with your own records, and resend from there what is missing."
	if in.Reconciles {
		missing = "Once the provider's retries are over, run hookdrill reconcile to list what was never captured or never took effect."
	}
	return []string{
		"Find the event with hookdrill list, by event:ID or object:ID, and read its chain with hookdrill show.",
		"After a timeout, look at the app's own state first: the work may have been done.",
		"Mend the cause. Then send the capture again with hookdrill replay, or retry dead letters with hookdrill queue.",
		missing,
		"Check that the event took effect exactly once, and write it up with hookdrill report.",
	}
}
