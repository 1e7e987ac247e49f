package app

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/payload"
	"github.com/hookdrill/hookdrill/internal/scrub"
	"github.com/hookdrill/hookdrill/internal/store"
)

// The parts of a capture, in the order of their tabs.
const (
	partBody = iota
	partHeaders
	partAttempts
	partEvidence
	partFacts
)

// maxNotice keeps a notice, which does not scroll, to a few lines.
const maxNotice = 260

// effectWatch is how long after its last attempt an event's probes are asked again.
const effectWatch = time.Minute

// detail shows one capture: its verdict and evidence chain, and below them one of its parts.
type detail struct {
	*ui
	view, filled, empty fyne.CanvasObject
	title, about        *w.Text
	replay              *w.Button
	notices             *section
	chainView           *w.Drawing
	tabs                *w.Choice
	body                *bodyView
	headers             *headerView
	other               *section // the parts that are built afresh
	scroll              *container.Scroll

	id                            int64
	record                        *capture.Record
	diagnosis                     engine.Diagnosis
	reading, checking, diagnosing loader
}

func newDetail(u *ui) *detail {
	d := &detail{
		ui: u, title: w.Heading(""), about: w.Line("", w.Style{Tone: theme.Muted}), notices: newSection(6), other: newSection(10),
		tabs: w.NewChoice(w.Tab, u.T("Body"), u.T("Headers"), u.T("Attempts"), u.T("Evidence"), u.T("Details")),
		body: newBodyView(u.shell), headers: newHeaderView(u.shell),
	}
	d.chainView, d.scroll = w.Chain(d.links), w.Scroll(w.Pad(14, 12, d.other.view))
	d.tabs.Set(u.memory.Part)
	d.tabs.OnChosen = func(part int) {
		u.memory.Part = part
		d.scroll.ScrollToTop()
		d.showPart()
	}
	d.replay = w.NewButton(w.Primary, theme.IconReplay, u.T("Replay"), func() { u.captures.withCurrent(u.captures.replayNow) })
	actions := w.Row(6, d.replay,
		w.NewButton(w.Plain, theme.IconEdit, u.T("Edit…"), func() { u.captures.withCurrent(u.captures.editDialog) }),
		w.NewMenuButton(w.Plain, u.T("Actions"), func() *fyne.Menu { return fyne.NewMenu("", u.captures.actions()[1:]...) }))
	d.filled = w.Column(0,
		w.Pad(14, 8, w.Column(8, w.Column(1, w.Row(10, w.Grow(d.title), actions), d.about), d.notices.view, d.chainView)),
		w.Pad(6, 0, d.tabs.Row), w.Rule(), w.Grow(d.body.view, d.headers.view, d.scroll))
	d.filled.Hide()
	d.empty = w.Empty(theme.IconCaptures, u.T("No capture is selected"), u.T("Select one to see its verdict, its body and what your app answered."))
	d.view = container.NewStack(d.filled, d.empty)
	return d
}

// open shows a capture, or with 0 none.
func (d *detail) open(id int64) {
	if id == d.id {
		return
	}
	d.checking.stop()
	d.diagnosing.stop()
	if d.id = id; id != 0 {
		d.read()
		return
	}
	d.reading.stop()
	d.record = nil
	d.body.show(nil, nil)
	w.Show(d.filled, false)
	w.Show(d.empty, true)
}

func (d *detail) read() {
	type result struct {
		record *capture.Record
		chain  diagnose.Chain
	}
	id := d.id
	load(d.shell, &d.reading, func(context.Context) (r result, err error) {
		if r.record, err = d.archive.Record(id); err == nil {
			r.chain = diagnose.Trace(diagnose.Evidence{Record: r.record})
		}
		return r, err
	}, func(r result, err error) {
		if err != nil {
			d.lost(err)
			return
		}
		if d.record == nil || d.record.ID != id {
			d.body.show(r.record.Request.Headers, r.record.Request.Body)
			d.headers.show(d.requestRows(&r.record.Capture))
			d.diagnosis = engine.Diagnosis{Chain: r.chain}
			d.scroll.ScrollToTop()
		} else {
			r.record.Request = d.record.Request // it never changes, and one copy of a large body is enough
		}
		d.record = r.record
		d.show()
		d.diagnose()
	})
}

func (d *detail) lost(err error) {
	wasShown := d.record != nil
	if d.captures.list.choose(0); wasShown { // the next key must not act on a capture that the user did not choose
		d.captures.selectAfter = d.status.Stored.LastID
	}
	if !errors.Is(err, store.ErrNotFound) {
		d.fail(err)
	}
	d.changed()
}

