package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// An attempt is on disk before it is made. While the app answers within quick,
// a sync for each would be most of the work, so they are begun in batches.
const (
	quick      = 5 * time.Millisecond
	batchCount = 64
	batchBytes = 4 << 20
)

// A run is one replay: a reader prepares trips, senders make them, and a
// recorder stores and reports the results.
type run struct {
	engine *Engine
	Sending
	kind     string
	aim      *aim
	edit     Edit
	provider *provider.Provider // for every capture, if not nil
	bulk     bool
	faults   fault.Set
	progress func(Replayed)

	isQuick atomic.Bool
	results chan *leg
	summary ReplaySummary

	mu     sync.Mutex
	unsent []*leg // withdrawn at the end
}

// A batch is legs whose attempts are stored together. The first of them to be
// sent does that, so attempts are numbered in the order in which they are made.
type batch struct {
	begin func() error
	begun bool
}

// A leg is one capture's turn in a run.
type leg struct {
	Replayed
	trip  *trip // nil when it is left out
	due   time.Time
	batch *batch
}

func (r *run) run(ctx context.Context, captures source, count int) (ReplaySummary, error) {
	group, live := errgroup.WithContext(ctx)
	// Neither channel has a buffer, so at most two batches are in memory ahead of the senders.
	batches, legs := make(chan []*leg), make(chan *leg)
	r.results = make(chan *leg, 2*batchCount)
	group.Go(func() error {
		defer close(batches)
		return r.read(live, captures, count, batches)
	})
	group.Go(func() error {
		defer close(legs)
		r.feed(live, batches, legs)
		return nil
	})
	var senders sync.WaitGroup
	for range max(r.Concurrency, 1) {
		senders.Add(1)
		group.Go(func() error {
			defer senders.Done()
			return r.sendAll(live, legs)
		})
	}
	group.Go(r.record)
	senders.Wait()
	close(r.results)
	err := group.Wait()
	err = cmp.Or(err, r.withdrawUnsent())
	r.summary.Cancelled, r.summary.Faults = ctx.Err() != nil, r.faults.History()
	r.engine.log.Info(r.kind, "who", r.Who, "why", r.Why, "sent", r.summary.Sent, "failed", r.summary.Failed, "left_out", r.summary.LeftOut)
	return r.summary, err
}

func (r *run) read(ctx context.Context, captures source, count int, batches chan<- []*leg) error {
	var legs []*leg
	var size int
	flush := func() {
		batches <- r.together(legs...)
		legs, size = nil, 0
	}
	for range max(r.Times, 1) {
		var start, first time.Time
		position := 0
		for c, err := range captures {
			if err != nil || ctx.Err() != nil {
				return err
			}
			l, err := r.newLeg(c)
			if err != nil {
				return err
			}
			if position++; position == 1 {
				start, first = time.Now(), c.ReceivedAt
			}
			l.Position, l.Total = position, count*max(r.Times, 1)
			if r.Speed > 0 {
				l.due = start.Add(time.Duration(float64(c.ReceivedAt.Sub(first)) / r.Speed))
			}
			legs, size = append(legs, l), size+len(c.Request.Body)
			if len(legs) >= batchCount || size >= batchBytes || !r.isQuick.Load() {
				flush()
			}
		}
	}
	flush()
	return nil
}

// feed hands legs to the senders one by one. Once ctx has ended it drops the rest instead.
func (r *run) feed(ctx context.Context, batches <-chan []*leg, legs chan<- *leg) {
	for batch := range batches {
		for _, l := range batch {
			select {
			case legs <- l:
			case <-ctx.Done():
				r.drop(l)
			}
		}
	}
}

func (r *run) newLeg(c *capture.Capture) (l *leg, err error) {
	p := cmp.Or(r.provider, r.engine.providerOf(&c.Summary))
	l = &leg{CaptureID: c.ID, Event: c.Event, Final: true, LeftOut: leftOut(c, p, r.bulk)}
	if l.LeftOut != "" {
		return l, nil
	}
	if l.trip, l.Warning, err = r.engine.tripTo(r.aim, c, p); err != nil {
		return nil, err
	}
	t := l.trip
	if _, err := t.urlFor(c.Request.Target); err != nil {
		l.trip, l.LeftOut = nil, err.Error()
		return l, nil //nolint:nilerr // reported as the reason
	}
	t.template = capture.Attempt{Kind: r.kind, Who: r.Who, Why: r.Why}
	if t.request, t.template.Changes, err = r.edit.apply(c.Request); err != nil {
		return nil, err
	}
	if (len(r.edit.Set) > 0 || r.edit.ReplaceBody || c.Altered || c.Rebuilt) && p != nil && p.Signs() && !t.resign {
		l.Warning = "its bytes are not the ones that were signed; give the secret to sign it afresh"
	}
	if r.AsProvider && p != nil {
		t.timeout = cmp.Or(r.aim.Timeout, p.Timeout(), t.timeout)
	}
	r.plan(t, 1)
	return l, nil
}

