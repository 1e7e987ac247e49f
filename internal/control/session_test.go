package control_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/store"
)

func openSession(t *testing.T, dir datadir.Dir) *control.Session {
	s := control.Open(dir)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func listeningOwner(t *testing.T, dir datadir.Dir) *control.Session {
	s := openSession(t, dir)
	e, err := s.Own(t.Context(), nil)
	if err == nil {
		err = e.Listen(engine.ListenRequest{Addr: "127.0.0.1:0"})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestCommandsAreTheSameInProcessAndOverTheSocket(t *testing.T) {
	for _, way := range []string{"direct", "socket", "socket of a deep folder " + strings.Repeat("x", 120)} {
		dir := datadir.Dir(filepath.Join(t.TempDir(), way))
		s := listeningOwner(t, dir)
		if way != "direct" {
			s = openSession(t, dir)
		}
		ctx, cancel := context.WithCancel(t.Context())
		app := apptest.Start(t, func(r apptest.Request) string {
			if r.Number == 3 {
				cancel()
				return apptest.Hang
			}
			return apptest.Reply(200, "\xff\x00", "X-Raw: \xfe")
		})
		var replies []capture.Reply
		req := engine.SendRequest{Provider: "github", To: app.URL(), Times: 9}
		summary, err := s.Send(ctx, req, func(r engine.Replayed) { replies = append(replies, r.Attempt.Reply) })
		if err != nil || !summary.Cancelled || summary.Acknowledged != 2 || len(replies) != 3 || string(replies[0].Body) != "\xff\x00" || replies[0].Headers.Get("X-Raw") != "\xfe" || replies[2].Status != 0 {
			t.Errorf("%s: %+v, %+v, %v", way, summary, replies, err)
		}
		if _, err := s.Retry(t.Context(), engine.Selection{IDs: []int64{99}}); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s: %v", way, err)
		}
		if s.IsOwner() != (way == "direct") {
			t.Errorf("%s: the session's ownership is wrong", way)
		}
	}
}

func TestAWatcherSeesAnotherProcessesCommandAndEndsWithTheOwner(t *testing.T) {
	dir := datadir.Dir(t.TempDir())
	owner, watcher := listeningOwner(t, dir), openSession(t, dir)
	changes := make(chan engine.Change, 100)
	go func() {
		defer close(changes)
		_ = watcher.Watch(t.Context(), engine.WatchRequest{}, func(c engine.Change) { changes <- c })
	}()
	<-changes
	if err := openSession(t, dir).Raise(t.Context()); err != nil {
		t.Fatal(err)
	}
	for c := range changes {
		if c.Raise {
			_ = owner.Close()
		}
	}
	if owner.IsOwner() {
		t.Error("the watch ended before it saw the command")
	}
}

func TestSecondListenerIsToldWhoOwnsTheFolder(t *testing.T) {
	dir := datadir.Dir(t.TempDir())
	listeningOwner(t, dir)
	_, err := openSession(t, dir).Own(t.Context(), nil)
	if owned, ok := errors.AsType[*control.OwnedError](err); !ok || !strings.Contains(err.Error(), owned.Status.LocalURL) {
		t.Errorf("got %v", err)
	}
}

func TestAListenerDoesNotWaitOutALoneStandIn(t *testing.T) {
	dir := datadir.Dir(t.TempDir())
	if _, err := openSession(t, dir).StandIn(t.Context(), engine.StandInRequest{Addr: "127.0.0.1:0"}); err != nil {
		t.Fatal(err)
	}
	if _, err := openSession(t, dir).Own(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "hookdrill stand-in") {
		t.Errorf("got %v", err)
	}
}

func TestOneOffCommandsShareAFolder(t *testing.T) {
	dir, app := datadir.Dir(t.TempDir()), apptest.Start(t, nil)
	var commands sync.WaitGroup
	for range 12 {
		commands.Go(func() {
			s := control.Open(dir)
			summary, err := s.Send(t.Context(), engine.SendRequest{To: app.URL()}, nil)
			if err = errors.Join(err, s.Close()); err != nil || summary.Acknowledged != 1 {
				t.Errorf("%+v, %v", summary, err)
			}
		})
	}
	commands.Wait()
	s := openSession(t, dir)
	if status, err := s.Status(t.Context(), engine.StatusRequest{}); err != nil || status.Stored.Count != 12 || len(app.Requests()) != 12 {
		t.Errorf("%d stored and %d sent: %v", status.Stored.Count, len(app.Requests()), err)
	}
	if _, err := openSession(t, dir).ArmFaults(t.Context(), []string{"truncate"}); !errors.Is(err, engine.ErrNotListening) {
		t.Errorf("arming a fault with no listener gave %v", err)
	}
}
