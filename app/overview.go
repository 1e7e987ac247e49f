package app

import (
	"context"
	"slices"
	"strconv"
	"time"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/metrics"
)

const (
	chartBars    = 60
	listedDead   = 200
	overviewPace = time.Second
)

// overviewPage shows this run's traffic, the backlog and the dead letters.
type overviewPage struct {
	*ui
	view    fyne.CanvasObject
	figures *fyne.Container
	alerts  *section
	period  *w.Choice
	pause   *w.Button

	arrivals, failures, latency, backlog *w.Chart

	letters       *w.Table
	none          fyne.CanvasObject
	retrySome     *w.Button
	retryAll      *w.Button
	dead          []capture.Summary
	total         metrics.Point
	reading       loader
	lastRequested time.Time
}

func newOverviewPage(u *ui) *overviewPage {
	whole := func(v float64) string { return strconv.FormatFloat(v, 'f', 0, 64) }
	p := &overviewPage{
		ui: u, alerts: newSection(6), period: w.NewChoice(w.Chip, u.F("%d min", 5), u.F("%d h", 1), u.F("%d h", 24)),
		pause:    w.NewButton(w.Toggle, "", u.T("Pause delivery"), u.togglePause),
		arrivals: w.NewChart(u.T("Arrivals"), theme.Accent, whole), failures: w.NewChart(u.T("Failures"), theme.Bad, whole),
		latency: w.NewChart(u.T("Latency"), theme.Good, func(ms float64) string { return u.duration(time.Duration(ms * float64(time.Millisecond))) }),
		backlog: w.NewChart(u.T("Backlog"), theme.Warn, whole),
		none:    w.Pad(12, 10, w.Help(u.T("None. A capture lands here when Hookdrill gives up delivering it."))),
	}
	p.period.Set(u.memory.Period)
	p.period.OnChosen = func(i int) {
		u.memory.Period = i
		p.read()
	}
	figure := func(name string, value func() int64, alarm theme.Tone) fyne.CanvasObject {
		return w.Figure(name, func() w.Status {
			if value() > 0 {
				return w.Status{Text: strconv.FormatInt(value(), 10), Tone: alarm}
			}
			return plain("0")
		})
	}
	p.figures = w.Fields(
		figure(u.T("Arrivals"), func() int64 { return int64(p.total.Arrivals) }, ""),
		figure(u.T("Failures"), func() int64 { return int64(p.total.Failures) }, theme.Bad),
		w.Figure(u.T("Mean time to reply"), func() w.Status { return p.durationIf(p.total.Replies > 0, p.total.Latency()) }),
		figure(u.T("Waiting"), func() int64 { return u.status.Backlog.Waiting }, theme.Warn),
		w.Figure(u.T("Oldest waiting"), func() w.Status {
			return p.durationIf(u.status.Backlog.Waiting > 0, time.Since(u.status.Backlog.Oldest).Truncate(time.Second))
		}),
		figure(u.T("Dead letters"), func() int64 { return u.status.Backlog.Dead }, theme.Bad))
	p.view = w.Pad(16, 10, w.Column(10,
		w.Row(10, w.Label(u.T("This run"), w.Style{Size: theme.Heading, Bold: true}), p.period.Row, w.Grow(), p.pause),
		p.alerts.view, p.figures,
		w.Grow(w.Columns(12,
			w.Grow(w.Column(12, w.Grow(w.Fields(p.arrivals, p.failures)), w.Grow(w.Fields(p.latency, p.backlog)))),
			w.Sized(430, 0, p.deadLetters())))))
	return p
}

func (p *overviewPage) durationIf(known bool, d time.Duration) w.Status {
	if !known {
		return w.Status{Text: "–", Tone: theme.Faint}
	}
	return plain(p.duration(d))
}

