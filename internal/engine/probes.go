package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// mostTimed is how many events' effects are timed at once. Others go untimed,
// so that a burst does not become a burst of queries.
const mostTimed = 2

// Readings are what a file's probes say of one event. The zero value means that none was asked.
type Readings struct {
	Stored, Effects diagnose.Reading
	Settle          time.Duration
}

// ReadProbes asks the probes of the open file about a capture's event, if its commands may run.
func (e *Engine) ReadProbes(ctx context.Context, id int64) (Readings, error) {
	return e.archive.ReadProbes(ctx, id, e.agreedFile())
}

// ReadProbes asks a file's probes about a capture's event. The file may be nil.
// A probe that fails is a reading, not an error.
func (a *Archive) ReadProbes(ctx context.Context, id int64, f *config.File) (Readings, error) {
	s, err := a.Summary(id)
	if err != nil || f == nil || f.Drill == nil {
		return Readings{}, err
	}
	catalog, err := a.Catalog()
	if err != nil {
		return Readings{}, err
	}
	read := func(spec *probe.Spec, mismatch string) diagnose.Reading {
		if spec == nil {
			return diagnose.Reading{}
		}
		if mismatch != "" {
			return diagnose.Reading{Problem: mismatch}
		}
		r := diagnose.Reading{At: time.Now()}
		p, err := probe.Open(*spec, f.Dir, nil)
		if err == nil {
			defer p.Close()
			r.Count, err = p.Count(ctx, probe.IDs{EventID: s.EventID, ObjectID: s.ObjectID})
		}
		if err != nil {
			r.Problem = err.Error()
		}
		return r
	}
	r := Readings{Settle: f.Drill.Settle.Duration}
	var both sync.WaitGroup
	both.Go(func() { r.Stored = read(f.Drill.Stored, otherApp(f, catalog, &s)) })
	r.Effects = read(f.Drill.Effects, otherEffect(f, catalog, &s))
	both.Wait()
	return r, ctx.Err()
}

// otherApp says why the file's probes cannot speak for a capture, or returns "".
func otherApp(f *config.File, catalog *provider.Catalog, s *capture.Summary) string {
	switch {
	case s.Refused && s.AttemptCount == 0:
		return "it was refused, and its ids may be copied from a real event"
	case s.EventID == "" && s.ObjectID == "":
		return "it has no event id or object id to ask about"
	}
	ep, err := f.DrillEndpoint()
	if err != nil {
		return "" // the probes are tied to no endpoint
	}
	if ep.Name != s.Endpoint && slices.ContainsFunc(f.Endpoints, func(other config.Endpoint) bool { return other.Name == s.Endpoint }) {
		return "the probes are for the endpoint " + ep.Name
	}
	if p, err := catalog.Get(ep.Provider); err == nil && p.Name() != s.Provider {
		return "the probes are for events from " + p.Title()
	}
	return ""
}

// otherEffect is otherApp for the effects probe, which counts the effect of one
// type of event. Asked about another event of the same object, it would mislead.
func otherEffect(f *config.File, catalog *provider.Catalog, s *capture.Summary) string {
	event := f.Drill.Event
	if why := otherApp(f, catalog, s); why != "" || event == "" || event == s.EventType {
		return why
	}
	if p, err := catalog.Get(s.Provider); err == nil { // a sample's name need not be its type
		if sample, err := p.Sample(event, rand.New(rand.NewPCG(0, 0)), s.ReceivedAt); err == nil && p.Identify(&sample).EventType == s.EventType {
			return ""
		}
	}
	return "[drill.effects] is for " + event + " events"
}

// timeEffect watches for the effect of an event that the app has just
// acknowledged, and marks the moment in its timeline.
func (e *Engine) timeEffect(delivered *capture.Summary) {
	f := e.agreedFile()
	if f == nil || f.Drill == nil || f.Drill.Effects == nil {
		return
	}
	if e.timed.Add(1) > mostTimed {
		e.timed.Add(-1)
		return
	}
	s := *delivered
	e.spawn(func() {
		defer e.timed.Add(-1)
		if otherEffect(f, e.catalog.Load(), &s) != "" || !awaitEffect(e.ctx, f, &s) {
			return
		}
		if err := e.writer.Mark(s.ID, capture.Mark{At: time.Now(), Kind: diagnose.MarkEffect, Text: "[drill.effects] first showed the effect"}); err != nil {
			e.trouble(err)
		}
		e.watchers.changed()
	})
}

// awaitEffect reports whether the effect has just appeared. A probe's error is left for the chain to show.
func awaitEffect(ctx context.Context, f *config.File, s *capture.Summary) bool {
	p, err := probe.Open(*f.Drill.Effects, f.Dir, nil)
	if err != nil {
		return false
	}
	defer p.Close()
	start := time.Now()
	for first := true; time.Since(start) < f.Drill.Settle.Duration; first = false {
		n, err := p.Count(ctx, probe.IDs{EventID: s.EventID, ObjectID: s.ObjectID})
		if err != nil || n > 0 {
			return err == nil && (!first || s.DuplicateOf == 0) // a repeat may find an earlier arrival's effect
		}
		if !sleep(ctx, 10*time.Millisecond+time.Since(start)/5) {
			break
		}
	}
	return false
}
