package app

import (
	"math"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/query"
)

// typingPause is how long the query box waits for the next key before it searches.
const typingPause = 150 * time.Millisecond

// A filter is a chip that adds a condition to the query, or takes it out.
type filter struct {
	condition string
	chip      *w.Button
}

// capturesPage is the list of captures beside the selected one.
type capturesPage struct {
	*ui
	view, work fyne.CanvasObject
	welcome    *fyne.Container // holds the first run's form while that shows
	feed       *feed
	list       *captureList
	detail     *detail

	box         *w.Entry
	typing      loader // waits for the next key
	filters     []filter
	problem     *w.Text
	follow      *w.Button
	drop        *w.Button
	newer       *w.Button
	empty       *section
	selectAfter int64 // the newest row is selected once its id is above this
}

func newCapturesPage(u *ui) *capturesPage {
	p := &capturesPage{ui: u, feed: &feed{shell: u.shell, archive: u.archive}, empty: newSection(0), welcome: w.Grow()}
	p.feed.onChanged = p.showRows
	p.list, p.detail = newCaptureList(u.shell, p.feed), newDetail(u)
	p.list.onSelect = func() {
		if p.selectAfter = 0; p.list.current != 0 {
			p.selectAfter = math.MaxInt64
		}
		u.memory.Selected = p.list.current
		p.detail.open(p.list.current)
		if p.detail.replay.SetText(u.T("Replay")); len(p.list.selection) > 1 {
			p.detail.replay.SetText(u.F("Replay %d", len(p.list.selection)))
		}
	}
	table := p.list.table
	table.Menu = func() *fyne.Menu { return fyne.NewMenu("", p.actions()...) }
	table.OnScroll, table.OnCopy = p.scrolled, p.copyAsCurl
	table.OnOpen = func(row int) {
		if r := p.list.rows[row]; r.members > 0 {
			p.setQuery(p.list.grouping.Query(r.Summary))
		} else {
			p.detail.enter()
		}
	}
	table.OnKey = func(key fyne.KeyName) bool {
		if key == fyne.KeyDelete && p.list.current != 0 {
			p.deleteDialog()
		}
		return key == fyne.KeyDelete
	}
	p.problem = w.Paragraph("", w.Style{Tone: theme.Bad})
	p.problem.Hide()
	p.newer = w.NewButton(w.Chip, "", "", p.jumpToNewest)
	p.newer.SetOn(true)
	left := w.Column(0, w.Pad(10, 7, w.Column(6, p.queryBar(), p.filterBar(), p.problem)), w.Rule(), w.Grow(table.View, p.empty.view), w.Rule(), p.listBar())
	p.work = u.split(pageCaptures, 0.5, left, p.detail.view)
	p.view = container.NewStack(p.work, p.welcome)
	p.search()
	p.list.choose(u.memory.Selected)
	return p
}

func (p *capturesPage) queryBar() fyne.CanvasObject {
	p.box = w.NewEntry("", p.T("Search: text, or provider:stripe type:invoice.* status:5xx"))
	p.box.OnChanged = func(string) { p.after(&p.typing, typingPause, p.search) }
	p.box.OnSubmitted = func(string) { p.search() }
	p.box.OnKey = func(key fyne.KeyName) bool {
		switch key {
		case fyne.KeyEscape:
			p.setQuery("")
		case fyne.KeyDown:
			p.list.table.Focus()
			p.list.table.Select(0)
		default:
			return false
		}
		return true
	}
	return w.Row(6, w.Grow(p.box), w.NewButton(w.Plain, theme.IconSend, p.T("Send…"), func() { p.sendDialog("") }),
		w.NewMenuButton(w.Plain, p.T("Share"), func() *fyne.Menu {
			return fyne.NewMenu("", p.item(p.T("Export…"), fyne.KeyS, 0, p.exportDialog), p.item(p.T("Import…"), fyne.KeyI, 0, p.importDialog))
		}))
}

func (p *capturesPage) filterBar() fyne.CanvasObject {
	bar := w.Row(2)
	for _, o := range []w.Option{
		{Value: "is:failed", Label: p.T("Failed")}, {Value: "verdict:invalid", Label: p.T("Invalid")},
		{Value: "state:verifying,ready,delivering,retrying", Label: p.T("Waiting")},
		{Value: "is:duplicate", Label: p.T("Repeats")}, {Value: "is:pinned", Label: p.T("Pinned")},
	} {
		chip := w.NewButton(w.Chip, "", o.Label, func() { p.toggleCondition(o.Value) })
		p.filters = append(p.filters, filter{o.Value, chip})
		bar.Add(chip)
	}
	bar.Add(w.NewMenuButton(w.Chip, p.T("More"), func() *fyne.Menu {
		menu := fyne.NewMenu("")
		conditions := []string{"since:1h", "since:today", "state:dead", "status:5xx", "verdict:valid", "is:refused"}
		for _, c := range p.feed.rows {
			if condition := "provider:" + query.Quote(c.Provider); c.Provider != "" && len(conditions) < 14 && !slices.Contains(conditions, condition) {
				conditions = append(conditions, condition)
			}
		}
		for _, condition := range conditions {
			menu.Items = append(menu.Items, &fyne.MenuItem{Label: condition, Checked: p.hasCondition(condition), Action: func() { p.toggleCondition(condition) }})
		}
		return menu
	}))
	return bar
}