// diagnose adds what the record alone cannot tell: other arrivals, the probes
// and the processes' logs. With none of those it spares reading the body again.
func (d *detail) diagnose() {
	r, hasFile := d.record, d.status.File != ""
	load(d.shell, &d.diagnosing, func(ctx context.Context) (engine.Diagnosis, error) {
		if !hasFile {
			if arrivals, err := d.archive.List(ctx, engine.ByEvent.Query(&r.Summary), engine.Page{Limit: 2}); err != nil || len(arrivals) < 2 {
				return engine.Diagnosis{Chain: diagnose.Trace(diagnose.Evidence{Record: r})}, err
			}
		}
		return d.session.Diagnose(ctx, engine.DiagnoseRequest{ID: r.ID})
	}, func(found engine.Diagnosis, err error) {
		if err == nil && d.record == r {
			d.diagnosis = found
			d.show()
		}
	})
}

// refresh reads the capture again only if its summary has changed.
func (d *detail) refresh(news bool) {
	r := d.record
	switch {
	case r == nil:
	case d.reading.busy() || d.checking.busy():
		if news {
			d.changed()
		}
	case news:
		load(d.shell, &d.checking, func(context.Context) (capture.Summary, error) { return d.archive.Summary(r.ID) },
			func(now capture.Summary, err error) {
				if err != nil {
					d.lost(err)
				} else if !reflect.DeepEqual(now, r.Summary) {
					d.read()
				}
			})
	case d.status.FileAgreed && !d.diagnosing.busy() && len(r.Attempts) > 0 && time.Since(r.Attempts[len(r.Attempts)-1].StartedAt) < effectWatch:
		d.diagnose()
	}
}

func (d *detail) show() {
	r := d.record
	d.title.SetText(d.eventName(&r.Summary))
	repeat := ""
	if r.DuplicateOf != 0 {
		repeat = d.F("repeat of %s", number(r.DuplicateOf))
	}
	d.about.SetText(joined(number(r.ID), d.ui.title(r.Provider), r.ReceivedAt.Local().Format(time.DateTime), repeat, r.ObjectID))
	d.notices.show(d.buildNotices, r.Summary, r.Attempts, d.lateFailure())
	d.chainView.Refresh()
	d.tabs.Buttons[partHeaders].SetCount(count(len(r.Request.Headers)))
	d.tabs.Buttons[partAttempts].SetCount(count(len(r.Attempts)))
	d.showPart()
	w.Show(d.filled, true)
	w.Show(d.empty, false)
}

// buildNotices gives the verdict, and why the last attempt failed if it did.
func (d *detail) buildNotices() []fyne.CanvasObject {
	r := d.record
	verdict := d.verdict(r.Verdict)
	verdict.Text = d.sentence(verdict.Text)
	if r.Reason != "" {
		verdict.Text += ": " + capture.Shorten(d.Phrase(r.Reason), maxNotice)
	}
	if r.Foreign {
		verdict = unknown(d.F("The exporter's verdict, not checked here. %s", verdict.Text))
	}
	notices := views(w.Notice(verdict, "", link(d.T("Why?"), func() { d.verifyDialog(r) })))
	if len(r.Attempts) > 0 {
		if a := &r.Attempts[len(r.Attempts)-1]; !a.Acknowledged && a.Outcome != capture.InFlight {
			status, cause := d.outcome(a), cmp.Or(a.Judgement, whyUnanswered(a))
			if hint := diagnose.Explain(&r.Capture, a); hint != nil {
				cause = hint.Cause
			}
			if cause = d.Phrase(cause); strings.HasPrefix(cause, status.Text) {
				status.Text = cause
			} else if cause != "" {
				status.Text += ": " + cause
			}
			status.Text = capture.Shorten(status.Text, maxNotice)
			notices = append(notices, w.Notice(status, "", link(d.T("What to do"), func() { d.tabs.Choose(partEvidence) })))
		}
	}
	if evidence := d.lateFailure(); evidence != "" && len(notices) == 1 {
		notices = append(notices, w.Notice(bad(d.sentence(evidence)), ""))
	}
	if r.Note != "" {
		notices = append(notices, w.Line(d.F("Note: %s", strings.Join(lines(r.Note), " ")), w.Style{Tone: theme.Accent}))
	}
	return notices
}

// lateFailure is the evidence of a failure behind the app's reply, which only the probes can see.
func (d *detail) lateFailure() string {
	if l := d.diagnosis.Chain.Broken(); l != nil && (l.Stage == "stored" || l.Stage == "completed") && len(d.record.Attempts) > 0 {
		return l.Evidence
	}
	return ""
}

