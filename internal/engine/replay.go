package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"os/user"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/query"
)

// MaxConcurrency bounds a replay's requests at once.
const MaxConcurrency = 256

// A ReplayRequest sends captures again.
type ReplayRequest struct {
	Selection        // with File, only its Query applies
	File      string // absolute; its captures are sent without being imported
	Bulk      bool   // the ids were not picked one by one, so refused ones are left out as for a query
	Provider  string // treat every capture as this provider's
	Destination
	Edit
	Sending
}

// Sending says how the requests of a replay or a sample go out.
type Sending struct {
	Concurrency int     // 0 or 1 is in order
	Speed       float64 // 1 is the recorded pace, 10 ten times as fast, 0 no waiting
	Times       int     // 0 is once
	AsProvider  bool    // follow the provider's timeout and retries, on a compressed clock
	Faults      []string
	Who, Why    string // Who defaults to the system's user
}

// Replayed reports one attempt, or one capture that was left out.
type Replayed struct {
	CaptureID int64 // 0 for one in a file
	Position  int   // in the selection or file, from 1
	Total     int   // captures times rounds
	Done      int   // of Total
	capture.Event
	Attempt capture.Attempt
	Hint    *diagnose.Hint // what is wrong with the reply, where that can be told
	Final   bool           // no retry follows
	RetryIn time.Duration  // on the provider's own clock, if one does
	LeftOut string         // why it was not sent at all
	Warning string
}

// A ReplaySummary counts captures, not attempts.
type ReplaySummary struct {
	Sent, Acknowledged, Failed, LeftOut int
	Attempts                            int
	Faults                              []fault.Armed // the replay's own, with how often each fired
	Cancelled                           bool
}

// A source yields the same captures, in the same order, each time.
type source = iter.Seq2[*capture.Capture, error]

// Replay sends captures and records each attempt with its reply. An app that
// fails is a result; an error means that the replay could not run.
func (e *Engine) Replay(ctx context.Context, req ReplayRequest, progress func(Replayed)) (ReplaySummary, error) {
	captures, count, err := e.replaySource(ctx, req)
	if err != nil {
		return ReplaySummary{}, err
	}
	run, err := e.newRun(req.Destination, req.Sending, capture.KindReplay, progress)
	if err != nil {
		return ReplaySummary{}, err
	}
	defer run.aim.close()
	if req.Provider != "" {
		if run.provider, err = e.catalog.Load().Get(req.Provider); err != nil {
			return ReplaySummary{}, err
		}
	}
	run.edit, run.bulk = req.Edit, req.Bulk || len(req.IDs) == 0
	return run.run(ctx, captures, count)
}

func (e *Engine) newRun(d Destination, s Sending, kind string, progress func(Replayed)) (*run, error) {
	if s.Concurrency < 0 || s.Concurrency > MaxConcurrency {
		return nil, fmt.Errorf("the concurrency must be from 1 to %d", MaxConcurrency)
	}
	if s.Times < 0 || s.Speed < 0 || math.IsNaN(s.Speed) {
		return nil, errors.New("the number of times and the speed must not be negative")
	}
	faults, err := parseFaults(s.Faults, e.current().supervisor)
	if err != nil {
		return nil, err
	}
	r := &run{engine: e, Sending: s, kind: kind, progress: progress}
	for _, f := range faults {
		r.faults.Arm(f)
	}
	if u, err := user.Current(); err == nil {
		r.Who = cmp.Or(r.Who, u.Username)
	}
	r.aim, err = e.aim(d)
	return r, err
}

// replaySource reads the whole selection first, so that a mistake in it sends nothing.
func (e *Engine) replaySource(ctx context.Context, req ReplayRequest) (source, int, error) {
	if req.File != "" {
		q, err := query.Parse(req.Query, time.Now())
		if err != nil {
			return nil, 0, err
		}
		if info, err := os.Stat(req.File); err == nil && !info.Mode().IsRegular() {
			return nil, 0, fmt.Errorf("%s is not a plain file; a replay reads its file more than once, so save it first", req.File)
		}
		captures, count := e.fileCaptures(req.File, q), 0
		for _, err := range captures {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, 0, err
			}
			count++
		}
		return captures, count, nil
	}
	ids, err := e.archive.selectedIDs(ctx, req.Selection)
	return e.archive.reader.Captures(ids), len(ids), err
}

func (e *Engine) fileCaptures(path string, q *query.Query) source {
	return func(yield func(*capture.Capture, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		for r, err := range capturefile.Read(file) {
			if err != nil {
				yield(nil, fmt.Errorf("%s: %w", path, err))
				return
			}
			if r.ID = 0; r.Provider == "" {
				r.Event = e.catalog.Load().Examine(provider.Input{Request: &r.Request, URL: r.URL(), At: r.ReceivedAt}).Event
			}
			if q.Match(&r.Capture) && !yield(&r.Capture, nil) {
				return
			}
		}
	}
}

// leftOut says why a capture must not be sent, or returns "". Signing afresh
// would turn a forgery into a valid event, so a replay of many sends nothing
// that was refused, nor a handshake that was let in without a signature.
func leftOut(c *capture.Capture, p *provider.Provider, bulk bool) string {
	switch {
	case c.Incomplete:
		return "its body is incomplete"
	case !bulk:
		return ""
	case c.Verdict == capture.Invalid:
		return "it failed verification"
	case c.Refused:
		return "its endpoint refused it"
	case c.Verdict == capture.Pending:
		return "its check has not ended"
	case c.Verdict != capture.Valid && p.Answer(provider.Input{Request: &c.Request}, c.Verdict).Unsigned:
		return "it is an unsigned handshake"
	}
	return ""
}
