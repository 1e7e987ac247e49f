package app

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diff"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// actions are what can be done to the selected captures, for every menu that offers them.
func (p *capturesPage) actions() []*fyne.MenuItem {
	line := fyne.NewMenuItemSeparator
	item := func(label string, key fyne.KeyName, modifier fyne.KeyModifier, action func(*capture.Record)) *fyne.MenuItem {
		return p.item(label, key, modifier, func() { p.withCurrent(action) })
	}
	return []*fyne.MenuItem{
		item(p.T("Replay"), fyne.KeyR, 0, p.replayNow),
		item(p.T("Replay with options…"), fyne.KeyR, shifted, p.replayDialog),
		item(p.T("Edit and replay…"), fyne.KeyE, 0, p.editDialog),
		item(p.T("Retry delivery now"), "", 0, func(*capture.Record) { p.retry(p.selection()) }),
		line(),
		item(p.T("Verify and explain…"), fyne.KeyL, 0, p.verifyDialog),
		item(p.T("Compare…"), fyne.KeyD, 0, p.compareDialog),
		item(p.T("Show this event's arrivals"), "", 0, func(r *capture.Record) { p.setQuery(engine.ByEvent.Query(&r.Summary)) }),
		item(p.T("Show this object's history"), "", 0, func(r *capture.Record) { p.setQuery(engine.ByObject.Query(&r.Summary)) }),
		line(),
		p.item(p.T("Copy as curl"), fyne.KeyC, shifted, p.copyAsCurl),
		item(p.T("Export selected…"), "", 0, func(*capture.Record) { p.exportScope(scopeSelected) }),
		item(p.T("Save an incident report…"), "", 0, func(r *capture.Record) { p.saveReport(r.ID) }),
		line(),
		item(p.T("Pin or unpin"), fyne.KeyP, 0, func(r *capture.Record) {
			p.do(void(p.session.Label, engine.LabelRequest{Selection: p.selection(), Pin: !r.Pinned, Unpin: r.Pinned}), nil)
		}),
		item(p.T("Note and tags…"), fyne.KeyT, 0, p.labelDialog),
		item(p.T("Delete…"), fyne.KeyDelete, shifted, func(*capture.Record) { p.deleteDialog() }),
	}
}

// withCurrent runs an action on the capture that is selected now, once it has been read.
func (p *capturesPage) withCurrent(action func(*capture.Record)) {
	switch id := p.list.current; {
	case id == 0 || p.page() != page(p):
		p.tell(neutral(p.T("Select a capture first.")), "")
	case p.detail.record != nil && p.detail.record.ID == id:
		action(p.detail.record)
	default:
		fetch(p.shell, func(context.Context) (*capture.Record, error) { return p.archive.Record(id) }, action)
	}
}

func (p *capturesPage) selection() engine.Selection {
	return engine.Selection{IDs: slices.Clone(p.list.selection)}
}

// A scope chooses between the selected captures and all that the search matches.
type scope struct {
	*w.Select
	selected, matching engine.Selection
}

const scopeSelected, scopeMatching = "selected", "matching"

func (p *capturesPage) newScope(initial string) *scope {
	s := &scope{selected: p.selection(), matching: engine.Selection{Query: p.feed.query.String(), All: true}}
	options := []w.Option{{Value: scopeMatching, Label: p.T("All captures")}}
	if !p.feed.query.MatchesAll() {
		options[0].Label = p.F("All that match %s", capture.Shorten(s.matching.Query, 40))
	}
	if n := len(s.selected.IDs); n > 0 {
		options = append(options, w.Option{Value: scopeSelected, Label: p.N(n, "%d selected capture", "%d selected captures")})
	}
	s.Select = w.NewSelect(w.Plain, options, initial)
	return s
}

func (s *scope) selection() engine.Selection {
	if s.Value() == scopeSelected {
		return s.selected
	}
	return s.matching
}

func (u *ui) retry(s engine.Selection) {
	fetch(u.shell, bind(u.session.Retry, s), func(n int) {
		if n == 0 {
			u.tell(neutral(u.T("Only a dead letter, or a capture waiting for its next try, can be retried. Replay sends any other.")), "")
		} else {
			u.tell(good(u.N(n, "%d capture is back in the queue", "%d captures are back in the queue")), "")
		}
	})
}

// labelDialog edits one capture's note and tags. For several it only adds tags, and sets a note if one is written.
func (p *capturesPage) labelDialog(r *capture.Record) {
	request := engine.LabelRequest{Selection: p.selection()}
	var before capture.Labels
	if len(request.IDs) == 1 {
		before = r.Labels
	}
	tags, note := w.NewEntry(strings.Join(before.Tags, " "), p.T("Words divided by spaces")), w.NewEditor(before.Note, "", 5)
	var d *dialog
	d = p.open(narrow, p.T("Note and tags"), primary(p.T("Save"), func() {
		request.SetNote, request.Note = note.Text() != before.Note, note.Text()
		request.AddTags, request.RemoveTags = list(tags.Text), before.Tags
		d.submit(void(p.session.Label, request), nil)
	}), w.Field(p.T("Tags"), tags), w.Field(p.T("Note"), note)).focus(tags)
}

