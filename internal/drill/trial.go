package drill

import (
	"context"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"
)

// A trial is one drill being run. Like a test, its script ends at the first call
// that gives a verdict, so the steps of a script need no error checks. Such calls
// must be made on the script's own goroutine.
type trial struct {
	*rig
	definition
	ctx      context.Context
	random   *rand.Rand // from the seed, so that a drill repeats with or without the others
	baseline *trial     // nil for the baseline itself
	silent   bool       // run only as the baseline, and not reported

	events     []*event
	watches    []func(last bool) // checks that go on after the script
	watchUntil time.Time

	broken    bool // an outage is on
	mended    bool // one has been on
	revivals  int  // how many more times a process that ends by itself is started again
	unhealthy bool // the app seems stuck, and the next drill needs it restarted

	mu      sync.Mutex // guards the timeline and replies while requests are in flight
	result  Result
	replies []string
}

// A harm is what a failure means for the business, and how to mend it.
type harm struct{ meaning, advice string }

func (r *rig) newTrial(ctx context.Context, d definition) *trial {
	return &trial{
		rig: r, definition: d, ctx: ctx, revivals: 3,
		random: rand.New(rand.NewPCG(r.Seed, crc64.Checksum([]byte(d.Name), crc64.MakeTable(crc64.ISO)))),
		result: Result{Drill: d.Name, Does: d.Does, Expected: d.Expects, Want: d.want, Started: time.Now()},
	}
}

// do runs part of a script, to its end or to its verdict.
func (t *trial) do(part func()) {
	var running sync.WaitGroup
	running.Go(part)
	running.Wait()
}

func (t *trial) run() {
	t.result.Started = time.Now()
	t.do(func() {
		t.stopIfUnfit()
		t.announceFor(t, Progress{Stage: Running})
		t.script(t)
	})
	if len(t.events) > 0 {
		t.restore()
		t.readRecords()
	}
	t.result.Took = time.Since(t.result.Started)
	t.watchUntil = time.Now().Add(t.watchTime())
}

// look runs the checks that outlast the script.
func (t *trial) look(last bool) {
	if t.result.Verdict == Pass {
		t.stopIfUnfit()
	}
	for _, check := range t.watches {
		check(last)
	}
}

const noBaseline = "no sound baseline: "

// stopIfUnfit ends a drill that could prove nothing.
func (t *trial) stopIfUnfit() {
	t.stopIfCancelled()
	if b := t.baseline; b != nil && (!t.sound || b.result.Verdict == Fail) {
		if b.silent && len(t.events) == 0 {
			t.result.Timeline = b.result.Timeline
		}
		t.doubt(b.result.Advice, "%s", noBaseline+b.result.Observed)
	}
}

func (t *trial) stopIfCancelled() {
	if t.ctx.Err() != nil {
		t.end(Inconclusive, harm{}, "the run was interrupted")
	}
}

// pass ends the script. The verdict stands if the watches see nothing more.
func (t *trial) pass(format string, args ...any) {
	t.result.Verdict, t.result.Observed = Pass, t.clean(fmt.Sprintf(format, args...))
	runtime.Goexit()
}

// fail ends the drill with proof of a defect.
func (t *trial) fail(h harm, format string, args ...any) {
	t.stopIfCancelled()
	t.end(Fail, h, fmt.Sprintf(format, args...))
}

// doubt ends the drill as inconclusive.
func (t *trial) doubt(advice, format string, args ...any) {
	t.stopIfCancelled()
	t.end(Inconclusive, harm{advice: advice}, fmt.Sprintf(format, args...))
}

func (t *trial) skip(o obstacle) { t.end(Skipped, harm{advice: o.advice}, o.why) }

func (t *trial) end(v Verdict, h harm, observed string) {
	t.result.Verdict, t.result.Observed = v, t.clean(observed)
	t.result.Meaning, t.result.Advice = h.meaning, h.advice
	t.watches = nil
	runtime.Goexit()
}

// must ends the drill as inconclusive if one of Hookdrill's own steps failed.
func (t *trial) must(err error, step string) {
	if err != nil {
		t.doubt("", "could not %s: %v", step, err)
	}
}

func (t *trial) note(format string, args ...any) {
	t.result.Notes = append(t.result.Notes, t.clean(fmt.Sprintf(format, args...)))
}

// step adds a line to the timeline. Any goroutine may call it.
func (t *trial) step(kind StepKind, format string, args ...any) {
	t.stepAt(time.Now(), kind, fmt.Sprintf(format, args...))
}

func (t *trial) stepAt(at time.Time, kind StepKind, text string) {
	line := Step{At: at, Kind: kind, Text: t.clean(text)}
	t.mu.Lock()
	t.result.Timeline = append(t.result.Timeline, line)
	t.mu.Unlock()
	stage := Running
	if !t.watchUntil.IsZero() {
		stage = Watching
	}
	t.announceFor(t, Progress{Stage: stage, Text: line.Text})
}

func (r *rig) announceFor(t *trial, news Progress) {
	if !t.silent {
		news.Drill = t.Name
		r.announce(news)
	}
}

func (t *trial) sleep(d time.Duration) {
	pause(t.ctx, d)
	t.stopIfCancelled()
}

// await polls until done, often at first and then less so. It gives up only
// after a look that began past the limit, so a stall of Hookdrill's own is
// never held against the app.
func (t *trial) await(limit time.Duration, done func() bool) bool {
	for began := time.Now(); ; {
		waited := time.Since(began)
		if done() {
			return true
		}
		if waited > limit {
			return false
		}
		t.sleep(min(max(waited/8, time.Millisecond), 100*time.Millisecond))
		t.revive()
	}
}
