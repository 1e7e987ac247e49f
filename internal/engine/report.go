package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/providerapi"
	"github.com/hookdrill/hookdrill/internal/query"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// runbookCaptures is how many of an endpoint's latest captures a runbook takes its events from.
const runbookCaptures = 10_000

// A ReportRequest asks for one capture's incident report, or for the runbook.
type ReportRequest struct {
	ID       int64           // 0 asks for the runbook
	Endpoint string          // the runbook's only one; "" is all
	File     string          // a hookdrill.toml to take probes and endpoints from, in place of the owner's
	Format   diagnose.Format // "" is Markdown
}

// Report writes a report that holds no secret. f is the request's file, or nil.
// readings are the probes' answers about the incident.
func (a *Archive) Report(ctx context.Context, req ReportRequest, f *config.File, readings Readings) (string, error) {
	format, err := diagnose.ParseFormat(string(req.Format))
	if err != nil {
		return "", err
	}
	endpoints, err := a.Endpoints()
	if err != nil {
		return "", err
	}
	var known ExportRequest
	if f != nil && len(f.Endpoints) > 0 {
		endpoints = f.Endpoints
		for _, d := range endpoints {
			secrets, _ := a.endpointSecrets(d, false) // one that is not set here is not known here
			for _, s := range secrets {
				known.Secrets = append(known.Secrets, s.Value)
			}
		}
	}
	scrubber, err := a.scrubber(known)
	if err != nil {
		return "", err
	}
	w := reporter{archive: a, scrubber: scrubber}
	if w.catalog, err = a.Catalog(); err != nil {
		return "", err
	}
	history, err := a.tunnelHistory()
	if err != nil {
		return "", err
	}
	w.tunnel = diagnose.Periods(history)
	var document diagnose.Document
	if req.ID == 0 {
		document, err = w.runbook(ctx, endpoints, req.Endpoint)
	} else {
		document, err = w.incident(ctx, req.ID, readings)
	}
	if err != nil {
		return "", err
	}
	return document.Write(format, scrubber.Text)
}

type reporter struct {
	archive  *Archive
	catalog  *provider.Catalog
	scrubber *scrub.Scrubber
	tunnel   []diagnose.Period
}

func (w reporter) incident(ctx context.Context, id int64, readings Readings) (diagnose.Document, error) {
	e, err := w.archive.evidence(ctx, id, readings)
	if err != nil {
		return diagnose.Document{}, err
	}
	// Records are cleaned before they are quoted: an excerpt could end inside a secret.
	// The incident's own comes last, so that its credentials are known while the text is cleaned.
	for i, other := range e.Others {
		e.Others[i] = w.scrubber.Record(other)
	}
	label := e.Record.Secret
	e.Record = w.scrubber.Record(e.Record)
	e.Record.Secret = label
	p, _ := w.catalog.Get(e.Record.Provider) // nil for an unknown sender
	return diagnose.Incident(e, p, w.tunnel, time.Now()), nil
}

func (w reporter) runbook(ctx context.Context, endpoints []config.Endpoint, only string) (diagnose.Document, error) {
	saved, err := w.archive.SavedSecrets()
	if err != nil {
		return diagnose.Document{}, err
	}
	var integrations []diagnose.Integration
	for _, d := range endpoints {
		if only != "" && d.Name != only {
			continue
		}
		in := diagnose.Integration{Endpoint: d.Name, Target: d.Forward, Queued: d.Mode == config.Queue, SecretNames: d.SecretVariables()}
		for _, entry := range saved {
			if entry.Owner == d.Name {
				in.SecretNames = append(in.SecretNames, entry.Label+" (saved in Hookdrill)")
			}
		}
		for _, p := range w.tunnel {
			if p.Up {
				in.PublicURL = p.URL + cmp.Or(d.Path, "/")
			}
		}
		events, err := w.eventsByProvider(ctx, d)
		if err != nil {
			return diagnose.Document{}, err
		}
		if _, silent := events[""]; silent && only == "" && len(integrations) > 0 && d.Name == config.DefaultEndpoint && d.Forward == "" {
			continue // the endpoint that stands in until one is set up
		}
		for _, name := range slices.Sorted(maps.Keys(events)) {
			in.Provider, _ = w.catalog.Get(name) // nil for an unknown sender
			in.Events, in.Reconciles = events[name], slices.Contains(providerapi.Listable(), name)
			integrations = append(integrations, in)
		}
	}
	if len(integrations) == 0 {
		return diagnose.Document{}, errNoEndpoint(only)
	}
	return diagnose.Runbook(integrations, time.Now()), nil
}

// eventsByProvider counts an endpoint's accepted events by type. It has at least one provider, perhaps "".
func (w reporter) eventsByProvider(ctx context.Context, d config.Endpoint) (map[string]map[string]int, error) {
	events := map[string]map[string]int{}
	if p, err := w.catalog.Get(d.Provider); err == nil {
		events[p.Name()] = map[string]int{}
	} else if d.Provider != "" {
		return nil, fmt.Errorf("endpoint %q: %w", d.Name, err)
	}
	for s, err := range w.archive.Find(ctx, "endpoint:"+query.Quote(d.Name), Page{Limit: runbookCaptures, Newest: true}) {
		if err != nil {
			return nil, err
		}
		if d.Provider == "" && s.Provider != "" && !s.Refused && events[s.Provider] == nil {
			events[s.Provider] = map[string]int{}
		}
		if types := events[s.Provider]; types != nil && !s.Refused {
			types[s.EventType]++
		}
	}
	if len(events) == 0 {
		events[""] = nil
	}
	return events, nil
}
