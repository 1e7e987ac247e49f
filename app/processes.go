package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/process"
)

// processPane lists the open file's processes above their log.
type processPane struct {
	*ui
	view, filled fyne.CanvasObject
	rows, empty  *section
	only         *w.Select
	log          *w.List
	whole        *w.Text // the selected line, wrapped
	lines        []process.Line
	reading      loader
}

func newProcessPane(u *ui) *processPane {
	p := &processPane{ui: u, rows: newSection(6), empty: newSection(0), only: w.NewSelect(w.Chip, nil, ""), whole: w.Paragraph("", w.Style{Mono: true})}
	p.log = w.NewList(18, func() int { return len(p.lines) }, func(painter *w.Painter, i int, b w.Box) {
		line, tone := p.lines[i], theme.Text
		if line.Event {
			tone = theme.Accent
		}
		b.Left(14)
		painter.Text(b.Left(66), line.At.Local().Format(time.TimeOnly), w.Style{Mono: true, Tone: theme.Faint})
		painter.Text(b.Left(70), line.Process, w.Style{Mono: true, Tone: theme.Muted})
		painter.Text(b, line.Text, w.Style{Mono: true, Tone: tone})
	})
	p.log.Multiple = true
	p.log.OnSelect = func() {
		if i := p.log.Current(); i >= 0 {
			p.whole.SetText(capture.Shorten(p.lines[i].Text, 500))
		}
	}
	p.log.OnCopy = func() {
		var text strings.Builder
		for _, i := range p.log.Selection() {
			fmt.Fprintln(&text, exactly(p.lines[i].At), p.lines[i].Process, capture.Printable(p.lines[i].Text))
		}
		u.copy(text.String())
	}
	p.log.Menu = func() *fyne.Menu { return fyne.NewMenu("", fyne.NewMenuItem(u.T("Copy selected lines"), p.log.OnCopy)) }
	p.only.OnChanged = func(string) {
		p.log.Mark(-1)
		p.readLog()
	}
	all := func(action string) func() { return func() { p.act(action, "") } }
	p.filled = w.Column(0,
		w.Pad(14, 10, w.Column(8, titled(u.T("Processes"), button(u.T("Start all"), all(engine.Start)), button(u.T("Stop all"), all(engine.Stop))), p.rows.view)),
		w.Rule(), w.Pad(14, 4, w.Row(6, w.Grow(subheading(u.T("Log"))), p.only.Button)), w.Grow(p.log), w.Pad(14, 4, p.whole))
	p.view = container.NewStack(p.filled, p.empty.view)
	return p
}

func (p *processPane) act(action, name string) {
	runJob(p.shell, joined(p.T("Processes"), name), func(ctx context.Context, _ *job) ([]process.Status, error) {
		return p.session.Process(ctx, engine.ProcessRequest{Action: action, Name: name})
	}, func([]process.Status) {})
}

func (p *processPane) refresh() {
	s := &p.status
	w.Show(p.filled, len(s.Processes) > 0)
	w.Show(p.empty.view, len(s.Processes) == 0)
	p.empty.show(func() []fyne.CanvasObject {
		return views(w.Grow(w.Empty(theme.IconPlay, p.T("No processes"),
			p.T("List your handler and worker as [[process]] entries in a hookdrill.toml. Hookdrill then starts them, shows their logs, and can kill them at the worst moment."),
			p.fileButtons()...)))
	}, s.File, s.FileAgreed)
	p.rows.show(p.buildRows, s.Processes)
	options := []w.Option{{Label: p.T("All processes")}}
	for _, proc := range s.Processes {
		options = append(options, w.Option{Value: proc.Name, Label: proc.Name})
	}
	if p.only.Set(options, p.only.Value()); len(s.Processes) > 0 && !p.reading.busy() {
		p.readLog()
	}
}

// fileButtons lead to an open hookdrill.toml whose commands may run.
func (u *ui) fileButtons() []fyne.CanvasObject {
	switch path := u.status.File; {
	case path == "":
		return views(primary(u.T("Write a new hookdrill.toml…"), u.starterDialog), button(u.T("Open hookdrill.toml…"), u.chooseFile))
	case !u.status.FileAgreed:
		return views(primary(u.T("Review commands…"), func() { u.openFile(path, nil) }))
	default:
		return views(button(u.T("Reload"), func() { u.openFile(path, nil) }))
	}
}

// readLog keeps the view at the end if it was there, and the selection on its line.
func (p *processPane) readLog() {
	load(p.shell, &p.reading, bind(p.session.Logs, engine.LogsRequest{Name: p.only.Value()}), func(lines []process.Line, err error) {
		if n := len(lines); err != nil || n == len(p.lines) && (n == 0 || lines[n-1] == p.lines[n-1]) {
			return
		}
		_, to := p.log.InView()
		top, dropped := float64(len(lines)), 0
		if len(lines) > 0 {
			dropped = max(0, slices.Index(p.lines, lines[0]))
		}
		if to < len(p.lines) {
			top = p.log.Top() - float64(dropped)
		}
		if p.lines = lines; dropped > 0 {
			p.log.Mark(max(-1, p.log.Current()-dropped))
		}
		p.log.ScrollTo(top)
	})
}

func (s *shell) processState(state process.State) w.Status {
	switch state {
	case process.Running:
		return good(s.T("running"))
	case process.Starting:
		return waiting(s.T("starting"))
	case process.Paused:
		return warn(s.T("paused"))
	case process.Killed:
		return bad(s.T("killed"))
	case process.Exited:
		return bad(s.T("exited"))
	}
	return neutral(s.T("stopped"))
}

func (p *processPane) buildRows() []fyne.CanvasObject {
	var rows []fyne.CanvasObject
	for _, s := range p.status.Processes {
		head := w.Row(2, w.Label(s.Name, w.Style{Bold: true}), w.Pad(6, 0, w.Badge(p.processState(s.State))), w.Grow())
		add := func(label, action string) { head.Add(link(label, func() { p.act(action, s.Name) })) }
		switch s.State {
		case process.Running:
			add(p.T("Pause"), engine.Pause)
		case process.Paused:
			add(p.T("Resume"), engine.Resume)
		}
		about := s.Role
		if s.PID == 0 {
			add(p.T("Start"), engine.Start)
		} else {
			add(p.T("Restart"), engine.Restart)
			add(p.T("Stop"), engine.Stop)
			add(p.T("Kill"), engine.Kill)
			about = joined(about, fmt.Sprintf("pid %d", s.PID))
		}
		row := w.Column(1, head, w.Line(joined(about, s.Run), w.Style{Tone: theme.Muted, Size: theme.Small}))
		if s.Message != "" {
			row.Add(w.Paragraph(capture.Shorten(p.sentence(s.Message), 300), w.Style{Tone: theme.Bad}))
		}
		rows = append(rows, w.Outlined(w.Pad(10, 5, row)))
	}
	return rows
}
