package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// callerWait is how long a caller may keep the owner waiting, for its request or to take a frame.
const callerWait = time.Minute

type server struct {
	engine   *engine.Engine
	listener *net.UnixListener
	work     sync.WaitGroup
}

// serve must be called with the folder's lock held, which makes any socket there a stale one.
func serve(dir datadir.Dir, e *engine.Engine) (*server, error) {
	path, err := dir.Socket()
	if err != nil {
		return nil, err
	}
	_ = os.Remove(path)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, fmt.Errorf("open the control socket: %w", err)
	}
	_ = os.Chmod(path, 0o600) // its folder is private already
	s := &server{engine: e, listener: listener}
	s.work.Go(func() {
		for {
			conn, err := listener.AcceptUnix()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(ownerPoll) // out of descriptors, say
				continue
			}
			s.work.Go(func() { s.handle(newLink(conn)) })
		}
	})
	return s, nil
}

func (s *server) stopAccepting() { _ = s.listener.Close() }

func (s *server) wait() { s.work.Wait() }

// command returns the engine's method of that name, if it has the shape of a command.
func (s *server) command(name string) (reflect.Value, bool) {
	method := reflect.ValueOf(s.engine).MethodByName(name)
	if !method.IsValid() {
		return method, false
	}
	t := method.Type()
	return method, (t.NumIn() == 2 || t.NumIn() == 3) && t.In(0) == reflect.TypeFor[context.Context]() && t.NumOut() == 2
}

func (s *server) handle(l *link) {
	defer l.conn.Close()
	_ = l.conn.SetDeadline(time.Now().Add(callerWait))
	var name string
	if l.send(engine.Version) != nil || l.decoder.Decode(&name) != nil {
		return
	}
	method, ok := s.command(name)
	if !ok {
		return
	}
	req := reflect.New(method.Type().In(1))
	if l.decoder.DecodeValue(req) != nil {
		return
	}
	_ = l.conn.SetDeadline(time.Time{})

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s.work.Go(func() {
		_, _ = l.conn.Read(make([]byte, 1))
		cancel()
	})
	var sending sync.Mutex
	send := func(f frame, value reflect.Value) {
		sending.Lock()
		defer sending.Unlock()
		_ = l.conn.SetWriteDeadline(time.Now().Add(callerWait))
		if l.send(f, value.Interface()) != nil {
			_ = l.conn.Close()
		}
	}
	result := reflect.Zero(method.Type().Out(0))
	err := s.engine.Run(ctx, func(ctx context.Context) error {
		args := []reflect.Value{reflect.ValueOf(ctx), req.Elem()}
		if method.Type().NumIn() == 3 {
			args = append(args, reflect.MakeFunc(method.Type().In(2), func(progress []reflect.Value) []reflect.Value {
				send(frame{}, progress[0])
				return nil
			}))
		}
		out := method.Call(args)
		result = out[0]
		err, _ := reflect.TypeAssert[error](out[1])
		return err
	})
	send(lastFrame(err), result)
}
