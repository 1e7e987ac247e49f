package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// maxEditable is the largest body that is edited as text. The editor lays all of it out on each key.
const maxEditable = 256 << 10

// deliveryForm says where and how a replay or a sample is sent.
type deliveryForm struct {
	*ui
	basics, options                             fyne.CanvasObject
	to, secret, times, concurrency, faults, why *w.Entry
	timeout, host, caFile, signURL              *w.Entry
	pace                                        *w.Select
	sign, asProvider, insecure                  *w.Button
}

func (u *ui) newDeliveryForm(to, emptyMeans string) *deliveryForm {
	f := &deliveryForm{
		ui: u, to: w.NewEntry(to, emptyMeans), secret: w.NewSecretEntry(u.T("Empty: the endpoint's own")),
		times: w.NewEntry("", "1"), concurrency: w.NewEntry("", "1"), faults: w.NewEntry("", "drop-response duplicate=3"), why: w.NewEntry("", ""),
		timeout: w.NewEntry("", "30s"), host: w.NewEntry("", u.T("The target's")), caFile: w.NewEntry("", ""), signURL: w.NewEntry("", u.T("The target's")),
		pace: w.NewSelect(w.Plain, []w.Option{
			{Value: "0", Label: u.T("No waiting")}, {Value: "1", Label: u.T("As recorded")},
			{Value: "10", Label: u.F("%d times as fast", 10)}, {Value: "100", Label: u.F("%d times as fast", 100)},
		}, ""),
		sign:       w.NewSwitch(u.T("Sign afresh"), true, nil),
		asProvider: w.NewSwitch(u.T("As the provider would: its timeout and retries"), false, nil),
		insecure:   w.NewSwitch(u.T("Accept any certificate"), false, nil),
	}
	f.basics = w.Fields(w.Field(u.T("Send to"), f.to), w.Field(u.T("Secret to sign with"), f.secret))
	f.options = w.Column(12,
		w.Fields(w.Field(u.T("Times"), f.times), w.Field(u.T("At once"), f.concurrency), w.Field(u.T("Pace"), f.pace.Button)),
		w.Fields(w.Field(u.T("Faults"), f.faults), w.Field(u.T("Why, for the record"), f.why)),
		w.Row(16, f.sign, f.asProvider),
		disclosure(u.T("Connection settings"), false,
			w.Fields(w.Field(u.T("Timeout"), f.timeout), w.Field(u.T("Host header"), f.host)),
			w.Fields(w.Field(u.T("URL to sign for"), f.signURL), w.Field(u.T("CA file"), f.caFile)), f.insecure))
	return f
}

// targetOf returns where an endpoint forwards, or "" if it does not or is not in force.
func (u *ui) targetOf(endpoint string) string {
	if e := u.endpoint(endpoint); e.Name == endpoint {
		return e.Forward
	}
	return ""
}

// replayForm starts at the capture's endpoint if that has a target, or else at the last URL used.
func (u *ui) replayForm(endpoint string) *deliveryForm {
	if target := u.targetOf(endpoint); target != "" {
		return u.newDeliveryForm("", target)
	}
	return u.newDeliveryForm(cmp.Or(u.memory.ReplayTo, u.endpoint("").Forward), exampleTarget)
}

func (f *deliveryForm) read() (engine.Destination, engine.Sending, error) {
	var r reader
	speed, _ := strconv.ParseFloat(f.pace.Value(), 64) // the options are all numbers
	d := engine.Destination{
		To: f.to.Value(), Host: f.host.Value(), CAFile: absolute(f.caFile.Value()), Insecure: f.insecure.On(), SignURL: f.signURL.Value(),
		Timeout: r.duration(f.shell, f.timeout, f.T("Timeout")), Sign: f.sign.On(),
	}
	if d.Sign {
		d.Secret = f.secret.Text
	}
	s := engine.Sending{
		Times: r.integer(f.shell, f.times, f.T("Times")), Concurrency: r.integer(f.shell, f.concurrency, f.T("At once")),
		Speed: speed, AsProvider: f.asProvider.On(), Faults: strings.Fields(f.faults.Text), Why: f.why.Value(),
	}
	return d, s, r.err
}

func (u *ui) replay(d *dialog, request engine.ReplayRequest) {
	if to, err := url.Parse(request.To); err == nil && to.Host != "" && to.User == nil && to.RawQuery == "" {
		u.memory.ReplayTo = request.To
	}
	// Several rows can be selected in one stroke, with a forgery among them unseen.
	request.Bulk = len(request.IDs) > 1
	u.send(d, u.T("Replaying"), false, func(ctx context.Context, progress func(engine.Replayed)) (engine.ReplaySummary, error) {
		return u.session.Replay(ctx, request, progress)
	})
}

