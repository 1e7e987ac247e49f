package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
)

var errNoAnswer = errors.New("the owner does not answer")

// dial returns once the owner has promised to see the command through.
func dial(dir datadir.Dir) (*link, error) {
	path, err := dir.Socket()
	if err != nil {
		return nil, err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return nil, errNoAnswer
	}
	l, version := newLink(conn), ""
	_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
	if err = l.decoder.Decode(&version); err != nil {
		err = errNoAnswer
	} else if version != engine.Version {
		err = fmt.Errorf("version %s of Hookdrill owns this data folder, and this is %s; restart the older one as the newer", version, engine.Version)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return l, conn.SetReadDeadline(time.Time{})
}

// call carries out a command, given as a method expression such as (*engine.Engine).Status.
func call[Request, Result any](ctx context.Context, s *Session, command func(*engine.Engine, context.Context, Request) (Result, error), req Request) (Result, error) {
	return carry(ctx, s, methodName(command), req, func(engine.None) {}, func(ctx context.Context, e *engine.Engine) (Result, error) {
		return command(e, ctx, req)
	})
}

// stream is call for a command that reports progress. progress may be nil.
func stream[Request, Progress, Result any](ctx context.Context, s *Session, command func(*engine.Engine, context.Context, Request, func(Progress)) (Result, error), req Request, progress func(Progress)) (Result, error) {
	if progress == nil {
		progress = func(Progress) {}
	}
	return carry(ctx, s, methodName(command), req, progress, func(ctx context.Context, e *engine.Engine) (Result, error) {
		return command(e, ctx, req, progress)
	})
}

func methodName(command any) string {
	name := runtime.FuncForPC(reflect.ValueOf(command).Pointer()).Name()
	return name[strings.LastIndexByte(name, '.')+1:]
}

func carry[Progress, Result any](ctx context.Context, s *Session, name string, req any, progress func(Progress), direct func(context.Context, *engine.Engine) (Result, error)) (result Result, err error) {
	e, l, err := s.reach(ctx)
	if err != nil {
		return result, err
	}
	if e != nil {
		err = e.Run(ctx, func(ctx context.Context) (err error) {
			result, err = direct(ctx, e)
			return err
		})
		return result, err
	}
	defer l.conn.Close()
	// A command is never sent twice: after a broken connection it may have run.
	err = l.send(name, req)
	defer context.AfterFunc(ctx, func() { _ = l.conn.CloseWrite() })()
	var f frame
	for err == nil && !f.Last {
		var p Progress
		if err = l.decoder.Decode(&f); err == nil && f.Last {
			err = l.decoder.Decode(&result)
		} else if err == nil {
			if err = l.decoder.Decode(&p); err == nil {
				progress(p)
			}
		}
	}
	switch {
	case err != nil:
		return result, fmt.Errorf("the owner of the data folder went away, so the outcome is unknown: %w", err)
	case f.Error != "" && ctx.Err() != nil:
		return result, ctx.Err()
	case f.Error != "":
		return result, remoteError{f}
	}
	return result, nil
}
