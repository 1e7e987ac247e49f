package engine

import (
	"context"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/store"
)

// A RecheckRequest asks for captures to be verified again, as of their arrival.
type RecheckRequest struct {
	Selection
	Secret   capture.Secret // tried in place of the endpoint's own, if it has a value
	Provider string         // judged as this provider's, in place of the endpoint's
}

// Rechecked says what checking again found.
type Rechecked struct {
	Checked  int
	NowValid int
	Last     capture.Check // found for the last capture, whether or not it was stored
	Provider string        // that it was judged as
}

// Recheck verifies captures again and stores what is learnt. It never takes
// back a valid verdict, whose secret may since have been rotated away, and a
// secret that is only being tried can make a verdict better but not worse.
// Nothing is delivered: whoever was refused has been told so, and owns the retry.
func (e *Engine) Recheck(ctx context.Context, req RecheckRequest) (result Rechecked, err error) {
	routes, err := e.currentRoutes()
	if err != nil {
		return result, err
	}
	return e.recheck(ctx, req, routes.of)
}

func (e *Engine) recheck(ctx context.Context, req RecheckRequest, endpointOf func(*capture.Summary) *endpoint) (result Rechecked, err error) {
	defer e.watchers.changed()
	var revisions []store.Revision
	for r, err := range e.archive.reader.Records(e.archive.selected(ctx, req.Selection)) {
		if err != nil {
			return result, err
		}
		c := &r.Capture
		ep, err := e.recheckEndpoint(endpointOf(&c.Summary), req)
		if err != nil {
			return result, err
		}
		before := c.Summary
		if !c.Incomplete {
			if err := e.conclude(ctx, ep, c); err != nil {
				c.Check = capture.Check{Verdict: capture.Pending, Reason: "could not be checked: " + err.Error()}
			}
		}
		if c.Verdict == capture.Invalid && (c.Rebuilt || c.Altered) {
			c.Check = capture.Check{Verdict: capture.Unchecked, Reason: "its bytes are not the ones that were signed, so the signature cannot be judged"}
		}
		result.Checked, result.Last, result.Provider = result.Checked+1, c.Check, c.Provider
		if !worthStoring(&before, c.Check, req) {
			continue
		}
		revised := c.Summary
		if c.Verdict == capture.Valid {
			// One turned away for its path, or that proved no secret, stays so.
			revised.Refused = before.Refused && (c.Secret == "" || before.Answered == 400)
			result.NowValid++
		}
		if revisions = append(revisions, store.Revision{Summary: &revised}); len(revisions) == 256 {
			if err := e.writer.Revise(revisions...); err != nil {
				return result, err
			}
			revisions = nil
		}
	}
	return result, e.writer.Revise(revisions...)
}

func (e *Engine) recheckEndpoint(own *endpoint, req RecheckRequest) (ep *endpoint, err error) {
	ep = new(endpoint)
	if own != nil {
		ep.Endpoint, ep.provider, ep.secrets, ep.problem = own.Endpoint, own.provider, own.secrets, own.problem
	}
	if req.Secret.Value != "" {
		ep.secrets, ep.problem = []capture.Secret{req.Secret}, nil
	}
	if req.Provider != "" {
		ep.provider, err = e.catalog.Load().Get(req.Provider)
	}
	return ep, err
}

func worthStoring(before *capture.Summary, found capture.Check, req RecheckRequest) bool {
	trying := req.Secret.Value != "" || req.Provider != ""
	switch {
	case before.State == capture.Verifying: // the queue will conclude it
		return false
	case found.Verdict == capture.Valid:
		return before.Verdict != capture.Valid || before.Foreign
	case found.Verdict == capture.Invalid:
		return !trying && before.Verdict != capture.Valid && before.Check != found
	}
	return false
}
