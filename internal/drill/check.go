package drill

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// A Check is one finding about a file's set-up. Its text is printable.
type Check struct {
	Name string `json:"check"`
	OK   bool   `json:"ok"`
	Text string `json:"text"`
}

// Mark sums the finding up in a word or two.
func (c Check) Mark() string {
	switch {
	case !c.OK:
		return "to do"
	case strings.HasPrefix(c.Text, willBeSkipped):
		return "skip"
	}
	return "ok"
}

const willBeSkipped = "will be skipped: "

// Inspect tries a set-up without starting a process or sending an event: it
// makes the event, connects to the target, asks each probe about an unknown id,
// and lists what the file allows.
func Inspect(ctx context.Context, s Setup) []Check {
	p, err := newPlan(s)
	if err != nil {
		return []Check{{"set-up", false, oneLine(scrub.NewMask().Text(err.Error()))}}
	}
	about := p.provider.Identify(&p.templates[0])
	checks := []Check{{"event", true, strings.Join(append([]string{p.provider.Name() + " " + about.EventType + "."}, p.notes...), " ")}}
	checks = append(checks, p.inspectTarget(ctx))
	unknown := probe.IDs{EventID: "0", ObjectID: "0"}
	for _, table := range []struct {
		name string
		spec *probe.Spec
	}{{"effects", p.settings.Effects}, {"stored", p.settings.Stored}, {"state", p.settings.State}} {
		if table.spec != nil {
			checks = append(checks, p.inspectProbe(ctx, table.name, *table.spec, unknown))
		}
	}

	var allowed []string
	for _, d := range definitions() {
		if o := d.obstacle(p); o == nil {
			allowed = append(allowed, d.Name)
		} else if p.settings.Effects != nil {
			checks = append(checks, Check{d.Name, true, willBeSkipped + o.why + ". " + o.advice})
		}
	}
	if o := needEffects(p); o != nil {
		checks = append(checks, Check{"drills", false, "none can run: " + o.why + ". " + o.advice})
	} else {
		checks = append(checks, Check{"drills", true, "ready: " + strings.Join(allowed, ", ")})
	}
	for i := range checks {
		checks[i].Text = p.clean(checks[i].Text)
	}
	return checks
}

// Ready reports whether every check went well.
func Ready(checks []Check) bool {
	return !slices.ContainsFunc(checks, func(c Check) bool { return !c.OK })
}

func (p *plan) newClient() (*forward.Client, error) {
	return forward.NewClient(forward.Options{CAFile: p.endpoint.CAFile, Insecure: p.endpoint.Insecure, NoReuse: true})
}

func (p *plan) inspectTarget(ctx context.Context) Check {
	if handlers := p.named(process.RoleHandler); len(handlers) > 0 {
		return Check{"app", true, "drills will start " + strings.Join(handlers, ", ") + " and send to " + p.shownTarget()}
	}
	client, err := p.newClient()
	if err == nil {
		defer client.Close()
		err = client.Reach(ctx, p.target)
	}
	if err != nil {
		return Check{"app", false, fmt.Sprintf("%v. Start the app, or add a [[process]] that does.", err)}
	}
	return Check{"app", true, p.target.Address() + " takes connections"}
}

func (p *plan) inspectProbe(ctx context.Context, table string, spec probe.Spec, unknown probe.IDs) Check {
	opened, err := probe.Open(spec, p.File.Dir, p.Env)
	if err != nil {
		return Check{table, false, err.Error()}
	}
	defer opened.Close()
	var n int64
	if table == "state" {
		_, err = opened.Text(ctx, unknown)
	} else {
		n, err = opened.Count(ctx, unknown)
	}
	switch {
	case err != nil && len(p.File.Processes) > 0:
		return Check{table, false, err.Error() + " (the app was not started for this check)"}
	case err != nil:
		return Check{table, false, err.Error()}
	case n != 0:
		return Check{table, false, fmt.Sprintf("counts %d for an unknown event; it must select by :event_id or :object_id", n)}
	}
	return Check{table, true, "the probe answers"}
}
