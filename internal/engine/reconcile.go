package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/providerapi"
	"github.com/hookdrill/hookdrill/internal/query"
)

const (
	maxReconciled    = 50_000
	maxProbeFailures = 3 // in a row; then the probe is not asked again
)

// A ReconcileRequest asks what a provider has on record for a period.
type ReconcileRequest struct {
	Provider string // by default the endpoint's
	Endpoint string // by default the only one that fits

	Credentials string // of the API; for YooKassa, by default the endpoint's secret
	APIURL      string // "" is the provider's own
	Hook        string // GitHub's: OWNER/REPO or ORG, then :ID if it has several

	Since, Until string   // as in a query; by default the last three days
	Types        []string // event types, which may hold *; none means all

	File string   // a hookdrill.toml that the user named; by default the open one, if agreed to
	Env  []string // NAME=value, added for the file's probe and secret

	Recover    []string // ids of events to store as rebuilt captures
	RecoverAll bool     // every one that is missing
}

// An Arrival says what Hookdrill has of an event.
type Arrival string

// The arrivals, each counting for more than those before it.
const (
	NeverCaptured Arrival = "never-captured"
	OnlyRefused   Arrival = "refused" // every capture of it was turned away
	Recovered     Arrival = "recovered"
	Captured      Arrival = "captured"
)

// An Effect says whether an event did its work in the user's app.
type Effect string

// The effects.
const (
	EffectUnknown Effect = "unknown"
	EffectNone    Effect = "none"
	EffectDone    Effect = "done"
)

// A ReconciledEvent is one event of the provider's, with what became of it.
type ReconciledEvent struct {
	capture.Event
	At        time.Time
	Arrival   Arrival
	CaptureID int64 // 0 if it was never captured
	Effect    Effect
	Times     int64 // that it took effect, if that is known
	Unsent    bool  // it is recovered, and the app has yet to acknowledge a replay
	Notes     []string
}

// Missing reports whether there is no capture to replay and no sign that the app got it another way.
func (r *ReconciledEvent) Missing() bool {
	return (r.Arrival == NeverCaptured || r.Arrival == OnlyRefused) && r.Effect != EffectDone
}

// Wrong reports whether the event is missing, or is known not to have taken effect exactly once.
func (r *ReconciledEvent) Wrong() bool { return r.Missing() || r.Effect == EffectNone || r.Times > 1 }

// Words says what became of the event.
func (r *ReconciledEvent) Words() string {
	arrival := "never captured"
	if r.Arrival != NeverCaptured {
		arrival = fmt.Sprintf("%s as #%d", r.Arrival, r.CaptureID)
	}
	effect := "effect unknown"
	switch {
	case r.Effect == EffectNone:
		effect = "no effect"
	case r.Times == 1:
		effect = "took effect"
	case r.Times > 1:
		effect = fmt.Sprintf("took effect %d times", r.Times)
	}
	return strings.Join(append([]string{arrival, effect}, r.Notes...), "; ")
}

// A Reconciliation compares a provider's record with Hookdrill's and the app's.
type Reconciliation struct {
	Provider     string
	Since, Until time.Time
	Events       []ReconciledEvent // oldest first
	Recovered    []int64           // the captures that this run made
	Notes        []string          // what the comparison cannot tell
	Partial      bool              // the provider no longer keeps the start of the period
	ProbeFailure string            // the first, if the effects probe failed
}

// Summary gives the figures in one sentence.
func (r *Reconciliation) Summary() string {
	var missing, none, unknown int
	for i := range r.Events {
		event := &r.Events[i]
		if event.Missing() {
			missing++
		}
		switch event.Effect {
		case EffectNone:
			none++
		case EffectUnknown:
			unknown++
		}
	}
	parts := []string{fmt.Sprintf("%d missing", missing)}
	if len(r.Recovered) > 0 {
		parts = append(parts, fmt.Sprintf("%d recovered", len(r.Recovered)))
	}
	if unknown < len(r.Events) {
		parts = append(parts, fmt.Sprintf("%d without effect", none))
	}
	if unknown > 0 {
		parts = append(parts, fmt.Sprintf("%d whose effect is unknown", unknown))
	}
	const layout = "2006-01-02 15:04 MST"
	return fmt.Sprintf("%s has %s from %s to %s: %s.",
		r.Provider, capture.Count(len(r.Events), "event"), r.Since.Format(layout), r.Until.Format(layout), strings.Join(parts, ", "))
}

