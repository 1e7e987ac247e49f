package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/process"
)

// A Level is how much a notice matters.
type Level string

// The levels.
const (
	Info    Level = "info"
	Warning Level = "warning"
	Failure Level = "failure"
	Alert   Level = "alert"
)

// A Notice is a sentence for the user. Its text is printable.
type Notice struct {
	At    time.Time
	Level Level
	Text  string
}

// A Change says that something has changed, so that a front should look again.
type Change struct {
	Notices  []Notice
	Captures []capture.Summary // each as it is answered, checked or delivered, if asked for
	Skipped  int               // captures left out because the watcher fell behind
	Lines    []process.Line    // if asked for
	Raise    bool              // a second launch asks for the window
}

// A WatchRequest says what changes should carry.
type WatchRequest struct {
	Captures int // the most in one change
	Lines    bool
}

const (
	changeEvery = 50 * time.Millisecond
	keptNotices = 100
	keptLines   = 2000
)

// watchers never make the engine wait: a slow one gets fewer, larger changes.
type watchers struct {
	version atomic.Uint64

	mu      sync.Mutex
	all     []*watcher
	notices []Notice // the latest, for those who come later
	trouble time.Time
}

type watcher struct {
	WatchRequest
	pending Change
	wake    bell
}

func (ws *watchers) tell(edit func(*watcher)) {
	ws.version.Add(1)
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.all {
		edit(w)
		w.wake.ring()
	}
}

func (ws *watchers) changed() { ws.tell(func(*watcher) {}) }

func (ws *watchers) captured(s *capture.Summary) {
	ws.tell(func(w *watcher) {
		if len(w.pending.Captures) < w.Captures {
			w.pending.Captures = append(w.pending.Captures, *s)
		} else if w.Captures > 0 {
			w.pending.Skipped++
		}
	})
}

func (ws *watchers) line(l process.Line) {
	ws.tell(func(w *watcher) {
		if w.Lines && len(w.pending.Lines) < keptLines {
			w.pending.Lines = append(w.pending.Lines, l)
		}
	})
}

func latest(notices []Notice, n Notice) []Notice {
	return append(notices[max(0, len(notices)-keptNotices+1):], n)
}

func (e *Engine) notify(level Level, text string) {
	n, ws := Notice{time.Now(), level, capture.Printable(text)}, &e.watchers
	ws.version.Add(1)
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.notices = latest(ws.notices, n)
	for _, w := range ws.all {
		w.pending.Notices = latest(w.pending.Notices, n)
		w.wake.ring()
	}
}

// trouble reports a failure of Hookdrill's own that no caller is waiting to
// hear of. A full disk fails every request, so it speaks only now and then.
func (e *Engine) trouble(err error) {
	ws := &e.watchers
	ws.mu.Lock()
	quiet := time.Since(ws.trouble) < 5*time.Second
	if !quiet {
		ws.trouble = time.Now()
	}
	ws.mu.Unlock()
	if !quiet {
		e.log.Error("trouble", "error", err)
		e.notify(Failure, err.Error())
	}
}

// Watch calls changed at once, with this run's latest notices, and then after
// every change, at most twenty times a second, until ctx ends or the engine closes.
func (e *Engine) Watch(ctx context.Context, req WatchRequest, changed func(Change)) (None, error) {
	e.Subscribe(req)(ctx, changed)
	return None{}, nil
}

// Subscribe is Watch in two steps, for a front that must miss nothing of what it
// is about to start: changes are kept from now on, until watch hands them over.
func (e *Engine) Subscribe(req WatchRequest) (watch func(ctx context.Context, changed func(Change))) {
	w, ws := &watcher{WatchRequest: req, wake: newBell()}, &e.watchers
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.pending.Notices = slices.Clone(ws.notices)
	ws.all = append(ws.all, w)
	return func(ctx context.Context, changed func(Change)) { e.handOver(ctx, w, changed) }
}

func (e *Engine) handOver(ctx context.Context, w *watcher, changed func(Change)) {
	ws := &e.watchers
	for last := false; !last; {
		last = ctx.Err() != nil || e.ctx.Err() != nil
		ws.mu.Lock()
		change := w.pending
		w.pending = Change{}
		if last {
			ws.all = slices.DeleteFunc(ws.all, func(other *watcher) bool { return other == w })
		}
		ws.mu.Unlock()
		changed(change)
		if !last && sleep(ctx, changeEvery) {
			select {
			case <-w.wake:
			case <-ctx.Done():
			case <-e.ctx.Done():
			}
		}
	}
}

// Raise asks the open window to come to the front.
func (e *Engine) Raise(context.Context, None) (None, error) {
	e.watchers.tell(func(w *watcher) { w.pending.Raise = true })
	return None{}, nil
}

// Report tells every watcher of a failure in work that nobody waits for. A nil
// error, or one that only says the work was cancelled, is passed over.
func (e *Engine) Report(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		for line := range strings.Lines(err.Error()) {
			e.notify(Failure, strings.TrimSuffix(line, "\n"))
		}
	}
}
