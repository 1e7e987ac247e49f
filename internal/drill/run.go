package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// Run runs the chosen drills; progress may be nil. What the app does wrong is a
// result, and an error means that the drills could not run. However it ends, Run
// first mends what it broke. When ctx is cancelled it returns the report so far,
// with the unfinished drills inconclusive, and ctx's error.
func Run(ctx context.Context, s Setup, progress func(Progress)) (Report, error) {
	chosen, err := choose(s.Names)
	if err != nil {
		return Report{}, err
	}
	s.Seed = cmp.Or(s.Seed, 1+rand.Uint64N(999_999))
	p, err := newPlan(s)
	if err != nil {
		return Report{}, err
	}
	started := time.Now()
	r := &rig{plan: p, progress: progress}
	var all, possible []*trial
	for _, d := range chosen {
		all = append(all, r.newTrial(ctx, d))
		r.announce(Progress{Drill: d.Name, Stage: Waiting})
	}
	for _, t := range all {
		if o := t.obstacle(p); o != nil {
			t.do(func() { t.skip(*o) })
			t.finish()
		} else {
			possible = append(possible, t)
		}
	}
	if len(possible) > 0 {
		if err := r.open(ctx); err != nil {
			return Report{}, errors.Join(cmp.Or(ctx.Err(), err), r.close())
		}
		r.runAll(ctx, possible)
		if err = r.close(); err != nil {
			err = fmt.Errorf("putting things back after the drills: %w", err)
		}
	}

	report := Report{
		File: s.File.Path, Endpoint: p.endpoint.Name, Provider: p.provider.Name(), Target: p.shownTarget(),
		Event: p.clean(p.provider.Identify(&p.templates[0]).EventType),
		Seed:  s.Seed, Repeat: p.repeatCommand(), Named: len(s.Names) > 0, Notes: p.notes,
		Started: started, Took: time.Since(started),
	}
	for _, t := range all {
		report.Results = append(report.Results, t.result)
	}
	return report, errors.Join(ctx.Err(), err)
}

// runAll starts with deliver, chosen or not, since that is every drill's baseline.
func (r *rig) runAll(ctx context.Context, trials []*trial) {
	if trials[0].Name != deliverDrill().Name {
		r.announce(Progress{Stage: Running, Text: "sending an undisturbed event as a baseline"})
		unreported := r.newTrial(ctx, deliverDrill())
		unreported.silent = true
		trials = append([]*trial{unreported}, trials...)
	}
	baseline := trials[0]
	slices.SortStableFunc(trials, func(a, b *trial) int { return cmp.Compare(a.phase, b.phase) })

	var watched []*trial
	for i, t := range trials {
		if i > 0 && t.phase != trials[i-1].phase {
			r.watchOut(ctx, watched)
			watched = nil
		} else if t.phase == crashing && r.sound {
			pause(ctx, r.holdTime()) // or a kill could hit the tail of the last drill's work
		}
		if t != baseline {
			t.baseline = baseline
		}
		if t.run(); len(t.watches) > 0 {
			r.announceFor(t, Progress{Stage: Watching, Text: "watching for a late effect"})
			watched = append(watched, t)
		} else {
			t.finish()
		}
	}
	r.watchOut(ctx, watched)
}

// watchOut keeps looking at the trials' events until each one's time is up. The
// last look at each begins after that time, however slow the probes are.
func (r *rig) watchOut(ctx context.Context, trials []*trial) {
	if len(trials) > 0 && ctx.Err() == nil {
		r.announce(Progress{Stage: Watching, Text: "watching " + capture.Elapsed(r.watchTime()) + " for late effects"})
	}
	for len(trials) > 0 {
		pause(ctx, min(r.watchTime()/3, time.Until(trials[len(trials)-1].watchUntil)))
		trials = slices.DeleteFunc(trials, func(t *trial) bool {
			last := time.Now().After(t.watchUntil)
			t.do(func() { t.look(last) })
			if !last && len(t.watches) > 0 {
				return false
			}
			t.finish()
			return true
		})
	}
}

// shownTarget leaves out the query, where apps often keep a token.
func (p *plan) shownTarget() string {
	address, _, _ := strings.Cut(p.target.String(), "?")
	return p.clean(address)
}

func (p *plan) repeatCommand() string {
	file, err := syntax.Quote(p.File.Path, syntax.LangBash)
	if err != nil {
		file = "FILE"
	}
	words := slices.Concat([]string{"hookdrill", "drill"}, p.Names, []string{"-f", file, "--seed", fmt.Sprint(p.Seed)})
	if p.AllowRemote {
		words = append(words, "--allow-remote")
	}
	return strings.Join(words, " ")
}
