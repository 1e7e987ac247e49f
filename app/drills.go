package app

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
)

// A drillRow is one drill of one run, or with no name the title of a run.
type drillRow struct {
	run string // "" for the user's own app, or which of the demo's shops
	drill.Progress
}

// drillsPage runs drills and shows each one's progress and result.
type drillsPage struct {
	*ui
	view    fyne.CanvasObject
	table   *w.Table
	detail  *section
	scroll  *container.Scroll
	source  *w.Text
	summary *section

	all, some, demo, save *w.Button
	seed                  *w.Entry
	remote                *w.Button

	rows    []drillRow
	reports []*drill.Report
	file    string // that was open when the results were made
	running bool
	chosen  bool // the user has picked a row during this run

	mu   sync.Mutex
	news []drillRow
}

func newDrillsPage(u *ui) *drillsPage {
	p := &drillsPage{
		ui: u, detail: newSection(12), summary: newSection(6), source: w.Line("", w.Style{Tone: theme.Muted}),
		seed: w.NewEntry("", u.T("Seed")), remote: w.NewSwitch(u.T("Allow a remote target"), false, nil),
	}
	p.all = w.NewButton(w.Primary, theme.IconPlay, u.T("Run all"), p.runAll)
	p.some, p.demo, p.save = button(u.T("Run selected"), p.runSelected), button(u.T("Run the demo"), p.runDemo), link(u.T("Save the report…"), p.saveReports)
	columns := []w.TableColumn{{Title: u.T("Drill"), Width: 112, Style: w.Style{Mono: true}}, {Title: u.T("Result"), Width: 108}, {Title: u.T("Details"), Style: w.Style{Tone: theme.Muted}}}
	p.table = w.NewPaintedTable(columns, func() int { return len(p.rows) }, p.paintRow)
	p.table.Multiple = true
	p.table.OnSelect = func() {
		p.chosen = true
		p.scroll.ScrollToTop()
		p.show()
	}
	p.scroll = w.Scroll(w.Pad(16, 12, p.detail.view))
	setUp := w.NewMenuButton(w.Plain, u.T("Set up"), func() *fyne.Menu {
		return fyne.NewMenu("", fyne.NewMenuItem(u.T("Write a new hookdrill.toml…"), u.starterDialog),
			fyne.NewMenuItem(u.T("Open hookdrill.toml…"), u.chooseFile), fyne.NewMenuItem(u.T("Check the set-up"), p.check))
	})
	left := w.Column(0, w.Pad(12, 8, w.Column(6, w.Row(6, p.all, p.some, setUp, w.Grow(), p.demo), p.source, p.summary.view)), w.Rule(),
		w.Grow(p.table.View), w.Rule(), w.Pad(10, 4, w.Row(8, w.Sized(120, 0, p.seed), p.remote, w.Grow(), p.save)))
	p.view = u.split(pageDrills, 0.45, left, p.scroll)
	p.rows = everyDrill()
	return p
}

func everyDrill() (rows []drillRow) {
	for _, info := range drill.All() {
		rows = append(rows, drillRow{Drill: info.Name})
	}
	return rows
}

func describe(name string) drill.Info {
	for _, info := range drill.All() {
		if info.Name == name {
			return info
		}
	}
	return drill.Info{Name: name}
}

func (p *drillsPage) content() fyne.CanvasObject { return p.view }

func (p *drillsPage) mainList() *w.List { return p.table.List }

func (p *drillsPage) refresh(bool) {
	if p.file != p.status.File && !p.running {
		p.file, p.rows, p.reports = p.status.File, everyDrill(), nil
		p.table.Mark(-1)
	}
	p.source.SetText(cmp.Or(tilde(p.status.File), p.T("No hookdrill.toml is open")))
	p.show()
}

func (p *drillsPage) stage(row drillRow) w.Status {
	switch {
	case row.Result != nil:
		return p.drillVerdict(row.Result.Verdict)
	case p.running && row.Stage == drill.Running:
		return w.Status{Glyph: theme.GlyphWaiting, Text: p.T("running"), Tone: theme.Accent}
	case p.running && row.Stage == drill.Watching:
		return waiting(p.T("watching"))
	case p.running && row.Stage == drill.Waiting:
		return neutral(p.T("queued"))
	}
	return w.Status{Text: p.T("not run"), Tone: theme.Faint}
}