// ReconcileProgress says how far the comparison has got.
type ReconcileProgress struct {
	Listed int
	Wait   time.Duration // that the provider's API imposes now, or 0
}

// Reconcile lists a provider's events for a period, read-only, and says of each
// whether it was captured and whether it took effect. It stores the chosen
// ones as rebuilt captures, and sends nothing to the app.
func (e *Engine) Reconcile(ctx context.Context, req ReconcileRequest, progress func(ReconcileProgress)) (Reconciliation, error) {
	r, err := e.newReconciler(req, time.Now())
	if err != nil {
		return Reconciliation{}, err
	}
	if r.effects != nil {
		defer r.effects.Close()
	}
	r.lister.OnWait = func(wait time.Duration) { progress(ReconcileProgress{len(r.Events), wait}) }
	chosen, toRecover := map[string]bool{}, map[string]providerapi.Item{}
	for _, id := range req.Recover {
		chosen[id] = true
	}
	err = r.lister.List(ctx, r.Since, r.Until, func(item providerapi.Item) error {
		event := ReconciledEvent{Event: r.identify(&item), At: item.At, Arrival: NeverCaptured, Effect: EffectUnknown}
		if len(req.Types) > 0 && !slices.ContainsFunc(req.Types, func(glob string) bool { return query.Glob(glob, event.EventType) }) {
			return nil
		}
		if len(r.Events) == maxReconciled {
			return fmt.Errorf("the period has more than %d events; choose a shorter one, or fewer types", maxReconciled)
		}
		if err := r.compare(ctx, &event, &item); err != nil {
			return err
		}
		if (event.Arrival == NeverCaptured || event.Arrival == OnlyRefused) && chosen[event.EventID] || req.RecoverAll && event.Missing() {
			toRecover[event.EventID] = item
		}
		delete(chosen, event.EventID)
		if r.Events = append(r.Events, event); len(r.Events)%100 == 0 {
			progress(ReconcileProgress{Listed: len(r.Events)})
		}
		return nil
	})
	if err != nil {
		return Reconciliation{}, fmt.Errorf("list %s's events: %w", r.provider.Title(), err)
	}
	if i := slices.IndexFunc(req.Recover, func(id string) bool { return chosen[id] }); i >= 0 {
		return Reconciliation{}, fmt.Errorf("%s lists no event %q for this period and these types, so nothing was recovered", r.provider.Title(), req.Recover[i])
	}

	slices.Reverse(r.Events) // providers list the newest first, also within a second
	slices.SortStableFunc(r.Events, func(a, b ReconciledEvent) int { return a.At.Compare(b.At) })
	defer e.watchers.changed()
	for i := range r.Events {
		if item, ok := toRecover[r.Events[i].EventID]; ok {
			if err := r.recover(ctx, &r.Events[i], item); err != nil {
				return Reconciliation{}, fmt.Errorf("recover %s, after %s: %w", r.Events[i].EventID, capture.Count(len(r.Recovered), "other"), err)
			}
		}
	}
	return r.Reconciliation, nil
}

func (r *reconciler) identify(item *providerapi.Item) capture.Event {
	return boundedEvent(r.provider.Identify(&item.Request))
}

