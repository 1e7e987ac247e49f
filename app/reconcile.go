package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/providerapi"
)

// reconcileDialog lists what a provider has for a period beside what was captured.
func (u *ui) reconcileDialog() {
	var senders []w.Option
	for _, name := range providerapi.Listable() {
		senders = append(senders, w.Option{Value: name, Label: u.title(name)})
	}
	sender := w.NewSelect(w.Plain, senders, u.endpoint("").Provider)
	endpoint := w.NewSelect(w.Plain, append([]w.Option{{Label: u.T("The one that fits")}}, u.endpointOptions()...), "")
	key, hook := w.NewSecretEntry(u.T("Used once and not saved")), w.NewEntry("", "OWNER/REPO")
	since, until, types, api := w.NewEntry("", "3d"), w.NewEntry("", u.T("now")), w.NewEntry("", "payment.*"), w.NewEntry("", "")
	hookField := w.Grow(w.Field(u.T("Repository or organisation"), hook))
	sender.OnChanged = func(name string) { w.Show(hookField, name == "github") }
	sender.OnChanged(sender.Value())
	var d *dialog
	d = u.open(medium+60, u.T("Reconcile"), primary(u.T("List events"), func() {
		u.reconcile(d, engine.ReconcileRequest{
			Provider: sender.Value(), Endpoint: endpoint.Value(), Credentials: key.Value(), Hook: hook.Value(),
			Since: since.Value(), Until: until.Value(), Types: list(types.Text), APIURL: api.Value(),
		}, u.showReconciliation)
	}), w.Help(u.T("Reads the provider's own record, changing nothing there, and shows what was never captured or never took effect.")),
		w.Fields(w.Field(u.T("Provider"), sender.Button), w.Field(u.T("Endpoint"), endpoint.Button)),
		w.Columns(12, w.Grow(w.Field(u.T("API key, or SHOP_ID:SECRET_KEY"), key)), hookField),
		w.Fields(w.Field(u.T("Since"), since), w.Field(u.T("Until"), until), w.Field(u.T("Event types"), types)),
		disclosure(u.T("More options"), false, w.Field(u.T("Provider's API URL"), api))).focus(key)
}

func (u *ui) reconcile(d *dialog, request engine.ReconcileRequest, then func(engine.ReconcileRequest, engine.Reconciliation)) {
	attempt(d, func(ctx context.Context) (engine.Reconciliation, error) {
		return u.session.Reconcile(ctx, request, func(p engine.ReconcileProgress) {
			text := u.F("Events listed: %d", p.Listed)
			if p.Wait > 0 {
				text = joined(text, u.F("the API asks to wait %s", u.duration(p.Wait)))
			}
			u.post(func() { d.say(waiting(text)) })
		})
	}, func(r engine.Reconciliation) { then(request, r) })
}

// How much an event needs the user's attention.
const (
	settled = iota
	unproven
	unsent
	wrong
)

func concernOf(e *engine.ReconciledEvent) int {
	switch {
	case e.Wrong():
		return wrong
	case e.Effect == engine.EffectDone:
		return settled
	case e.Unsent:
		return unsent
	}
	return unproven
}

// showReconciliation lists the events that need attention first, and recovers the chosen ones.
func (u *ui) showReconciliation(request engine.ReconcileRequest, r engine.Reconciliation) {
	events := slices.Clone(r.Events)
	slices.SortStableFunc(events, func(a, b engine.ReconciledEvent) int { return concernOf(&b) - concernOf(&a) })
	table := w.NewTable([]w.TableColumn{
		{Title: u.T("Time"), Width: 126, Style: w.Style{Tone: theme.Muted}}, {Title: u.T("Event"), Width: 190},
		{Title: u.T("Object id"), Width: 170, Style: w.Style{Mono: true}}, {Title: u.T("Result")},
	}, func() int { return len(events) }, func(i int) []w.Status {
		e := &events[i]
		status := []func(string) w.Status{good, unknown, warn, bad}[concernOf(e)]
		return []w.Status{plain(e.At.Local().Format(time.DateTime)), plain(e.EventType), plain(e.ObjectID), status(u.Phrase(e.Words()))}
	})
	table.Multiple = true
	chosen := w.Column(0, w.Help(u.T("Select an event to read its id and its whole result.")))
	table.OnSelect = func() {
		if table.Current() < 0 {
			return
		}
		e := &events[table.Current()]
		w.Replace(chosen, w.Facts(w.Fact{Name: u.T("Event id"), Value: e.EventID, Mono: true}, w.Fact{Name: u.T("Result"), Value: u.Phrase(e.Words())}))
	}
	summary, worst := good(u.Phrase(r.Summary())), settled
	if len(events) > 0 {
		worst = concernOf(&events[0])
	}
	if worst >= unsent {
		summary = warn(summary.Text)
	} else if worst == unproven || r.Partial || r.ProbeFailure != "" {
		summary = unknown(summary.Text)
	}
	var d *dialog
	restore := func(ids []string) {
		again := request
		again.Recover, again.RecoverAll = ids, ids == nil
		u.reconcile(d, again, func(_ engine.ReconcileRequest, r engine.Reconciliation) {
			d.close()
			u.showReconciliation(request, r)
		})
	}
	d = u.open(wide, u.T("Reconcile"), primary(u.T("Recover selected"), func() {
		var ids []string
		for _, i := range table.Selection() {
			ids = append(ids, events[i].EventID)
		}
		if ids == nil {
			d.say(warn(u.T("Select the events to recover.")))
		} else {
			restore(ids)
		}
	}), w.Notice(summary, u.Phrase(strings.Join(lines(strings.Join(append(r.Notes, r.ProbeFailure), "\n")), "\n"))), w.Outlined(w.Sized(0, 250, table.View)), w.Sized(0, 56, chosen),
		w.Help(u.T("A recovered event is stored as a capture marked as rebuilt. Nothing is sent to your app until you replay it.")))
	d.cancel.SetText(u.T("Close"))
	d.extras.Add(button(u.T("Recover all missing"), func() { restore(nil) }))
	if slices.ContainsFunc(events, func(e engine.ReconciledEvent) bool { return e.Unsent }) {
		d.extras.Add(link(u.T("Show those to replay"), func() {
			u.dialogs[0].close()
			u.goTo(pageCaptures)
			u.captures.setQuery("via:reconcile is:undelivered")
		}))
	}
}
