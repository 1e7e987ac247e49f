package app

import (
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/starter"
)

// starterDialog writes a first hookdrill.toml from a few answers, checks it and opens it.
func (u *ui) starterDialog() {
	e := u.endpoint("")
	file := u.newPathField(absolute(config.DefaultName), config.DefaultName, false)
	sender, event := u.newSampleFields(e.Provider)
	target, secretEnv := w.NewEntry(e.Forward, exampleTarget), w.NewEntry(e.SecretEnv, "STRIPE_WEBHOOK_SECRET")
	handler, worker := w.NewEntry("", "php artisan serve --port 8000"), w.NewEntry("", "php artisan queue:work")
	place := w.NewEntry("", "database/database.sqlite")
	database := w.NewSelect(w.Plain, w.Options("SQLite", "PostgreSQL", "MySQL"), "")
	database.OnChanged = func(kind string) {
		if place.SetPlaceHolder("DATABASE_URL"); kind == "SQLite" {
			place.SetPlaceHolder("database/database.sqlite")
		}
	}
	effects := w.NewEntry("", "select count(*) from shipments where payment_id = :object_id")
	stored := w.NewEntry("", "select count(*) from webhook_events where event_id = :event_id")
	var d *dialog
	d = u.open(wide-120, u.T("Write a hookdrill.toml"), primary(u.T("Write and check"), func() {
		form := starter.Form{
			Provider: sender.name, Event: event.Value(), Forward: target.Value(), SecretEnv: secretEnv.Value(),
			Handler: handler.Value(), Worker: worker.Value(), EffectsQuery: effects.Value(), StoredQuery: stored.Value(),
		}
		if e.Provider == form.Provider || e.Provider == "" && len(e.Secrets) > 0 { // its saved secrets and its queue go by its name
			form.Name, form.Path = e.Name, e.Path
		}
		switch database.Value() {
		case "SQLite":
			form.SQLite = place.Value()
		case "PostgreSQL":
			form.PostgresEnv = place.Value()
		default:
			form.MySQLEnv = place.Value()
		}
		request := engine.InitRequest{File: file.path(), Overwrite: true, Form: form}
		u.unlessTaken(request.File, func() {
			attempt(d, bind(u.session.Init, request), func(result engine.InitResult) {
				d.close()
				u.openFile(result.File, func() { u.showChecks(result.Checks) })
			})
		})
	}), w.Field(u.T("File, in your project's folder"), file.view),
		w.Fields(w.Field(u.T("Provider"), sender.button), w.Field(u.T("Event"), event.Button)),
		w.Fields(w.Field(u.T("Target"), target), w.Field(u.T("Environment variable that holds the secret"), secretEnv)),
		w.Fields(w.Field(u.T("Command that runs the handler"), handler), w.Field(u.T("Command that runs the worker, if any"), worker)),
		w.Columns(12, w.Sized(150, 0, w.Field(u.T("Your app's database"), database.Button)), w.Grow(w.Field(u.T("Its file, or the variable that holds its URL"), place))),
		w.Field(u.T("Query that counts an event's effects"), effects),
		w.Field(u.T("Query that finds the stored event, if any"), stored)).focus(file.Entry)
}

func (u *ui) showChecks(checks []drill.Check) {
	body := views(w.Notice(warn(u.T("Some things need mending before drills can run.")), ""))
	if drill.Ready(checks) {
		body = views(w.Notice(good(u.T("Drills can run.")), ""))
	}
	for _, check := range checks {
		status := bad(u.Phrase(check.Name))
		if check.OK {
			status = good(status.Text)
		}
		body = append(body, w.Finding(status, u.sentence(check.Text)))
	}
	u.open(medium, u.T("The set-up"), nil, body...)
}