func (p *drillsPage) shop(run string) string {
	switch run {
	case demo.Buggy:
		return p.T("The shop with bugs")
	case demo.Mended:
		return p.T("The mended shop")
	}
	return ""
}

func (p *drillsPage) paintRow(painter *w.Painter, i int, b w.Box) {
	row := p.rows[i]
	if row.Drill == "" {
		painter.Text(b.Inset(12, 0), p.shop(row.run), w.Style{Bold: true})
		return
	}
	about := plain(row.Text)
	if row.Result != nil {
		about.Text = row.Result.Observed
	} else if row.Text == "" {
		about = w.Status{Text: describe(row.Drill).Does, Tone: theme.Faint}
	}
	about.Text = p.Phrase(about.Text)
	p.table.PaintCells(painter, b, []w.Status{plain(row.Drill), p.stage(row), about})
}

func (p *drillsPage) show() {
	p.all.SetEnabled(!p.running)
	p.demo.SetEnabled(!p.running)
	p.some.SetEnabled(!p.running && p.table.Current() >= 0)
	p.save.SetEnabled(len(p.reports) > 0)
	w.Show(p.summary.view, len(p.reports) > 0)
	p.summary.show(p.buildSummary, p.reports)
	i := p.table.Current()
	if i < 0 || p.rows[i].Drill == "" {
		p.detail.show(p.introduction, p.status.File, p.status.FileAgreed)
		return
	}
	row := p.rows[i]
	p.detail.show(func() []fyne.CanvasObject {
		if row.Result != nil {
			return p.drillResult(row.Result)
		}
		info := describe(row.Drill)
		return views(w.Row(10, w.Label(row.Drill, w.Style{Size: theme.Heading, Bold: true}), w.Badge(p.stage(row))),
			w.Facts(w.Fact{Name: p.T("Does"), Value: p.Phrase(info.Does)}, w.Fact{Name: p.T("Expects"), Value: p.Phrase(info.Expects)},
				w.Fact{Name: p.T("Now"), Value: p.Phrase(row.Text)}))
	}, row, p.running && row.Result == nil)
}

func (p *drillsPage) introduction() []fyne.CanvasObject {
	actions := p.fileButtons()
	advice := p.T("Drills kill your handler and worker, drop replies and repeat events, and then count how often each event took effect. They need a hookdrill.toml that says how to run your app and how to count. The demo shows them on an example shop, offline.")
	if p.status.FileAgreed {
		actions, advice = views(button(p.T("Check the set-up"), p.check)), p.T("Run all drills, or select one to read what it does and expects. They start your processes themselves.")
	}
	return views(w.Sized(0, 420, w.Empty(theme.IconDrill, p.T("Prove that your handler survives"), advice, actions...)))
}

func (p *drillsPage) buildSummary() []fyne.CanvasObject {
	var notices []fyne.CanvasObject
	for i, r := range p.reports {
		status, counts := p.drillVerdict(r.Verdict()), []string(nil)
		for _, v := range []drill.Verdict{drill.Fail, drill.Inconclusive, drill.Pass, drill.Skipped} {
			if n := r.Count(v); n > 0 {
				counts = append(counts, fmt.Sprintf("%s %d", p.drillVerdict(v).Text, n))
			}
		}
		if len(p.reports) > 1 {
			status.Text = joined(p.shop([]string{demo.Buggy, demo.Mended}[i]), strings.Join(counts, ", "))
			notices = append(notices, w.Finding(status, ""))
			continue
		}
		status.Text = joined(strings.Join(counts, ", "), p.duration(r.Took))
		var notes []string
		for _, note := range r.Notes {
			notes = append(notes, p.sentence(note))
		}
		notices = append(notices, w.Notice(status, strings.Join(notes, "\n"),
			w.NewButton(w.Quiet, theme.IconCopy, p.T("Command to repeat"), func() { p.copy(r.Repeat) })))
	}
	return notices
}
