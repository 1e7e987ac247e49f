package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/process"
)

// A setup is where the endpoints and processes come from. It is replaced whole, never changed.
type setup struct {
	settings   Settings
	flags      []config.Endpoint   // given to this run alone
	file       *config.File        // nil when none is open
	supervisor *process.Supervisor // nil unless the file's commands may run
	agreed     bool
	listener   *listener // nil until Listen has succeeded
}

// endpoints returns the definitions in force: the flags', else the file's, else the saved ones.
func (s *setup) endpoints() []config.Endpoint {
	switch {
	case s.flags != nil:
		return slices.Clone(s.flags)
	case s.fromFile():
		return slices.Clone(s.file.Endpoints)
	case len(s.settings.Endpoints) > 0:
		return slices.Clone(s.settings.Endpoints)
	}
	return []config.Endpoint{{Name: config.DefaultEndpoint}}
}

// usesSaved reports whether saved secrets apply. They give way only to a variable that this run's own endpoint names.
func (s *setup) usesSaved(d config.Endpoint) bool { return s.flags == nil || d.SecretEnv == "" }

func (s *setup) fromFile() bool { return s.flags == nil && s.file != nil && len(s.file.Endpoints) > 0 }

func (e *Engine) current() setup {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.setup
}

func (e *Engine) adopt(s setup) {
	e.mu.Lock()
	e.setup = s
	e.mu.Unlock()
	e.watchers.changed()
}

// reconfigure lets edit change a copy of the setup, and puts that in force only
// if its endpoints are sound and its settings have been saved.
func (e *Engine) reconfigure(edit func(*setup) error) error {
	e.setupChange.Lock()
	defer e.setupChange.Unlock()
	before := e.current()
	s := before
	if err := edit(&s); err != nil {
		return err
	}
	if s.listener != nil {
		s.settings.LastRun = s.endpoints()
	}
	r, err := e.buildRoutes(&s)
	if err == nil && !reflect.DeepEqual(s.settings, before.settings) {
		err = e.saveSettings(s.settings)
	}
	if err != nil {
		return err
	}
	e.routes.Swap(r).close()
	e.adopt(s)
	if s.listener != nil {
		e.startWorkers(r)
	}
	if before.supervisor != nil && before.supervisor != s.supervisor {
		return before.supervisor.Close()
	}
	return nil
}

// Reload reads the provider definitions and the saved secrets again.
func (e *Engine) Reload(context.Context, None) (None, error) {
	catalog, err := e.archive.Catalog()
	if err != nil {
		return None{}, err
	}
	old := e.catalog.Swap(catalog)
	if err = e.reconfigure(func(*setup) error { return nil }); err != nil {
		e.catalog.Store(old)
	}
	return None{}, err
}

// editEndpoints changes the saved endpoints, or this run's own if flags gave them.
func (e *Engine) editEndpoints(edit func([]config.Endpoint) ([]config.Endpoint, error)) error {
	return e.reconfigure(func(s *setup) error {
		if s.fromFile() {
			return fmt.Errorf("the endpoints come from %s: edit that file and open it again, or close it", s.file.Path)
		}
		edited, err := edit(s.endpoints())
		if err != nil {
			return err
		}
		if s.flags != nil {
			s.flags = edited
		} else {
			s.settings.Endpoints = edited
		}
		return config.CheckEndpoints(edited)
	})
}

// SaveEndpoint adds an endpoint, or replaces the one with its name. A name
// never changes, because captures, their queue and saved secrets go by it.
func (e *Engine) SaveEndpoint(_ context.Context, endpoint config.Endpoint) (None, error) {
	return None{}, e.editEndpoints(func(all []config.Endpoint) ([]config.Endpoint, error) {
		if i := slices.IndexFunc(all, func(old config.Endpoint) bool { return old.Name == endpoint.Name }); i >= 0 {
			all[i] = endpoint
			return all, nil
		}
		// The endpoint that stands in until there is one gives way to a real one.
		if len(all) == 1 && all[0].Path == "" {
			all = nil
		}
		return append(all, endpoint), nil
	})
}

// RemoveEndpoint removes an endpoint with its saved secrets. Its captures stay.
func (e *Engine) RemoveEndpoint(_ context.Context, name string) (None, error) {
	err := e.editEndpoints(func(all []config.Endpoint) ([]config.Endpoint, error) {
		i := slices.IndexFunc(all, func(old config.Endpoint) bool { return old.Name == name })
		if i < 0 {
			return nil, errNoEndpoint(name)
		}
		if len(all) == 1 {
			return nil, errors.New("the last endpoint cannot be removed; edit it instead")
		}
		return slices.Delete(all, i, i+1), nil
	})
	if err != nil {
		return None{}, err
	}
	return None{}, e.reconfigure(func(*setup) error { return e.archive.secrets.Delete(name, "") })
}

func errNoEndpoint(name string) error { return fmt.Errorf("there is no endpoint %q", name) }