func (p *capturesPage) deleteDialog() {
	which, tally := p.newScope(scopeSelected), w.Help("")
	var d *dialog
	var force *w.Button
	request := func() engine.DeleteRequest {
		return engine.DeleteRequest{Selection: which.selection(), Force: force.On()}
	}
	spared := func(result engine.Deleted) string {
		if result.Spared == 0 {
			return ""
		}
		return p.F("Kept because they are pinned or undelivered: %d", result.Spared)
	}
	look := func() {
		tally.SetText(p.T("Reading the captures…"))
		attempt(d, bind(p.archive.PreviewDelete, request()), func(result engine.Deleted) {
			tally.SetText(strings.TrimSpace(p.N(result.Deleted, "%d capture will go, with its attempts and notes. This cannot be undone.",
				"%d captures will go, with their attempts and notes. This cannot be undone.") + "\n" + spared(result)))
		})
	}
	force, which.OnChanged = w.NewSwitch(p.T("Also pinned and undelivered ones"), false, func(bool) { look() }), func(string) { look() }
	d = p.open(narrow, p.T("Delete captures?"), w.NewButton(w.Danger, "", p.T("Delete"), func() {
		d.close()
		chosen := request()
		runJob(p.shell, p.T("Deleting"), func(ctx context.Context, _ *job) (engine.Deleted, error) { return p.session.Delete(ctx, chosen) },
			func(result engine.Deleted) {
				p.tell(good(p.N(result.Deleted, "Deleted %d capture", "Deleted %d captures")), spared(result))
				p.search()
			})
	}), w.Field(p.T("Which"), which.Button), force, w.Sized(0, 36, tally))
	look()
}

// compareDialog compares two selected captures, or asks what to compare one with.
func (p *capturesPage) compareDialog(r *capture.Record) {
	if ids := p.list.selection; len(ids) == 2 {
		p.compareCaptures(ids[0], ids[1])
		return
	}
	other := w.NewEntry(strconv.FormatInt(cmp.Or(r.DuplicateOf, max(1, r.ID-1)), 10), "")
	var d *dialog
	d = p.open(narrow, p.F("Compare %s", number(r.ID)), primary(p.T("Compare"), func() {
		var form reader
		id := form.integer(p.shell, other, p.T("With capture number"))
		if form.err != nil {
			d.fail(form.err)
			return
		}
		d.close()
		p.compareCaptures(int64(id), r.ID)
	}), w.Field(p.T("With capture number"), other, p.T("Or select two captures in the list and compare them."))).focus(other)
}

func (u *ui) compareCaptures(a, b int64) {
	fetch(u.shell, func(context.Context) (diff.Result, error) { return u.archive.DiffCaptures(a, b) },
		func(result diff.Result) { u.showDifferences(number(a), number(b), result) })
}

func (u *ui) compareReplies(id int64, a, b int) {
	fetch(u.shell, func(context.Context) (diff.Result, error) {
		return u.archive.DiffReplies(engine.AttemptRef{Capture: id, Number: a}, engine.AttemptRef{Capture: id, Number: b})
	}, func(result diff.Result) { u.showDifferences(u.F("Attempt %d", a), u.F("Attempt %d", b), result) })
}

func (u *ui) showDifferences(first, second string, result diff.Result) {
	title := u.F("%s compared with %s", first, second)
	summary := u.N(len(result.Changes)+result.More, "%d difference", "%d differences")
	summary = joined(summary, u.Phrase(result.Remark()))
	rows := make([]w.Difference, len(result.Changes))
	for i, c := range result.Changes {
		rows[i] = w.Difference{Path: c.Path, Old: c.Old, New: c.New}
	}
	table, whole := w.Comparison(u.T("Path"), first, second, rows), w.Column(0)
	table.OnSelect = func() {
		row := rows[table.Current()]
		w.Replace(whole, w.Facts(w.Fact{Name: u.T("Path"), Value: row.Path, Mono: true},
			w.Fact{Name: first, Value: capture.Shorten(row.Old, 300), Mono: true}, w.Fact{Name: second, Value: capture.Shorten(row.New, 300), Mono: true}))
	}
	u.open(wide+140, title, nil, w.Help(summary), w.Outlined(w.Sized(0, 340, table.View)), w.Sized(0, 62, whole))
	table.Select(0)
	u.window.Canvas().Focus(table.List)
}