func (p *capturesPage) listBar() fyne.CanvasObject {
	p.follow = w.NewSwitch(p.T("Follow live"), true, func(bool) { p.changed() })
	p.drop = w.NewButton(w.Toggle, "", p.T("Drop response"), p.toggleDropResponse)
	grouping := w.NewSelect(w.Chip, []w.Option{
		{Label: p.T("Not grouped")}, {Value: string(engine.ByEvent), Label: p.T("By event")}, {Value: string(engine.ByObject), Label: p.T("By object")},
	}, string(p.memory.Grouping))
	p.list.grouping, grouping.OnChanged = engine.Grouping(grouping.Value()), func(by string) {
		p.memory.Grouping = engine.Grouping(by)
		p.list.grouping = engine.Grouping(by)
		p.list.rebuild()
	}
	return w.Pad(8, 2, w.Row(10, p.follow, p.drop, w.Grow(), p.newer, grouping.Button))
}

func (p *capturesPage) content() fyne.CanvasObject { return p.view }

func (p *capturesPage) mainList() *w.List {
	return ifShown(p.list.table.List, p.work, p.list.table.View)
}

func (p *capturesPage) hasCondition(condition string) bool {
	return strings.Contains(" "+p.box.Text+" ", " "+condition+" ")
}

func (p *capturesPage) toggleCondition(condition string) {
	if p.hasCondition(condition) {
		p.setQuery(strings.Replace(" "+p.box.Text+" ", " "+condition+" ", " ", 1))
	} else {
		p.setQuery(p.box.Value() + " " + condition)
	}
}

func (p *capturesPage) setQuery(text string) {
	p.box.SetText(strings.TrimSpace(text))
	p.search()
}

// search runs what is in the box. A query with a mistake leaves the list as it is.
func (p *capturesPage) search() {
	p.typing.stop()
	for _, f := range p.filters {
		f.chip.SetOn(p.hasCondition(f.condition))
	}
	q, err := query.Parse(p.box.Text, time.Now())
	if w.Show(p.problem, err != nil); err != nil {
		p.problem.SetText(p.sentence(err.Error()))
		return
	}
	if len(p.list.selection) > 1 && q.String() != p.feed.query.String() { // no action may reach rows that are hidden now
		p.list.choose(p.list.current)
	}
	p.feed.search(q)
	p.list.table.ScrollTo(0)
	p.showRows()
}

// collect runs on every tick.
func (p *capturesPage) collect() {
	if p.feed.collect() {
		p.showRows()
	}
}

// following reports whether new captures join the list. They do not while the
// user has scrolled away, so nothing moves under the pointer.
func (p *capturesPage) following() bool { return p.follow.On() && p.list.table.Top() == 0 }

func (p *capturesPage) scrolled() {
	p.readAhead()
	p.changed()
}

func (p *capturesPage) readAhead() {
	if _, to := p.list.table.InView(); to+pageLength/4 > len(p.list.rows) {
		p.feed.older()
	}
}

func (p *capturesPage) jumpToNewest() {
	p.selectAfter = 0
	p.search()
	p.list.table.Focus()
}

// reveal shows one capture, whatever the list holds.
func (p *capturesPage) reveal(id int64) {
	p.goTo(pageCaptures)
	p.list.choose(id)
}

func (p *capturesPage) refresh(news bool) {
	first := !p.status.HasEndpoints && p.status.Stored.LastID == 0 && !p.memory.Welcomed
	if !first {
		w.Replace(p.welcome)
	} else if len(p.welcome.Objects) == 0 {
		w.Replace(p.welcome, p.welcomeForm())
	}
	w.Show(p.work, !first)
	p.drop.SetOn(len(p.droppingResponses()) > 0)
	p.detail.refresh(news)
	if news && !p.feed.update(p.list.inView(), p.following()) {
		p.changed()
	}
	p.showEmpty()
}

func (p *capturesPage) showRows() {
	p.list.rebuild()
	p.readAhead()
	if len(p.feed.rows) > 0 && p.feed.rows[0].ID > p.selectAfter {
		p.list.choose(p.feed.rows[0].ID)
	}
	behind := p.feed.lastID - p.feed.ceiling
	p.newer.SetText(p.F("%d new", behind))
	w.Show(p.newer, behind > 0 && !p.following())
	p.showEmpty()
}

func (p *capturesPage) showEmpty() {
	none, searching := len(p.feed.rows) == 0, p.feed.paging.busy()
	w.Show(p.list.table.View, !none || searching && p.feed.query.MatchesAll())
	w.Show(p.empty.view, !p.list.table.View.Visible())
	p.empty.show(func() []fyne.CanvasObject {
		reset := button(p.T("Clear the search"), func() { p.setQuery("") })
		var view fyne.CanvasObject
		switch {
		case p.feed.err != nil:
			view = w.Empty(theme.IconSearch, p.T("The captures could not be read"), p.sentence(p.feed.err.Error()), button(p.T("Try again"), p.search))
		case searching:
			view = w.Empty(theme.IconSearch, p.T("Searching…"), p.T("Captures appear here as they are found."), reset)
		case !p.feed.query.MatchesAll():
			view = w.Empty(theme.IconSearch, p.T("No capture matches"), p.T("Search by text or by field: provider, type, event, object, verdict, state, status, since, tag, header.NAME= or body.PATH=. A minus leaves matches out."), reset)
		default:
			view = w.Empty(theme.IconCaptures, p.T("Waiting for the first webhook"),
				p.F("Send requests to %s. To receive them from a provider, go public and paste the URL into its dashboard.", p.address()),
				w.NewButton(w.Primary, theme.IconSend, p.T("Send a sample event"), func() { p.sendSample(nil, engine.SendRequest{}) }),
				button(p.T("Nothing arrived?"), p.silenceDialog))
		}
		return views(w.Grow(view))
	}, p.feed.err, searching, p.feed.query.MatchesAll(), p.address())
}