// replayNow sends the selection to its endpoint's target, signed afresh. It
// asks first if there is no target, or if signing would vouch for a refused request.
func (p *capturesPage) replayNow(r *capture.Record) {
	if p.targetOf(r.Endpoint) == "" || len(p.list.selection) == 1 && suspect(r) {
		p.replayDialog(r)
		return
	}
	p.replay(nil, engine.ReplayRequest{Selection: p.selection(), Sign: true})
}

func suspect(r *capture.Record) bool { return r.Refused || r.Verdict == capture.Invalid }

func (u *ui) forgeryWarning(r *capture.Record) fyne.CanvasObject {
	warning := w.Notice(warn(u.T("This capture was not accepted. Signed afresh, it will look genuine to your app.")), "")
	w.Show(warning, suspect(r))
	return warning
}

// replayWith opens a dialog whose request is completed by the form.
func (u *ui) replayWith(title string, width float32, form *deliveryForm, request func() engine.ReplayRequest, body ...fyne.CanvasObject) *dialog {
	var d *dialog
	d = u.open(width, title, primary(u.T("Replay"), func() {
		r, err := request(), error(nil)
		if r.Destination, r.Sending, err = form.read(); err != nil {
			d.fail(err)
		} else {
			u.replay(d, r)
		}
	}), body...)
	return d
}

func (p *capturesPage) replayDialog(r *capture.Record) {
	which, form := p.newScope(scopeSelected), p.replayForm(r.Endpoint)
	p.replayWith(p.T("Replay"), medium, form, func() engine.ReplayRequest { return engine.ReplayRequest{Selection: which.selection()} },
		p.forgeryWarning(r), w.Field(p.T("Which"), which.Button), form.basics, form.options).focus(form.to)
}

func (u *ui) replayFileDialog() {
	file, only, form := u.newPathField("", "incident.hookdrill", true), w.NewEntry("", u.T("Empty: all of them")), u.replayForm("")
	u.replayWith(u.T("Replay a file"), medium, form, func() engine.ReplayRequest {
		return engine.ReplayRequest{File: file.path(), Query: only.Value()}
	}, w.Field(u.T("File"), file.view, u.T("Its captures are sent without being imported.")),
		w.Field(u.T("Only those that match"), only), form.basics, form.options).focus(file.Entry)
}

// editDialog replays a capture with changes.
func (p *capturesPage) editDialog(r *capture.Record) {
	original := r.Request.Body
	editable := len(original) <= maxEditable && len(payload.Codings(r.Request.Headers)) == 0 && payload.FormatOf(original) != payload.Hex
	body, left := w.NewEditor("", "", 15), fyne.CanvasObject(w.Help(p.T("This body is too large, compressed or binary, so it is not edited as text. Set its fields, or take a new body from a file.")))
	if editable {
		body = w.NewEditor(string(original), "", 15)
		indent := link(p.T("Indent"), func() {
			var indented bytes.Buffer
			if json.Indent(&indented, []byte(body.Text()), "", "  ") == nil {
				body.SetText(indented.String())
			}
		})
		w.Show(indent, payload.FormatOf(original) == payload.JSON)
		left = w.Column(3, body, w.Row(0, w.Grow(w.Help(p.T("Only what you change is changed. The capture itself stays as it is."))), indent))
	}
	shown := body.Text()
	set, headers, file := w.NewEditor("", exampleSet, 4), w.NewEditor("", "X-Debug: 1", 4), p.newPathField("", "", true)
	form := p.replayForm(r.Endpoint)
	var d *dialog
	d = p.open(wide, p.F("Edit and replay %s", number(r.ID)), primary(p.T("Replay"), func() {
		request, err := engine.ReplayRequest{IDs: []int64{r.ID}}, error(nil)
		request.Edit = engine.Edit{ReplaceBody: body.Text() != shown, Set: lines(set.Text()), Headers: lines(headers.Text())}
		if request.ReplaceBody {
			request.Body = []byte(body.Text())
		}
		if request.Destination, request.Sending, err = form.read(); err != nil {
			d.fail(err)
		} else if path := file.path(); path == "" {
			p.replay(d, request)
		} else {
			attempt(d, func(context.Context) ([]byte, error) { return readBody(path) }, func(content []byte) {
				request.ReplaceBody, request.Body = true, content
				p.replay(d, request)
			})
		}
	}), p.forgeryWarning(r),
		w.Columns(14, w.Grow(w.Field(p.T("Body"), left)), w.Sized(320, 0, w.Column(10,
			w.Field(p.T("Set fields, one on a line"), set),
			w.Field(p.T("Set headers; Name: alone removes one"), headers),
			w.Field(p.T("New body from a file"), file.view)))),
		form.basics, disclosure(p.T("More options"), false, form.options)).focus(set)
}

// readBody reads just enough of a file for the engine to accept it or to call it too large.
func readBody(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, capture.MaxBody+1))
}
