// Package engine is everything that Hookdrill does, in the order that it does
// it. An Engine owns a data folder and carries out commands; an Archive reads
// one. The window and the CLI are fronts over these two.
//
// A command is a method of the form func(context.Context, Request) (Result,
// error), perhaps with a last progress argument, over plain data, so that
// package control can carry it between processes.
package engine

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/ingress"
	"github.com/hookdrill/hookdrill/internal/metrics"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/providerapi"
	"github.com/hookdrill/hookdrill/internal/scrub"
	"github.com/hookdrill/hookdrill/internal/store"
)

// None is the request or result of a command that has none.
type None struct{}

// ErrNotListening is returned by commands that need a running listener.
var ErrNotListening = errors.New("nothing is listening on this data folder: start `hookdrill listen` or open the window")

// An Engine owns a data folder. It receives and delivers nothing until Listen.
type Engine struct {
	archive      *Archive
	writer       *store.Writer
	unlock       func()
	log          *slog.Logger
	logFile      io.Closer
	catalog      atomic.Pointer[provider.Catalog]
	testKeys     *provider.TestKeys
	certificates *providerapi.Certificates
	metrics      *metrics.Recorder
	gate         *ingress.Gate
	guard        *guard
	mask         *scrub.Mask // knows every secret used in this run
	watchers     watchers
	backlog      backlogCache

	ctx     context.Context // ends when the engine closes
	cancel  context.CancelFunc
	closing sync.RWMutex // held to join work, and to end ctx
	work    sync.WaitGroup

	faults  fault.Set
	frozen  sync.Map     // the id of the fault that paused a process, by its name; 0 for a replay's own
	samples sync.Map     // the events that Send is sending to this engine
	echoes  sync.Map     // by its token, the reply that each of the doctor's round trips waits for
	timed   atomic.Int32 // events whose effect is being waited for
	paused  atomic.Bool
	routes  atomic.Pointer[routes]
	way     atomic.Pointer[way] // the tunnel, if one has been asked for

	drilling sync.Map // paths of the files whose drills are running, to the *process.Supervisor of a run that has its own

	oneAtATime    sync.Mutex // serialises arrivals at endpoints that deliver each event once
	recovering    sync.Mutex // serialises looking for an event and storing it as rebuilt
	addressChange sync.Mutex // serialises edits of providers' address lists
	tunnelChange  sync.Mutex // serialises opening and closing the tunnel
	setupChange   sync.Mutex // serialises changes of settings, endpoints, secrets and file

	mu      sync.Mutex // guards what follows, and is never held for long
	setup   setup
	standIn standIn
	alerts  []metrics.Alert
}

// Open makes this process the folder's owner, or returns datadir.ErrOwned.
func Open(dir datadir.Dir) (_ *Engine, err error) {
	e := &Engine{testKeys: provider.LoadTestKeys(dir.Keys()), certificates: providerapi.NewCertificates(), guard: newGuard(dir), mask: scrub.NewMask()}
	if e.unlock, err = dir.Lock(); err != nil {
		return nil, err
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.log, e.logFile = openLog(dir)
	e.metrics = metrics.NewRecorder(e.queueFigures)
	defer func() {
		if err != nil {
			_ = e.Close()
		}
	}()
	if e.writer, err = store.OpenWriter(dir.Database()); err != nil {
		return nil, err
	}
	if e.archive, err = OpenArchive(dir); err != nil {
		return nil, err
	}
	if err := e.endTunnelLog(); err != nil {
		return nil, err
	}
	catalog, err := e.archive.Catalog()
	if err != nil {
		return nil, err
	}
	e.catalog.Store(catalog)
	e.certificates.Trusts = func(url string) bool { return e.catalog.Load().TrustsCertificateURL(url) }
	if e.setup.settings, err = e.archive.Settings(); err != nil {
		return nil, err
	}
	spool := dir.Join("spool")
	e.gate = ingress.NewGate(spool, ingress.DefaultLimits())
	return e, errors.Join(os.RemoveAll(spool), os.Mkdir(spool, 0o700))
}

// Archive reads the engine's data folder. It is closed with the engine.
func (e *Engine) Archive() *Archive { return e.archive }

// Close stops the tunnel, the listener and the user's processes, and gives up the folder.
func (e *Engine) Close() error {
	e.closeTunnel()
	if l := e.listening(); l != nil {
		l.close()
	}
	e.closing.Lock()
	e.cancel()
	e.closing.Unlock()
	e.work.Wait()

	e.routes.Load().close()
	err := e.stopStandIn()
	if s := e.current().supervisor; s != nil {
		err = errors.Join(err, s.Close())
	}
	if e.archive != nil {
		err = errors.Join(err, e.archive.Close())
	}
	if e.writer != nil {
		err = errors.Join(err, e.writer.Close())
	}
	_ = e.logFile.Close()
	e.unlock()
	return err
}

// enter counts the caller as work that Close waits for, and reports false once
// the engine is closing. After true, the caller must call e.work.Done.
func (e *Engine) enter() bool {
	e.closing.RLock()
	defer e.closing.RUnlock()
	if e.ctx.Err() != nil {
		return false
	}
	e.work.Add(1)
	return true
}

// spawn runs f in the background unless the engine is closing. f must return soon after e.ctx ends.
func (e *Engine) spawn(f func()) {
	if e.enter() {
		go func() {
			defer e.work.Done()
			f()
		}()
	}
}

// Run carries out a command so that Close cancels it and waits for it.
func (e *Engine) Run(ctx context.Context, command func(context.Context) error) error {
	if !e.enter() {
		return errors.New("the owner of the data folder is shutting down")
	}
	defer e.work.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	return command(ctx)
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	return waitFor(ctx, nil, d)
}

// waitFor waits for a signal or for d to pass, and reports whether ctx is still live.
func waitFor(ctx context.Context, signal <-chan struct{}, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-signal:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// A bell wakes one waiter, however often it is rung meanwhile.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