func (d *detail) showPart() {
	part, r := d.tabs.Index(), d.record
	w.Show(d.body.view, part == partBody)
	w.Show(d.headers.view, part == partHeaders)
	w.Show(d.scroll, part > partHeaders)
	switch {
	case r == nil:
	case part == partAttempts:
		d.other.show(func() []fyne.CanvasObject { return d.story(r, d.diagnosis.Logs) }, part, r.Summary, r.Attempts, r.Marks, d.diagnosis.Logs)
	case part == partEvidence:
		d.other.show(d.buildEvidence, part, d.diagnosis.Chain)
	case part == partFacts:
		d.other.show(d.buildFacts, part, r.Summary)
	}
}

func (d *detail) turn(by int) {
	d.tabs.Choose((d.tabs.Index() + by + len(d.tabs.Buttons)) % len(d.tabs.Buttons))
}

// enter moves the keyboard from the list into the part that shows.
func (d *detail) enter() {
	switch part := d.tabs.Index(); {
	case d.record == nil:
	case part == partHeaders:
		d.headers.table.Focus()
	case part == partBody && d.body.tabular():
		d.body.table.Focus()
	case part == partBody:
		d.body.code.Focus()
	}
}

func (d *detail) findInBody() {
	if d.record != nil {
		d.tabs.Choose(partBody)
		d.window.Canvas().Focus(d.body.find)
	}
}

func (u *ui) headerRows(headers capture.Headers) []headerRow {
	tokens := u.catalog.Credentials().Headers
	rows := make([]headerRow, len(headers))
	for i, h := range headers {
		rows[i] = newHeaderRow(h.Name, h.Value, scrub.IsCredential(h.Name, tokens...))
	}
	return rows
}

// requestRows lists a request's head: its first line, its query's parameters and its headers.
func (u *ui) requestRows(c *capture.Capture) []headerRow {
	r := &c.Request
	rows := []headerRow{{capture.Header{Name: r.Method, Value: r.Path()}, u.pathOf(r.Target)}}
	tokens := u.catalog.Credentials().Query
	for f := range payload.Form([]byte(r.RawQuery())) {
		rows = append(rows, newHeaderRow("?"+f.Name, f.Value, scrub.IsCredential(f.Name, tokens...)))
	}
	return append(rows, u.headerRows(slices.Concat(capture.Headers{{Name: "Host", Value: r.Host}}, r.Headers, r.Trailers))...)
}

func (d *detail) buildFacts() []fyne.CanvasObject {
	r := d.record
	source, answered := d.T("unknown"), ""
	if r.Source.IsValid() {
		source = r.Source.String()
	}
	if r.Answered != 0 {
		answered = statusLine(r.Answered)
	}
	var marks []string
	for _, flag := range []struct {
		set  bool
		text string
	}{
		{r.Refused, d.T("Its endpoint refused it, so a replay of many leaves it out.")},
		{r.Incomplete, d.T("Its body was too large or broke off, so it is never sent anywhere.")},
		{r.Rebuilt, d.T("Its body was rebuilt, so a signature cannot be judged.")},
		{r.Altered, d.T("An export dropped or replaced some of its bytes.")},
		{r.Pinned, d.T("It is pinned, so retention spares it.")},
	} {
		if flag.set {
			marks = append(marks, flag.text)
		}
	}
	facts := w.Facts(
		w.Fact{Name: d.T("Event id"), Value: r.EventID, Mono: true},
		w.Fact{Name: d.T("Object id"), Value: r.ObjectID, Mono: true},
		w.Fact{Name: d.T("Received"), Value: r.ReceivedAt.Local().Format("2006-01-02 15:04:05.000 -07:00")},
		w.Fact{Name: d.T("Request"), Value: r.Method + " " + r.Origin + d.pathOf(r.Target), Mono: true},
		w.Fact{Name: d.T("Endpoint"), Value: r.Endpoint},
		w.Fact{Name: d.T("Source address"), Value: joined(source, d.Phrase(r.Via))},
		w.Fact{Name: d.T("Size"), Value: capture.ByteSize(r.Size)},
		w.Fact{Name: d.T("Matched secret"), Value: r.Secret},
		w.Fact{Name: d.T("Hookdrill's answer"), Value: answered},
		w.Fact{Name: d.T("State"), Value: joined(d.state(r.State), d.Phrase(r.LastError))},
		w.Fact{Name: d.T("Tags"), Value: strings.Join(r.Tags, " ")},
		w.Fact{Name: d.T("Note"), Value: r.Note},
		w.Fact{Name: d.T("Remarks"), Value: strings.Join(marks, "\n")})
	actions := w.Row(6, button(d.T("Note and tags…"), func() { d.captures.labelDialog(r) }))
	if r.EventID != "" {
		actions.Add(w.NewButton(w.Quiet, theme.IconCopy, d.T("Event id"), func() { d.copy(r.EventID) }))
	}
	if r.ObjectID != "" {
		actions.Add(w.NewButton(w.Quiet, theme.IconCopy, d.T("Object id"), func() { d.copy(r.ObjectID) }))
	}
	return views(facts, actions)
}