// compare finds the event among the captures and asks the probe about it.
func (r *reconciler) compare(ctx context.Context, event *ReconciledEvent, item *providerapi.Item) (err error) {
	if event.EventID == "" {
		return fmt.Errorf("an event of %s has no id", item.At.Format(time.RFC3339))
	}
	if err := r.findCaptures(ctx, event); err != nil {
		return err
	}
	if r.effects != nil && r.probeFailures < maxProbeFailures && (r.effectsType == "" || r.effectsType == event.EventType) {
		if item.Partial && event.ObjectID == "" {
			if *item, err = r.lister.Complete(ctx, *item); err != nil {
				return err
			}
			event.Event = r.identify(item)
		}
		r.askProbe(ctx, event)
	}
	if event.Missing() && item.Note != "" {
		event.Notes = append(event.Notes, item.Note)
	}
	if event.Missing() && time.Since(event.At) < r.retryWindow {
		event.Notes = append(event.Notes, r.provider.Title()+" may still retry it")
	}
	return ctx.Err()
}

func (r *reconciler) findCaptures(ctx context.Context, event *ReconciledEvent) error {
	order := []Arrival{NeverCaptured, OnlyRefused, Recovered, Captured}
	var note string
	for s, err := range r.engine.archive.Find(ctx, "provider:"+query.Quote(event.Provider)+" event:"+query.Quote(event.EventID), Page{}) {
		if err != nil {
			return err
		}
		arrival, trouble := Captured, s.LastError
		switch {
		case s.Via == capture.ViaReconcile:
			if arrival = Recovered; s.AttemptCount == 0 {
				trouble = "not yet replayed"
			}
		case s.Refused || s.Incomplete || s.Verdict == capture.Invalid:
			// Anyone can send a request that bears the event's id.
			arrival, trouble = OnlyRefused, cmp.Or(s.LastError, s.Reason)
		}
		if slices.Index(order, arrival) >= slices.Index(order, event.Arrival) {
			event.Arrival, event.CaptureID, event.Unsent, note = arrival, s.ID, arrival == Recovered && s.Undelivered(), trouble
			if arrival != OnlyRefused {
				event.ObjectID = cmp.Or(event.ObjectID, s.ObjectID)
			}
		}
	}
	if note != "" {
		event.Notes = []string{note}
	}
	return nil
}

func (r *reconciler) askProbe(ctx context.Context, event *ReconciledEvent) {
	times, err := r.effects.Count(ctx, probe.IDs{EventID: event.EventID, ObjectID: event.ObjectID})
	if err != nil {
		r.probeFailures++
		r.ProbeFailure = cmp.Or(r.ProbeFailure, "[drill.effects] failed: "+err.Error())
		return
	}
	r.probeFailures, event.Effect, event.Times = 0, EffectNone, times
	if times > 0 {
		event.Effect = EffectDone
	}
}

// recover stores an event as a capture of the time at which it happened.
func (r *reconciler) recover(ctx context.Context, event *ReconciledEvent, item providerapi.Item) error {
	item, err := r.lister.Complete(ctx, item)
	if err != nil {
		return err
	}
	r.engine.recovering.Lock()
	defer r.engine.recovering.Unlock()
	if err := r.findCaptures(ctx, event); err != nil || event.Arrival == Recovered || event.Arrival == Captured {
		return err // it has come meanwhile, or another run has recovered it
	}
	item.Request.Target = cmp.Or(r.endpoint.Path, "/")
	record := &capture.Record{
		Request:    item.Request,
		ReceivedAt: item.At, Method: item.Request.Method, Target: item.Request.Target, Size: int64(len(item.Request.Body)),
		Via: capture.ViaReconcile, Endpoint: r.endpoint.Name, Event: r.identify(&item), Rebuilt: true,
		Verdict: capture.Unchecked, Reason: "rebuilt from " + r.provider.Title() + "'s API, so there is no delivery to check",
		State: capture.Received,
		Marks: []capture.Mark{{At: time.Now(), Kind: capture.MarkDelivery, Text: "recovered from " + r.provider.Title() + "'s API"}},
	}
	if err := r.engine.writer.Add(record); err != nil {
		return err
	}
	event.Event, event.Arrival, event.CaptureID, event.Notes = record.Event, Recovered, record.ID, []string{"not yet replayed"}
	event.Unsent, r.Recovered = true, append(r.Recovered, record.ID)
	return nil
}
