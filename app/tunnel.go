package app

import (
	"context"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
)

// tunnelForm chooses a kind of tunnel and shows that kind's settings.
type tunnelForm struct {
	*ui
	view  fyne.CanvasObject
	names []string
	kind  *w.Choice

	token, reserved, program, server, remote, keyFile, pinggy *w.Entry
	public, hops, proxies, listen                             *w.Entry
}

// newTunnelForm starts with the last settings used. It offers no tunnel too,
// under the label none, unless that is "".
func (u *ui) newTunnelForm(none string) *tunnelForm {
	last := u.status.Settings.Tunnel
	f := &tunnelForm{
		ui: u, kind: w.NewChoice(w.Chip),
		token:    w.NewSecretEntry(u.T("Empty: the saved one, NGROK_AUTHTOKEN or ngrok's own config")),
		reserved: w.NewEntry("", "https://example.ngrok-free.app"), program: w.NewEntry(last.Program, "cloudflared"),
		server: w.NewEntry(last.Server, "localhost.run"), remote: w.NewEntry(last.Remote, "80"), keyFile: w.NewEntry(last.KeyFile, "~/.ssh/id_ed25519"),
		pinggy: w.NewSecretEntry(""), public: w.NewEntry("", "https://hooks.example.com"), hops: w.NewEntry(unlessZero(last.Hops), ""),
		proxies: w.NewEntry(strings.Join(last.Proxies, " "), "10.0.0.0/8"), listen: w.NewEntry(last.Listen, u.T("Empty: the local address")),
	}
	if last.Name() == kinds.Ngrok {
		f.reserved.SetText(last.URL)
	} else {
		f.public.SetText(last.URL)
	}
	trust := func() fyne.CanvasObject {
		return w.Fields(w.Field(u.T("Trusted hops"), f.hops), w.Field(u.T("Trusted proxies"), f.proxies))
	}
	var panels []func() []fyne.CanvasObject
	add := func(name, label string, panel func() []fyne.CanvasObject) {
		f.kind.Add(w.Chip, "", label)
		f.names, panels = append(f.names, name), append(panels, panel)
	}
	if none != "" {
		add("", none, func() []fyne.CanvasObject {
			return views(w.Help(u.T("Nothing is public. Samples, replays and drills all work, and you can go public at any time.")))
		})
	}
	add(kinds.Ngrok, "ngrok", func() []fyne.CanvasObject {
		return views(w.Field(u.T("Authtoken"), f.token, u.T("It is under Your Authtoken at dashboard.ngrok.com.")), w.Field(u.T("Reserved URL, if you have one"), f.reserved))
	})
	add(kinds.Cloudflare, "Cloudflare", func() []fyne.CanvasObject {
		return views(w.Field(u.T("Program"), f.program, u.T("A quick tunnel needs cloudflared installed, and no account. Its URL changes with each run.")))
	})
	add(kinds.SSH, "SSH", func() []fyne.CanvasObject {
		return views(w.Field(u.T("Server"), f.server, u.T("localhost.run, pinggy, or user@host:port for sish or your own server.")),
			disclosure(u.T("More options"), last.Name() == kinds.SSH && last.URL+last.KeyFile+last.Remote != "",
				w.Fields(w.Field(u.T("Private key"), f.keyFile), w.Field(u.T("Pinggy token"), f.pinggy)),
				w.Fields(w.Field(u.T("Public URL"), f.public), w.Field(u.T("Port at the server"), f.remote)), trust()))
	})
	add(kinds.Proxy, u.T("Own proxy"), func() []fyne.CanvasObject {
		return views(w.Fields(w.Field(u.T("Public URL"), f.public), w.Field(u.T("Address that it forwards to"), f.listen)), trust(),
			w.Help(u.T("The caller's address is read from X-Forwarded-For only as far as you trust it here.")))
	})
	panel := w.Column(10)
	f.kind.OnChosen = func(i int) { w.Replace(panel, panels[i]()...) }
	f.kind.Choose(slices.Index(f.names, last.Name()))
	f.view = w.Column(8, f.kind.Row, panel)
	return f
}