func (p *overviewPage) deadLetters() fyne.CanvasObject {
	muted := w.Style{Tone: theme.Muted}
	p.letters = w.NewTable([]w.TableColumn{{Title: p.T("Time"), Width: 66, Style: muted}, {Title: p.T("Event")}, {Title: p.T("Last error"), Width: 40, Share: 1, Style: muted}},
		func() int { return len(p.dead) }, func(i int) []w.Status {
			c := &p.dead[i]
			return []w.Status{plain(clock(c.ReceivedAt)), plain(p.eventName(c)), plain(p.Phrase(c.LastError))}
		})
	p.letters.Multiple = true
	p.letters.OnOpen = func(i int) { p.captures.reveal(p.dead[i].ID) }
	retrySelected := func() {
		var ids []int64
		for _, i := range p.letters.Selection() {
			ids = append(ids, p.dead[i].ID)
		}
		if len(ids) == 0 {
			p.tell(neutral(p.T("Select a capture first.")), "")
			return
		}
		p.retry(engine.Selection{IDs: ids})
	}
	p.letters.Menu = func() *fyne.Menu {
		return fyne.NewMenu("", fyne.NewMenuItem(p.T("Retry"), retrySelected), fyne.NewMenuItem(p.T("Open"), func() { p.letters.OnOpen(p.letters.Current()) }))
	}
	p.retrySome = link(p.T("Retry"), retrySelected)
	p.retryAll = button(p.T("Retry all"), func() { p.retry(engine.Selection{Query: "state:dead"}) })
	return w.Outlined(w.Column(0,
		w.Pad(12, 7, w.Row(6, w.Grow(subheading(p.T("Dead letters"))), p.retrySome, p.retryAll)),
		w.Rule(), w.Grow(p.letters.View, p.none)))
}

func (p *overviewPage) content() fyne.CanvasObject { return p.view }

func (p *overviewPage) mainList() *w.List { return ifShown(p.letters.List, p.letters.View) }

func (u *ui) togglePause() { u.do(given(u.session.PauseDelivery, !u.status.Paused), nil) }

func (p *overviewPage) refresh(news bool) {
	p.pause.SetOn(p.status.Paused)
	p.retrySome.SetEnabled(p.status.Backlog.Dead > 0)
	p.retryAll.SetEnabled(p.status.Backlog.Dead > 0)
	w.Show(p.letters.View, p.status.Backlog.Dead > 0)
	w.Show(p.none, p.status.Backlog.Dead == 0)
	w.Show(p.alerts.view, len(p.status.Alerts) > 0)
	p.alerts.show(func() (notices []fyne.CanvasObject) {
		for _, alert := range p.status.Alerts {
			notices = append(notices, w.Notice(warn(p.Phrase(alert.Text)), ""))
		}
		return notices
	}, p.status.Alerts)
	if !p.reading.busy() && time.Since(p.lastRequested) >= overviewPace {
		p.read()
	} else if news {
		p.changed()
	}
}

func (p *overviewPage) read() {
	type reading struct {
		points []metrics.Point
		dead   []capture.Summary
	}
	p.lastRequested = time.Now()
	span, anyDead := []time.Duration{5 * time.Minute, time.Hour, 24 * time.Hour}[p.period.Index()], p.status.Backlog.Dead > 0
	load(p.shell, &p.reading, func(ctx context.Context) (r reading, err error) {
		if r.points, err = p.session.History(ctx, engine.HistoryRequest{Span: span, Points: chartBars}); err == nil && anyDead {
			r.dead, err = p.archive.List(ctx, "state:dead", engine.Page{Limit: listedDead})
		}
		return r, err
	}, func(r reading, err error) {
		if err != nil {
			p.tell(bad(p.sentence(err.Error())), "")
			return
		}
		if !slices.EqualFunc(r.dead[:min(len(r.dead), len(p.dead))], p.dead, func(a, b capture.Summary) bool { return a.ID == b.ID }) {
			p.letters.Mark(-1)
		}
		p.dead = r.dead
		p.letters.Refresh()
		p.plot(r.points, span/chartBars)
	})
}

func (p *overviewPage) plot(points []metrics.Point, bar time.Duration) {
	layout := "15:04"
	if bar < time.Minute {
		layout = time.TimeOnly
	}
	var labels []string
	var arrivals, failures, latency, backlog []float64
	p.total = metrics.Point{}
	for _, point := range points {
		labels = append(labels, point.At.Local().Format(layout))
		arrivals, failures = append(arrivals, float64(point.Arrivals)), append(failures, float64(point.Failures))
		latency, backlog = append(latency, float64(point.Latency())/float64(time.Millisecond)), append(backlog, float64(point.Waiting))
		p.total.Add(point)
	}
	each := p.F("per %s", p.duration(bar))
	p.arrivals.Set(arrivals, labels, each)
	p.failures.Set(failures, labels, each)
	p.latency.Set(latency, labels, p.F("mean; slowest %s", p.duration(p.total.MaxLatency)))
	p.backlog.Set(backlog, labels, p.F("at most %d", p.total.Waiting))
	p.figures.Refresh()
}