// plan adds the owner's armed faults, unless the request will meet them on arriving here.
func (r *run) plan(t *trip, attempt int) {
	number := func() int { return attempt }
	plan := r.faults.Decide(t.capture, number, t.allows)
	if !r.aim.own && plan.Stopped() == nil {
		plan = append(plan, r.engine.faults.Decide(t.capture, number, t.allows)...)
	}
	t.prepare(plan)
}

// together makes a batch of legs, and returns them.
func (r *run) together(legs ...*leg) []*leg {
	b := new(batch)
	b.begin = sync.OnceValue(func() error {
		err := r.store(r.engine.writer.Begin, legs)
		b.begun = err == nil
		return err
	})
	for _, l := range legs {
		l.batch = b
	}
	return legs
}

func (r *run) drop(l *leg) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsent = append(r.unsent, l)
}

// withdrawUnsent forgets the attempts that were stored with their batch and never made.
func (r *run) withdrawUnsent() error {
	return r.store(r.engine.writer.Withdraw, slices.DeleteFunc(r.unsent, func(l *leg) bool { return l == nil || !l.batch.begun }))
}

func (r *run) store(write func(...*capture.Attempt) error, legs []*leg) error {
	var attempts []*capture.Attempt
	for _, l := range legs {
		if l.trip != nil && l.CaptureID != 0 {
			attempts = append(attempts, l.trip.attemptPointers()...)
		}
	}
	if len(attempts) == 0 {
		return nil
	}
	defer r.engine.watchers.changed()
	return write(attempts...)
}

func (r *run) sendAll(ctx context.Context, legs <-chan *leg) error {
	var held *leg
	defer func() { r.drop(held) }()
	release := func(why string) error {
		l := held
		held = nil
		l.trip.mark(why)
		return r.send(ctx, l)
	}
	for l := range legs {
		if !l.due.IsZero() {
			sleep(ctx, time.Until(l.due))
		}
		if ctx.Err() != nil {
			r.drop(l)
			return nil
		}
		if l.trip != nil && held == nil && l.trip.plan.Find(fault.Reorder) != nil {
			held = l
			continue
		}
		if err := r.send(ctx, l); err != nil {
			return err
		}
		if held != nil && l.trip != nil {
			if err := release("reorder fired: a later request went first"); err != nil {
				return err
			}
		}
	}
	if held == nil || ctx.Err() != nil {
		return nil
	}
	return release("reorder did not fire: no later request came")
}

// send makes a leg's trip, and as the provider would its retries.
func (r *run) send(ctx context.Context, l *leg) error {
	for attempt := 1; l.trip != nil; attempt++ {
		t := l.trip
		if err := l.batch.begin(); err != nil {
			return err
		}
		if c := t.capture; !c.Refused && c.Verdict != capture.Invalid && c.Verdict != capture.Pending { // or a forgery would vouch for itself
			r.engine.teachStandIn(l.Provider, &t.request)
		}
		r.engine.travel(ctx, t)
		for i := range t.attempts {
			t.attempts[i].Number = attempt
		}
		a := &t.attempts[0]
		r.isQuick.Store(a.Took < quick && len(t.plan) == 0 && r.Speed == 0 && !r.AsProvider)
		if !r.AsProvider || t.provider == nil || a.Failure() == "" || ctx.Err() != nil {
			break
		}
		request, wait, again := t.provider.Retry(t.request, attempt, asSenderSaw(t))
		if !again {
			break
		}
		next, retry := *l, *t
		l.Final, l.RetryIn = false, wait
		r.results <- l
		if !sleep(ctx, compress(wait)) {
			return nil
		}
		retry.request, retry.marks = request, nil
		r.plan(&retry, attempt+1)
		next.trip, next.Warning = &retry, ""
		l = r.together(&next)[0]
	}
	r.results <- l
	return nil //nolint:nilerr // a cancelled run is a result
}

// asSenderSaw returns the first attempt's exchange as the faults left it for the provider.
func asSenderSaw(t *trip) capture.Exchange {
	x := t.attempts[0].Exchange
	if f := t.plan.Stopped(); f != nil && f.Kind == fault.Status {
		x.Outcome, x.Reply = capture.Replied, capture.Reply{Status: f.Number}
	} else if f != nil || t.attempts[0].Dropped {
		x.Outcome, x.Reply = capture.TimedOut, capture.Reply{}
	}
	return x
}

// compress keeps a schedule's order and shape: 5 s becomes 0.13 s, a minute 0.3 s, an hour 0.6 s and a day 0.8 s.
func compress(wait time.Duration) time.Duration {
	return time.Duration(math.Log2(1+wait.Seconds()) * float64(50*time.Millisecond))
}
