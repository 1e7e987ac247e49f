package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// A VerifyRequest asks why one capture has its verdict.
type VerifyRequest struct {
	ID       int64
	Secret   capture.Secret // tried in place of the endpoint's own, if it has a value
	Provider string         // judged as this provider's, in place of the endpoint's
}

// Verified is a verdict with the working behind it. It holds a computed
// signature, so it is for the local user only.
type Verified struct {
	provider.Explanation
	Before capture.Check // what was stored
	Kept   bool          // it cannot be checked now, so the verdict is the stored one
}

// Verify checks a capture again as Recheck does, and explains the result. It
// belongs to the owner, which may be alone in having the endpoint's secrets
// and the provider's certificate.
func (e *Engine) Verify(ctx context.Context, req VerifyRequest) (v Verified, err error) {
	record, err := e.archive.Record(req.ID)
	if err != nil {
		return v, err
	}
	if v.Before = record.Check; record.Incomplete {
		v.Provider, v.Verdict, v.Reason = record.Provider, capture.Unchecked, "its body is incomplete, so no signature can be judged"
		return v, nil
	}
	definitions, err := e.archive.Endpoints()
	if err != nil {
		return v, err
	}
	own, err := e.arrivalEndpoint(&record.Summary, definitions)
	if err != nil {
		return v, err
	}
	again := RecheckRequest{IDs: []int64{req.ID}, Secret: req.Secret, Provider: req.Provider}
	ep, err := e.recheckEndpoint(own, again)
	if err != nil {
		return v, err
	}
	found, err := e.recheck(ctx, again, func(*capture.Summary) *endpoint { return own })
	if err != nil {
		return v, err
	}
	in := e.input(ep, &record.Capture)
	v.Explanation = e.catalog.Load().Explain(ep.provider.Name(), in, e.otherSecrets(ep, definitions), e.otherURLs(record, definitions))
	v.Verdict, v.Reason = found.Last.Verdict, found.Last.Reason
	if (record.Rebuilt || record.Altered) && v.Verdict != capture.Valid && v.Cause != provider.CauseReserialised {
		v.Cause, v.Finding = "", ""
	}
	decided := v.Before.Verdict == capture.Valid || v.Before.Verdict == capture.Invalid
	if v.Kept = decided && !record.Foreign && len(ep.secrets) == 0 && req.Provider == "" && v.Verdict != capture.Valid && v.Verdict != capture.Invalid; v.Kept {
		v.Verdict, v.Reason = v.Before.Verdict, v.Before.Reason
	}
	return v, nil
}

// arrivalEndpoint returns the endpoint in force while listening, and otherwise
// the one of the last run, whose flags are gone. It may return nil.
func (e *Engine) arrivalEndpoint(s *capture.Summary, definitions []config.Endpoint) (*endpoint, error) {
	at := slices.IndexFunc(definitions, func(d config.Endpoint) bool { return d.Name == s.Endpoint })
	if at >= 0 && !e.Listening() {
		d := definitions[at]
		d.Forward = "" // nothing is sent, so it needs no client
		return e.buildEndpoint(d, true)
	}
	routes, err := e.currentRoutes()
	if err != nil {
		return nil, err
	}
	return routes.of(s), nil
}

// otherSecrets lists the secrets that ep does not have, each labelled with its endpoint.
func (e *Engine) otherSecrets(ep *endpoint, definitions []config.Endpoint) (others []capture.Secret) {
	for _, d := range definitions {
		secrets, _ := e.archive.endpointSecrets(d, true) // one that cannot be read is not tried
		for _, s := range secrets {
			if !slices.ContainsFunc(ep.secrets, func(own capture.Secret) bool { return own.Value == s.Value }) {
				others = append(others, capture.Secret{Label: fmt.Sprintf("%s of endpoint %s", s.Label, d.Name), Value: s.Value})
			}
		}
	}
	return others
}

// otherURLs lists the addresses that a sender might have signed for in place of the capture's own.
func (e *Engine) otherURLs(record *capture.Record, definitions []config.Endpoint) (urls []string) {
	const recent = 20
	for _, d := range definitions {
		urls = append(urls, d.SignURL, d.Forward)
	}
	for _, a := range record.Attempts[:min(len(record.Attempts), recent)] {
		urls = append(urls, a.URL)
	}
	if l := e.listening(); l != nil {
		urls = append(urls, l.url())
	}
	changes, _ := e.archive.TunnelLog(recent) // without it there are only fewer guesses
	for _, change := range changes {
		urls = append(urls, change.URL)
	}
	slices.Sort(urls)
	return slices.Compact(urls)
}