// read returns a spec with no Kind if the user chose to stay local.
func (f *tunnelForm) read() (kinds.Spec, error) {
	var r reader
	spec := kinds.Spec{Kind: f.names[f.kind.Index()]}
	switch spec.Kind {
	case kinds.Ngrok:
		spec.Token, spec.URL = f.token.Value(), f.reserved.Value()
	case kinds.Cloudflare:
		spec.Program = f.program.Value()
	case kinds.SSH:
		spec.Server, spec.Remote, spec.KeyFile, spec.PinggyToken = f.server.Value(), f.remote.Value(), absolute(f.keyFile.Value()), f.pinggy.Value()
	case kinds.Proxy:
		spec.Listen = f.listen.Value()
	}
	if spec.Kind == kinds.SSH || spec.Kind == kinds.Proxy {
		spec.URL, spec.Hops, spec.Proxies = f.public.Value(), r.integer(f.shell, f.hops, f.T("Trusted hops")), list(f.proxies.Text)
	}
	return spec, r.err
}

func (u *ui) openTunnel(spec kinds.Spec) {
	runJob(u.shell, u.T("Connecting"), func(ctx context.Context, _ *job) (tunnel.Status, error) {
		return u.guest.openTunnel(ctx, spec)
	}, func(tunnel.Status) {})
}

func (u *ui) toggleTunnel() {
	if u.public() {
		u.do(u.guest.closeTunnel, nil)
	} else {
		u.tunnelDialog()
	}
}

func (u *ui) tunnelDialog() {
	form := u.newTunnelForm("")
	var d *dialog
	d = u.open(medium, u.T("Go public"), primary(u.T("Connect"), func() {
		spec, err := form.read()
		if err != nil {
			d.fail(err)
			return
		}
		d.submit(void(u.guest.openTunnel, spec), func() {
			u.tell(good(u.T("Public. Paste the URL into your provider's dashboard.")), "", u.copyButton(u.address))
		})
		d.say(waiting(u.T("Connecting")))
	}), w.Help(u.T("Anyone who knows the URL can send requests to it until you go local or close the window.")), form.view)
	d.extras.Add(link(u.T("Forget the saved token"), func() {
		u.do(given(u.session.ForgetToken, form.names[form.kind.Index()]), func() { d.say(good(u.T("No token is saved now."))) })
	}))
}

func (u *ui) tunnelCard() []fyne.CanvasObject {
	t := u.status.Tunnel
	card := views(titled(u.T("Tunnel"), w.Badge(u.reachability())))
	if addr := u.status.NetworkAddr; t.State == tunnel.Off && addr != "" {
		card = append(card, w.Help(u.F("There is no tunnel, but other machines on your network can send requests to %s.", addr)))
	} else if t.State == tunnel.Off {
		card = append(card, w.Help(u.T("Only this machine can send requests. Go public to get a URL for a provider.")))
	} else {
		card = append(card, w.Facts(w.Fact{Name: u.T("Kind"), Value: t.Kind}, w.Fact{Name: u.T("URL"), Value: t.URL, Mono: true},
			w.Fact{Name: u.T("Former URL"), Value: t.FormerURL, Mono: true}, w.Fact{Name: u.T("Since"), Value: clock(t.Since)}))
	}
	if t.Message != "" {
		status := u.reachability()
		status.Text = u.sentence(t.Message)
		card = append(card, w.Finding(status, ""))
	}
	actions := w.Row(6, button(u.T("Go public…"), u.tunnelDialog), button(u.T("Doctor…"), u.doctorDialog))
	if u.public() {
		actions = w.Row(6, button(u.T("Go local"), u.toggleTunnel), button(u.T("Change…"), u.tunnelDialog), button(u.T("Doctor…"), u.doctorDialog))
	}
	return views(w.Card(append(card, actions)...))
}
