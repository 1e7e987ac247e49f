package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// A sender is a command that sends requests and reports each attempt.
type sender func(context.Context, func(engine.Replayed)) (engine.ReplaySummary, error)

// sent is what came of a sender.
type sent struct {
	engine.ReplaySummary
	last    engine.Replayed // of those that were sent
	leftOut []string        // the reasons
	doubt   *diagnose.Hint  // if the app acknowledged what it should have refused
}

func (s *sent) add(step engine.Replayed) {
	switch {
	case step.LeftOut == "":
		if s.last = step; step.Attempt.Gullible() {
			s.doubt = step.Hint
		}
	case !slices.Contains(s.leftOut, step.LeftOut):
		s.leftOut = append(s.leftOut, step.LeftOut)
	}
}

// wentNowhere reports whether a step is an only request's only attempt, and found no app.
func wentNowhere(step *engine.Replayed) bool {
	return step.Total == 1 && step.Final && step.Attempt.Number == 1 && step.Attempt.Outcome == capture.Unreachable
}

// send runs a sender as a job. Its dialog, if it has one, stays until a request has gone out,
// so that a mistake in the form or an app that is not running loses nothing that was typed.
func (u *ui) send(d *dialog, title string, toEndpoint bool, run sender) {
	begun := func() {}
	if d != nil {
		d.confirm.SetEnabled(false)
		d.onFail, begun = d.confirm.Enable, d.close
	}
	runJob(u.shell, title, func(ctx context.Context, j *job) (s sent, err error) {
		var mu sync.Mutex
		var first sync.Once
		s.ReplaySummary, err = run(ctx, func(step engine.Replayed) {
			mu.Lock()
			defer mu.Unlock()
			if s.add(step); !wentNowhere(&step) {
				first.Do(func() { u.post(begun) })
			}
			j.report(step.Done, step.Total)
		})
		return s, err
	}, func(s sent) {
		if d != nil && d.isOpen() && wentNowhere(&s.last) {
			d.fail(errors.New(s.last.Attempt.Error))
			return
		}
		begun()
		u.tell(u.describeSent(&s, toEndpoint))
	})
}

// describeSent sums up a sender. What an endpoint answers may not be the app's reply, so it then says whose it is.
func (u *ui) describeSent(s *sent, toEndpoint bool) (w.Status, string) {
	status, details := good(u.F("Acknowledged: %d of %d", s.Acknowledged, s.Sent)), []string{u.sentence(s.last.Warning)}
	if a := &s.last.Attempt; s.Attempts == 1 {
		if status = u.outcome(a); a.Outcome == capture.Replied {
			if status.Text = joined(status.Text, u.duration(a.Took)); toEndpoint {
				status.Text = u.F("The endpoint answered %s", status.Text)
			}
		}
		if details = append(details, u.sentence(cmp.Or(whyUnanswered(a), a.Judgement))); a.Dropped {
			details = append(details, u.T("The reply was dropped: the sender never heard it."))
		}
	} else if s.Failed > 0 {
		status = bad(status.Text)
	} else if s.Sent == 0 {
		status = warn(u.T("Nothing was sent"))
	} else if s.doubt != nil {
		status = warn(status.Text)
	}
	if s.doubt != nil {
		details = append(details, u.Phrase(s.doubt.Cause))
	}
	if s.LeftOut > 0 {
		details = append(details, u.F("Left out: %d (%s)", s.LeftOut, u.Phrase(strings.Join(s.leftOut, "; "))))
	}
	if s.Cancelled {
		details = append(details, u.T("Cancelled"))
	}
	return status, strings.Join(lines(strings.Join(details, "\n")), "\n")
}
