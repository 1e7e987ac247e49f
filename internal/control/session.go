// Package control gives both fronts one way to command a data folder's engine:
// directly if this process owns the folder, and otherwise over the owner's
// Unix socket, which neither a web page nor a tunnel can reach.
package control

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/store"
)

// An owner holds the lock a moment before its socket answers, and a moment after.
const (
	ownerWait = 30 * time.Second
	ownerPoll = 10 * time.Millisecond
)

// A Session carries out commands. If nothing owns the folder at its first
// command, it becomes the owner until it is closed. It is safe for concurrent use.
type Session struct {
	dir datadir.Dir

	mu      sync.Mutex
	engine  *engine.Engine // set while this process is the owner
	server  *server
	archive *engine.Archive
	closed  bool
}

// Open touches nothing until the first command or read.
func Open(dir datadir.Dir) *Session { return &Session{dir: dir} }

// Dir returns the data folder.
func (s *Session) Dir() datadir.Dir { return s.dir }

// An OwnedError says that another process is listening on the folder.
type OwnedError struct {
	Dir    datadir.Dir
	Status engine.Status
}

func (e *OwnedError) Error() string {
	return fmt.Sprintf("another Hookdrill (process %d) is listening at %s with the data folder %s; use it, stop it, or name another folder with --data",
		e.Status.PID, e.Status.LocalURL, e.Dir)
}

// Own makes this process the owner, so that it can call Listen on the engine.
// It waits out another process's one-off command, but returns an *OwnedError
// if that process is listening. The session can then still command that one.
// waiting, if not nil, is told once which process has kept it waiting for a second.
func (s *Session) Own(ctx context.Context, waiting func(pid int)) (*engine.Engine, error) {
	for began := time.Now(); ; time.Sleep(ownerPoll) {
		status, err := s.Status(ctx, engine.StatusRequest{})
		if e := s.owned(); e != nil {
			return e, nil
		}
		switch {
		case err != nil:
			return nil, err
		case status.Listening:
			return nil, &OwnedError{s.dir, status}
		case status.StandIn.URL != "": // it serves until it is interrupted
			return nil, fmt.Errorf("`hookdrill stand-in` (process %d) holds the data folder %s; stop it, and start it again once this is listening", status.PID, s.dir)
		case time.Since(began) > ownerWait:
			return nil, fmt.Errorf("another Hookdrill (process %d) is busy with the data folder %s; wait for it, or name another folder with --data", status.PID, s.dir)
		case time.Since(began) > time.Second && waiting != nil:
			waiting(status.PID)
			waiting = nil
		}
	}
}

func (s *Session) owned() *engine.Engine {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.engine
}

// reach returns the engine if this process is or can become the owner, and otherwise a link to the owner.
func (s *Session) reach(ctx context.Context) (*engine.Engine, *link, error) {
	for deadline := time.Now().Add(ownerWait); ; time.Sleep(ownerPoll) {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		e, err := s.takeOver()
		if !errors.Is(err, datadir.ErrOwned) {
			return e, nil, err
		}
		l, err := dial(s.dir)
		if !errors.Is(err, errNoAnswer) {
			return nil, l, err
		}
		if time.Now().After(deadline) {
			return nil, nil, fmt.Errorf("another Hookdrill owns the data folder %s and does not answer", s.dir)
		}
	}
}

func (s *Session) takeOver() (*engine.Engine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the session is closed")
	}
	if s.engine != nil {
		return s.engine, nil
	}
	e, err := engine.Open(s.dir)
	if err != nil {
		return nil, err
	}
	if s.server, err = serve(s.dir, e); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	s.engine = e
	return e, nil
}

// Archive reads the folder directly, without its owner. It is closed with the session.
func (s *Session) Archive(ctx context.Context) (*engine.Archive, error) {
	archive, err := s.openArchive()
	if !errors.Is(err, store.ErrNotReady) && (err != nil || !archive.NeedsOwner()) {
		return archive, err
	}
	if _, err := s.Status(ctx, engine.StatusRequest{}); err != nil { // any owner sets the database up
		return nil, err
	}
	return s.openArchive()
}

func (s *Session) openArchive() (_ *engine.Archive, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.archive == nil {
		s.archive, err = engine.OpenArchive(s.dir)
	}
	return s.archive, err
}

// Close ends the engine if this process owns it. An owner that was not
// listening first lets other processes' commands finish.
func (s *Session) Close() error {
	s.mu.Lock()
	e, archive := s.engine, s.archive
	s.engine, s.archive, s.closed = nil, nil, true
	s.mu.Unlock()
	var err error
	if archive != nil {
		err = archive.Close()
	}
	if e == nil {
		return err
	}
	s.server.stopAccepting()
	if !e.Listening() {
		s.server.wait()
	}
	err = errors.Join(err, e.Close())
	s.server.wait()
	return err
}

// Catalog reads the provider definitions, the user's own included. It needs no database.
func (s *Session) Catalog() (*provider.Catalog, error) { return provider.Load(s.dir.Providers()) }

// IsOwner reports whether commands have been running in this process.
func (s *Session) IsOwner() bool { return s.owned() != nil }
