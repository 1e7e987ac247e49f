package engine

import (
	"cmp"
	"context"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/providerapi"
	"github.com/hookdrill/hookdrill/internal/query"
)

// DefaultStandInAddr is where the provider API stand-in is unless the user says otherwise.
const DefaultStandInAddr = "127.0.0.1:4243"

type standIn struct {
	server  *providerapi.StandIn // nil when it is off
	failure string
}

// StandInStatus describes the provider API stand-in. URL is "" when it is off.
type StandInStatus struct{ URL, Failure string }

func (s standIn) status() StandInStatus {
	if s.server == nil {
		return StandInStatus{}
	}
	return StandInStatus{s.server.URL(), s.failure}
}

// A StandInRequest starts, changes or stops the stand-in.
type StandInRequest struct {
	Stop    bool
	Addr    string // on loopback; used only when it starts
	Failure string // "", "500", "timeout", "moved-on" or "unknown"
}

// StandIn serves the providers' GET-object calls from what has been captured or
// sent, so that a handler which re-reads the object works offline.
func (e *Engine) StandIn(_ context.Context, req StandInRequest) (status StandInStatus, err error) {
	defer e.watchers.changed()
	if req.Stop {
		return status, e.stopStandIn()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	server := e.standIn.server
	if server == nil {
		if server, err = providerapi.StartStandIn(listenAddress(cmp.Or(req.Addr, DefaultStandInAddr)), e.latestAbout); err != nil {
			return status, err
		}
	}
	if err = server.Fail(req.Failure); err == nil {
		e.standIn = standIn{server, req.Failure}
	} else if e.standIn.server == nil {
		_ = server.Close()
	}
	return e.standIn.status(), err
}

func (e *Engine) stopStandIn() error {
	e.mu.Lock()
	server := e.standIn.server
	e.standIn = standIn{}
	e.mu.Unlock()
	if server == nil {
		return nil
	}
	return server.Close()
}

// teachStandIn makes the stand-in agree with a request that is about to be sent.
func (e *Engine) teachStandIn(provider string, req *capture.Request) {
	e.mu.Lock()
	server := e.standIn.server
	e.mu.Unlock()
	if server != nil {
		server.Learn(provider, req)
	}
}

// latestAbout passes over what is unproven, or a forgery would vouch for itself.
func (e *Engine) latestAbout(provider, id string) *capture.Request {
	for _, field := range []string{" object:", " event:"} {
		text := "verdict:valid,unchecked -is:refused provider:" + query.Quote(provider) + field + query.Quote(id)
		for c, err := range e.archive.reader.Records(e.archive.Find(e.ctx, text, Page{Newest: true, Limit: 1})) {
			if err == nil {
				return &c.Request
			}
		}
	}
	return nil
}
