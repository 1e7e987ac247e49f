package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/metrics"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/providerapi"
	"github.com/hookdrill/hookdrill/internal/store"
)

// maxChecks is about an hour of tries. The capture is then a dead letter, still pending.
const maxChecks = 20

// verifyPending ends the checks that need the provider's API or certificate,
// and those of captures that were queued before the endpoint had its secret.
func (e *Engine) verifyPending(ctx context.Context, ep *endpoint) {
	e.workOff(ctx, ep, ep.pending, []capture.State{capture.Verifying}, func() {}, func(id int64) (bool, error) {
		c, err := e.archive.reader.Capture(id)
		if err != nil {
			return false, err
		}
		wasQueued := c.Verdict != capture.Pending && c.Verdict != capture.Invalid
		checkErr := e.conclude(ctx, ep, c)
		switch {
		case ctx.Err() != nil:
			return false, ctx.Err()
		case checkErr != nil:
			err = e.postponeCheck(c, checkErr)
		default:
			err = e.release(ep, c, wasQueued)
		}
		e.logStage("verify", &c.Summary, c.Verdict != capture.Valid)
		e.watchers.captured(&c.Summary)
		return true, err
	})
}

// conclude gives a capture its final verdict, asking the provider if need be.
// An error means that it could not be checked now.
func (e *Engine) conclude(ctx context.Context, ep *endpoint, c *capture.Capture) error {
	before, in := c.Check, e.input(ep, c)
	result := e.examine(ep, c, in)
	if c.Verdict == capture.Pending && result.CertificateURL != "" {
		if err := e.certificates.Fetch(ctx, result.CertificateURL); errors.Is(err, providerapi.ErrNoCertificate) {
			c.Check = capture.Check{Verdict: capture.Invalid, Reason: err.Error()}
			return nil
		} else if err != nil {
			return err
		}
		result = e.examine(ep, c, in)
	}
	switch {
	case c.Verdict == capture.Pending:
		return askProvider(ctx, ep, c, result.Provider, in)
	case c.Verdict != capture.Unchecked:
	case ep.problem != nil:
		return ep.problem
	case before.Verdict == capture.Invalid: // losing the means to check clears nobody
		c.Check = before
	case before.Verdict == capture.Pending && result.Provider != nil && result.Provider.Rereads():
		return errors.New("its endpoint no longer has credentials for the provider's API")
	}
	return nil
}

// askProvider has the provider's API confirm or deny a pending capture.
func askProvider(ctx context.Context, ep *endpoint, c *capture.Capture, p *provider.Provider, in provider.Input) error {
	// With several shops' credentials, the object need be known to only one.
	var failures error
	check := c.Check
	for _, s := range ep.secrets {
		if in.Secrets = []capture.Secret{s}; !p.Examine(in).Recheck {
			continue // not a shop's, so it is never sent to the API
		}
		answer, err := providerapi.Recheck(ctx, ep.APIURL, s.Value, &c.Request)
		if err == nil && answer.Verdict == capture.Valid {
			c.Check, c.Secret = answer, s.Label
			return nil
		}
		if failures = errors.Join(failures, err); err == nil {
			check = answer
		}
	}
	if failures == nil && check.Verdict == capture.Pending {
		failures = errors.New(check.Reason)
	}
	if failures == nil {
		c.Check = check
	}
	return failures
}

func (e *Engine) postponeCheck(c *capture.Capture, cause error) error {
	move := store.Move{State: capture.Verifying, Failures: c.Failures + 1, Error: "could not be checked: " + cause.Error()}
	if move.Failures >= maxChecks {
		move.State, move.Error = capture.Dead, fmt.Sprintf("could not be checked in %d tries: %v", maxChecks, cause)
	} else {
		move.NextAt = time.Now().Add(backOff(move.Failures))
	}
	c.State, c.NextAt, c.LastError, c.Verdict = move.State, move.NextAt, move.Error, capture.Pending
	return e.writer.Move(c.ID, move)
}

// release stores a final verdict, and queues the capture if that lets it pass.
// One that is refused was acknowledged all the same and will not come again, so
// it becomes a dead letter: the secret may be the wrong one.
func (e *Engine) release(ep *endpoint, c *capture.Capture, wasQueued bool) error {
	c.State, c.Refused, c.LastError = capture.Received, ep.refuses(c.Verdict), ""
	if c.Refused {
		e.metrics.Failed(ep.Name, metrics.StageVerify)
	} else if ep.client != nil {
		c.State = capture.Ready
	}
	if c.Refused && wasQueued {
		c.State, c.LastError = capture.Dead, "not forwarded: it does not prove the secret that its endpoint has now"
	} else if c.Refused && ep.client != nil {
		c.State, c.LastError = capture.Dead, "not forwarded: "+c.Reason
	}
	err := e.writer.Revise(store.Revision{Summary: &c.Summary, Move: &store.Move{State: c.State, Error: c.LastError}})
	ep.queued.ring()
	return err
}
