package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/query"
)

func (u *ui) secretDialog(e config.Endpoint) {
	value, label := w.NewSecretEntry(""), w.NewEntry("", u.T("Optional"))
	var d *dialog
	d = u.open(medium, u.F("Add a secret to %s", e.Name), primary(u.T("Save"), func() {
		request := engine.SecretRequest{Endpoint: e.Name, Label: label.Value(), Value: value.Text}
		attempt(d, bind(u.session.SaveSecret, request), func(saved engine.SavedSecret) {
			d.close()
			kept, rechecked := u.T("Saved in a file that only you can read"), ""
			if saved.InKeyring {
				kept = u.T("Saved in the system's keyring")
			}
			if saved.Checked > 0 {
				rechecked = u.F("Earlier captures that are now valid: %d of %d", saved.NowValid, saved.Checked)
			}
			u.tell(good(kept), rechecked)
		})
	}), w.Field(u.T("Secret"), value, u.secretHelp(e.Provider)),
		w.Field(u.T("Label"), label, u.T("Several secrets work at once, as during a rotation. A verdict names the one that matched."))).focus(value)
}

// saveEndpoint saves an endpoint and, if it has a value, a secret for it. It reports whether the endpoint was saved.
func (u *ui) saveEndpoint(ctx context.Context, e config.Endpoint, secret engine.SecretRequest) (bool, error) {
	if err := u.session.SaveEndpoint(ctx, e); err != nil || secret.Value == "" {
		return err == nil, err
	}
	_, err := u.session.SaveSecret(ctx, secret)
	return true, err
}

// endpointDialog edits an endpoint, or adds one if it has no name.
func (u *ui) endpointDialog(e config.Endpoint) {
	name, path := w.NewEntry(e.Name, "payments"), w.NewEntry(e.Path, "/payments")
	sender, target := u.newProviderField(e.Provider, u.T("Recognised from each request")), w.NewEntry(e.Forward, exampleTarget)
	mode := w.NewSelect(w.Plain, []w.Option{{Value: config.Relay, Label: u.modeLabel(config.Relay)}, {Value: config.Queue, Label: u.modeLabel(config.Queue)}}, e.Mode)
	secret, where, settings := w.NewSecretEntry(u.T("Optional; added to any that it has")), w.Help(""), w.Column(12)
	params := map[string]*w.Entry{}
	sender.onChanged = func() {
		where.SetText(u.secretHelp(sender.name))
		clear(params)
		var fields []fyne.CanvasObject
		if p := u.provider(sender.name); p != nil {
			about := p.Info().Settings
			for _, key := range slices.Sorted(maps.Keys(about)) {
				params[key] = w.NewEntry(e.Params[key], "")
				fields = append(fields, w.Field(key, params[key], u.sentence(about[key])))
			}
		}
		w.Replace(settings, fields...)
		w.Show(settings, len(fields) > 0)
	}
	sender.onChanged()
	secretEnv, host := w.NewEntry(strings.Join(e.SecretVariables(), " "), "STRIPE_WEBHOOK_SECRET"), w.NewEntry(e.Host, u.T("The target's; keep sends the provider's"))
	timeout, attempts := w.NewEntry(unlessZero(e.Timeout.Duration), "30s"), w.NewEntry(unlessZero(e.MaxAttempts), "")
	caFile, signURL, apiURL := w.NewEntry(e.CAFile, ""), w.NewEntry(e.SignURL, ""), w.NewEntry(e.APIURL, "")
	insecure, once := w.NewSwitch(u.T("Accept any certificate"), e.Insecure, nil), w.NewSwitch(u.T("Deliver each event id once"), e.Once, nil)

	title, adding := u.F("Endpoint %s", e.Name), e.Name == ""
	identity := w.Fields(w.Field(u.T("Path"), path), w.Field(u.T("Provider"), sender.button))
	if adding {
		title = u.T("Add an endpoint")
		identity.Objects = slices.Insert(identity.Objects, 0, fyne.CanvasObject(w.Grow(w.Field(u.T("Name"), name))))
	}
	var d *dialog
	d = u.open(medium+60, title, primary(u.T("Save"), func() {
		var r reader
		saved := e
		saved.Name, saved.Provider, saved.Forward, saved.Mode = cmp.Or(name.Value(), sender.name), sender.name, target.Value(), mode.Value()
		if saved.Path = path.Value(); saved.Path == "" && adding {
			saved.Path = "/" + saved.Name
		}
		saved.Path = cmp.Or(saved.Path, "/")
		saved.Host, saved.CAFile, saved.SignURL, saved.APIURL = host.Value(), absolute(caFile.Value()), signURL.Value(), apiURL.Value()
		saved.Insecure, saved.Once, saved.SecretEnv, saved.OtherSecretEnv, saved.Params = insecure.On(), once.On(), "", nil, map[string]string{}
		saved.Timeout.Duration, saved.MaxAttempts = r.duration(u.shell, timeout, u.T("Timeout")), r.integer(u.shell, attempts, u.T("Attempts before a dead letter"))
		if variables := list(secretEnv.Text); len(variables) > 0 {
			saved.SecretEnv, saved.OtherSecretEnv = variables[0], variables[1:]
		}
		for key, field := range params {
			if field.Value() != "" {
				saved.Params[key] = field.Value()
			}
		}
		if adding && (saved.Name == "" || u.endpoint(saved.Name).Name == saved.Name) {
			r.err = errors.New(u.T("Give the endpoint a name that no other has."))
		}
		if r.err != nil {
			d.fail(r.err)
			return
		}
		key := engine.SecretRequest{Endpoint: saved.Name, Value: secret.Text}
		attempt(d, func(ctx context.Context) (bool, error) { return u.saveEndpoint(ctx, saved, key) }, func(bool) { d.close() })
	}), identity, w.Fields(w.Field(u.T("Target"), target), w.Field(u.T("Mode"), mode.Button)), w.Column(3, w.Field(u.T("Secret"), secret), where), settings,
		disclosure(u.T("More options"), false,
			w.Fields(w.Field(u.T("Secrets from environment variables"), secretEnv), w.Field(u.T("Host header"), host)),
			w.Fields(w.Field(u.T("Timeout"), timeout), w.Field(u.T("Attempts before a dead letter"), attempts), w.Field(u.T("CA file"), caFile)),
			w.Fields(w.Field(u.T("URL to sign for"), signURL), w.Field(u.T("Provider's API URL"), apiURL)), w.Row(16, once, insecure)))
	if adding {
		d.focus(name)
		return
	}
	d.focus(target).extras.Add(link(u.T("Remove…"), func() { u.removeEndpoint(d, e.Name) }))
}

func (u *ui) removeEndpoint(d *dialog, name string) {
	attempt(d, bind(u.archive.Count, engine.Selection{Query: "is:waiting endpoint:" + query.Quote(name)}), func(waiting int) {
		consequence := u.F("%s and its saved secrets are removed. Its captures stay.", name)
		if waiting > 0 {
			consequence += "\n" + u.N(waiting, "%d capture in its queue will not be delivered.", "%d captures in its queue will not be delivered.")
		}
		u.ask(u.T("Remove the endpoint?"), consequence, u.T("Remove"), func() { d.submit(given(u.session.RemoveEndpoint, name), nil) })
	})
}
