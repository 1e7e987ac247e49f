package app

import (
	"os"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// frame is what is always in view: the tabs, the address and the status bar.
type frame struct {
	*ui
	view fyne.CanvasObject
	tabs *w.Choice

	reach, publish                     *w.Button
	url                                *w.Text
	target, faults, backlog, processes *w.Button
	clear, alerts                      *w.Button
	stored                             *w.Text
}

func newFrame(u *ui) *frame {
	f := &frame{ui: u, tabs: w.NewChoice(w.Tab)}
	f.tabs.Add(w.Tab, theme.IconCaptures, u.T("Captures"))
	f.tabs.Add(w.Tab, theme.IconEndpoints, u.T("Endpoints"))
	f.tabs.Add(w.Tab, theme.IconFault, u.T("Faults and processes"))
	f.tabs.Add(w.Tab, theme.IconDrill, u.T("Drills"))
	f.tabs.Add(w.Tab, theme.IconOverview, u.T("Overview"))
	body := w.Grow()
	f.tabs.OnChosen = func(i int) {
		u.window.Canvas().Unfocus()
		u.memory.Page = i
		u.pages[i].refresh(true)
		w.Replace(body, u.pages[i].content())
		body.Refresh() // the theme may have changed while the page was away
	}
	to := func(page int) *w.Button { return w.NewButton(w.Quiet, "", "", func() { u.goTo(page) }) }
	f.reach, f.target, f.faults, f.processes = to(pageEndpoints), to(pageEndpoints), to(pageFaults), to(pageFaults)
	f.backlog, f.alerts = to(pageOverview), to(pageOverview)
	f.clear = link(u.T("Clear"), u.clearFaults)
	f.url = w.Line("", w.Style{Mono: true})
	f.publish = w.NewButton(w.Plain, theme.IconGlobe, "", u.toggleTunnel)
	f.stored = w.Label("", w.Style{Tone: theme.Muted})

	address := w.Outlined(w.Pad(2, 1, w.Row(4, f.reach, w.Grow(w.Sized(170, 0, f.url)), u.copyButton(u.address))))
	top := w.Columns(12, w.Sized(0, 40, f.tabs.Row), w.Grow(w.Trailing(640, w.Row(8, w.Grow(address), f.publish))))
	bottom := w.Row(4, f.target, f.backlog, f.processes, f.faults, f.clear, f.alerts, w.Grow(), u.jobView, w.Pad(6, 0, f.stored))
	toasts := w.Pad(14, 52, w.Column(0, w.Grow(), w.Row(0, w.Sized(430, 0, u.toastView), w.Grow())))
	f.view = w.Sized(960, 560, w.Column(0, w.Bar(8, 0, top), w.Rule(), w.Grow(body, toasts), w.Rule(), w.Bar(6, 1, bottom)))
	return f
}

// origin is where requests can be sent now: the tunnel if there is one, or else the local listener.
func (u *ui) origin() string {
	if t := u.status.Tunnel; t.State == tunnel.Up || t.State == tunnel.Down {
		return t.URL
	}
	return u.status.LocalURL
}

func (u *ui) endpointURL(e engine.EndpointStatus) string {
	if e.Prefix() == "" {
		return u.origin()
	}
	return u.origin() + e.Path
}

// address is the URL to give a provider: an only endpoint's own, or else the origin.
func (u *ui) address() string {
	if len(u.status.Endpoints) == 1 {
		return u.endpointURL(u.status.Endpoints[0])
	}
	return u.origin()
}

func (u *ui) public() bool {
	return u.status.Tunnel.State != tunnel.Off && u.status.Tunnel.State != tunnel.Failed
}

func (u *ui) reachability() w.Status {
	switch u.status.Tunnel.State {
	case tunnel.Up:
		return w.Status{Glyph: theme.GlyphOn, Text: u.T("Public"), Tone: theme.Good}
	case tunnel.Connecting:
		return waiting(u.T("Connecting"))
	case tunnel.Down:
		return warn(u.T("Tunnel down"))
	case tunnel.Failed:
		return bad(u.T("Tunnel failed"))
	}
	if !u.status.Listening {
		return bad(u.T("Not listening"))
	}
	if u.status.NetworkAddr != "" {
		return w.Status{Glyph: theme.GlyphOn, Text: u.T("Open to the network"), Tone: theme.Warn}
	}
	return neutral(u.T("Local only"))
}

func (u *ui) health(endpoints ...engine.EndpointStatus) w.Status {
	status := neutral(u.T("No target"))
	for _, e := range endpoints {
		switch {
		case e.Problem != "":
			return bad(u.T("Endpoint refuses requests"))
		case e.Forward == "":
		case e.Health == engine.HealthDown:
			return bad(u.T("Target down"))
		case e.Health == engine.HealthUp:
			status = good(u.T("Target up"))
		case status.Tone != theme.Good:
			status = unknown(u.T("Target not tried"))
		}
	}
	return status
}

func (u *ui) backlogStatus() w.Status {
	b := u.status.Backlog
	status := w.Status{Text: u.F("Backlog %d", b.Waiting), Tone: theme.Muted}
	if b.Waiting > 0 || u.status.Paused {
		status = waiting(status.Text)
	}
	if u.status.Paused {
		status.Text += ", " + u.T("paused")
	}
	if b.Dead > 0 {
		status = bad(status.Text + ", " + u.N(int(b.Dead), "%d dead letter", "%d dead letters"))
	}
	return status
}

func (f *frame) refresh() {
	s := &f.status
	f.reach.SetStatus(f.reachability())
	f.url.SetText(f.address())
	if f.public() {
		f.publish.SetText(f.T("Go local"))
	} else {
		f.publish.SetText(f.T("Go public…"))
	}
	f.target.SetStatus(f.health(s.Endpoints...))
	f.backlog.SetStatus(f.backlogStatus())

	switch len(s.Faults) {
	case 0:
		f.faults.SetStatus(w.Status{Text: f.T("No faults"), Tone: theme.Muted})
	case 1:
		f.faults.SetStatus(warn(f.F("Armed: %s", capture.Shorten(s.Faults[0].Spec, 32))))
	default:
		f.faults.SetStatus(warn(f.N(len(s.Faults), "%d fault armed", "%d faults armed")))
	}
	w.Show(f.clear, len(s.Faults) > 0)

	running := 0
	for _, p := range s.Processes {
		if p.State == process.Running {
			running++
		}
	}
	f.processes.SetText(f.F("Processes %d/%d", running, len(s.Processes)))
	w.Show(f.processes, len(s.Processes) > 0)
	f.alerts.SetStatus(warn(f.N(len(s.Alerts), "%d alert", "%d alerts")))
	w.Show(f.alerts, len(s.Alerts) > 0)
	host := ""
	if s.Listening && s.PID != os.Getpid() {
		host = f.T("Joined to hookdrill listen")
	}
	f.stored.SetText(joined(host, f.N(int(s.Stored.Count), "%d capture", "%d captures")))
}
