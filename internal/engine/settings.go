package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/metrics"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
)

// DefaultAddr is where the local listener is unless the user says otherwise.
const DefaultAddr = "127.0.0.1:4242"

// Settings are what a data folder remembers between runs. They hold no secret.
type Settings struct {
	Addr       string             `json:",omitzero"`
	Endpoints  []config.Endpoint  `json:",omitzero"`
	File       string             `json:",omitzero"` // a hookdrill.toml opened in the window
	Agreed     string             `json:",omitzero"` // the digest of its commands, once agreed to
	Tunnel     kinds.Spec         `json:",omitzero"` // the last one used; never opened unasked
	Retention  Retention          `json:",omitzero"`
	LastRun    []config.Endpoint  `json:",omitzero"` // the endpoints last listened with, wherever they came from
	Labelled   map[string]int     `json:",omitzero"` // by endpoint, the number in the last label picked for a secret
	Thresholds metrics.Thresholds `json:",omitzero"`
}

func settingsPath(dir datadir.Dir) string { return dir.Join("settings.json") }

// Settings returns the saved settings.
func (a *Archive) Settings() (Settings, error) {
	var s Settings
	text, err := os.ReadFile(settingsPath(a.dir))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	if err != nil {
		return s, fmt.Errorf("read %s: %w", settingsPath(a.dir), err)
	}
	return s, nil
}

func (e *Engine) saveSettings(s Settings) error {
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return datadir.WriteFile(settingsPath(e.archive.dir), text)
}

// remember changes and saves settings that do not affect the endpoints.
func (e *Engine) remember(edit func(*Settings)) error {
	e.setupChange.Lock()
	defer e.setupChange.Unlock()
	s := e.current()
	edit(&s.settings)
	if err := e.saveSettings(s.settings); err != nil {
		return err
	}
	e.adopt(s)
	return nil
}

// SetThresholds says when to raise alerts, from now on and in later runs.
func (e *Engine) SetThresholds(_ context.Context, t metrics.Thresholds) (None, error) {
	if err := t.Check(); err != nil {
		return None{}, err
	}
	return None{}, e.remember(func(s *Settings) { s.Thresholds = t })
}
