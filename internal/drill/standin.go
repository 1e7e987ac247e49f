package drill

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/providerapi"
)

// A standIn plays the provider's API for a handler that re-reads the object. It
// knows only the objects of this run's genuine events.
type standIn struct {
	objects sync.Map    // an object's or event's id to *capture.Request
	asked   atomic.Bool // the app has looked an object up
}

func (s *standIn) learn(about capture.Event, req capture.Request) {
	s.objects.Store(about.EventID, &req)
	s.objects.Store(about.ObjectID, &req)
}

func (s *standIn) forget(id string) { s.objects.Delete(id) }

func (s *standIn) lookUp(_, id string) *capture.Request {
	s.asked.Store(true)
	found, _ := s.objects.Load(id)
	req, _ := found.(*capture.Request)
	return req
}

func (r *rig) startStandIn() error {
	r.api = &standIn{}
	server, err := providerapi.StartStandIn(cmp.Or(r.settings.API, "127.0.0.1:0"), r.api.lookUp)
	if err != nil {
		return fmt.Errorf("[drill] api: %w", err)
	}
	r.closers = append(r.closers, server)
	// Each URL is in the form that the provider's own libraries take as their base.
	base := server.URL()
	if r.provider.Name() == "yookassa" {
		base += "/v3"
	}
	r.Env = append(slices.Clip(r.Env), "HOOKDRILL_API_URL="+base)
	if r.settings.APIURLEnv != "" {
		if r.settings.API == "" && (r.Supervisor != nil || len(r.File.Processes) == 0) {
			r.notes = append(r.notes, "The app was already running, so api_url_env could not reach it. Give the stand-in a fixed address with api.")
		}
		r.Env = append(r.Env, r.settings.APIURLEnv+"="+base)
	}
	return nil
}
