package app

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
)

// spawn runs work off the UI thread, and then what it returns on the UI
// thread, unless the window has closed meanwhile.
func (s *shell) spawn(work func() (then func())) {
	s.workers.Go(func() {
		if then := work(); s.ctx.Err() == nil {
			s.post(then)
		}
	})
}

// A loader reads one thing for display at a time. A newer load cancels the one
// before, so that a late result cannot replace what the user has since chosen.
type loader struct{ cancel context.CancelFunc }

func (l *loader) busy() bool { return l.cancel != nil }

func (l *loader) stop() {
	if l.cancel != nil {
		l.cancel()
		l.cancel = nil
	}
}

func load[T any](s *shell, l *loader, read func(context.Context) (T, error), show func(T, error)) {
	l.stop()
	ctx, cancel := context.WithCancel(s.ctx)
	l.cancel = cancel
	s.spawn(func() func() {
		value, err := read(ctx)
		return func() {
			if ctx.Err() == nil {
				l.stop()
				show(value, err)
			}
		}
	})
}

// after runs then once a pause has passed, unless the loader is stopped or used again first.
func (s *shell) after(l *loader, pause time.Duration, then func()) {
	load(s, l, func(ctx context.Context) (struct{}, error) {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		return struct{}{}, nil
	}, func(struct{}, error) { then() })
}

// do runs a short command. It shows an error, or else runs then, which may be nil.
func (s *shell) do(command func(context.Context) error, then func()) {
	fetch(s, func(ctx context.Context) (struct{}, error) { return struct{}{}, command(ctx) }, func(struct{}) {
		if then != nil {
			then()
		}
	})
}

// fetch is do for a command that has a result.
func fetch[T any](s *shell, command func(context.Context) (T, error), then func(T)) {
	s.spawn(func() func() {
		value, err := command(s.ctx)
		return func() {
			if s.changed(); err != nil {
				s.fail(err)
			} else {
				then(value)
			}
		}
	})
}

// A job is long work that shows in the status bar, where it can be cancelled.
type job struct {
	done, total atomic.Int64
	title       string
	label       *w.Text
	view        fyne.CanvasObject
}

// report may be called from any goroutine. A total of 0 is unknown.
func (j *job) report(done, total int) {
	j.done.Store(int64(done))
	j.total.Store(int64(total))
}

func (j *job) share() float32 {
	if total := j.total.Load(); total > 0 {
		return float32(j.done.Load()) / float32(total)
	}
	return 0
}

func (j *job) refresh() {
	switch done, total := j.done.Load(), j.total.Load(); {
	case total > 1:
		j.label.SetText(fmt.Sprintf("%s %d/%d", j.title, done, total))
	case done > 1:
		j.label.SetText(fmt.Sprintf("%s %d", j.title, done))
	}
	j.view.Refresh()
}

// runJob is fetch for long work.
func runJob[T any](s *shell, title string, work func(context.Context, *job) (T, error), then func(T)) {
	ctx, cancel := context.WithCancel(s.ctx)
	j := &job{title: title, label: w.Label(title, w.Style{Tone: theme.Muted})}
	j.view = w.Row(8, j.label, w.Meter(70, j.share), w.NewButton(w.Quiet, "", s.T("Cancel"), cancel))
	s.setJobs(append(s.jobs, j))
	s.spawn(func() func() {
		value, err := work(ctx, j)
		cancelled := ctx.Err() != nil && err != nil
		cancel()
		return func() {
			s.setJobs(slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j }))
			switch s.changed(); {
			case cancelled:
				s.tell(neutral(s.T("Cancelled")), "")
			case err != nil:
				s.fail(err)
			default:
				then(value)
			}
		}
	})
}

// setJobs shows the newest job; the others come back into view as it ends.
func (s *shell) setJobs(jobs []*job) {
	if s.jobs = jobs; len(jobs) == 0 {
		w.Replace(s.jobView)
	} else {
		w.Replace(s.jobView, jobs[len(jobs)-1].view)
	}
}

// A gauge is a writer that keeps nothing, and shows now and then how much it has been given.
type gauge struct {
	bytes int64
	due   time.Time
	show  func(bytes int64)
}

const gaugeEvery = 500 * time.Millisecond

// newGauge calls show on the UI thread until ctx ends.
func (s *shell) newGauge(ctx context.Context, show func(bytes int64)) *gauge {
	return &gauge{due: time.Now().Add(gaugeEvery), show: func(bytes int64) {
		s.post(func() {
			if ctx.Err() == nil {
				show(bytes)
			}
		})
	}}
}

func (g *gauge) Write(b []byte) (int, error) {
	if g.bytes += int64(len(b)); time.Now().After(g.due) {
		g.due = time.Now().Add(gaugeEvery)
		g.show(g.bytes)
	}
	return len(b), nil
}

// bind fixes a command's request.
func bind[Q, R any](command func(context.Context, Q) (R, error), request Q) func(context.Context) (R, error) {
	return func(ctx context.Context) (R, error) { return command(ctx, request) }
}

// given is bind for a command that has no result.
func given[Q any](command func(context.Context, Q) error, request Q) func(context.Context) error {
	return func(ctx context.Context) error { return command(ctx, request) }
}

// void is bind for a command whose result is not needed.
func void[Q, R any](command func(context.Context, Q) (R, error), request Q) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := command(ctx, request)
		return err
	}
}

// A section is a column of widgets that is built again only when its data changes.
type section struct {
	view  *fyne.Container
	shown []any
}

func newSection(gap float32) *section { return &section{view: w.Column(gap)} }

func (s *section) show(build func() []fyne.CanvasObject, data ...any) {
	if !reflect.DeepEqual(s.shown, data) {
		s.shown = data
		w.Replace(s.view, build()...)
	}
}

func views(objects ...fyne.CanvasObject) []fyne.CanvasObject { return objects }
