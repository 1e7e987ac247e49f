package app

import (
	"cmp"
	"context"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// sendSample sends an event, from a dialog or with nil from none, and selects it when it has arrived.
func (u *ui) sendSample(d *dialog, request engine.SendRequest) {
	u.captures.selectAfter = u.status.Stored.LastID
	u.goTo(pageCaptures)
	u.send(d, u.T("Sending"), request.To == "", func(ctx context.Context, progress func(engine.Replayed)) (engine.ReplaySummary, error) {
		return u.session.Send(ctx, request, progress)
	})
}

// sendDialog sends a sample event to an endpoint, "" for the first, or to any URL.
func (u *ui) sendDialog(endpoint string) {
	first := u.endpoint(endpoint)
	from, event := u.newSampleFields(first.Provider)
	through := w.NewSelect(w.Plain, u.endpointOptions(), first.Name)
	through.OnChanged = func(name string) { from.set(cmp.Or(u.endpoint(name).Provider, from.name)) }
	set, form := w.NewEditor("", exampleSet, 2), u.newDeliveryForm("", u.T("Empty: through the endpoint"))
	var d *dialog
	d = u.open(medium+40, u.T("Send a sample event"), primary(u.T("Send"), func() {
		request, err := engine.SendRequest{Provider: from.name, Event: event.Value(), Endpoint: through.Value(), Set: lines(set.Text())}, error(nil)
		if request.Destination, request.Sending, err = form.read(); err != nil {
			d.fail(err)
		} else {
			u.sendSample(d, request)
		}
	}), w.Columns(12, w.Sized(170, 0, w.Field(u.T("Provider"), from.button)), w.Grow(w.Field(u.T("Event"), event.Button)), w.Field(u.T("Endpoint"), w.Sized(110, 0, through.Button))),
		form.basics, w.Field(u.T("Set fields, one on a line"), set), disclosure(u.T("More options"), false, form.options))
	form.sign.Hide()
}
