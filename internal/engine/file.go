package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// FileInfo is what a user should see before letting a hookdrill.toml run anything.
type FileInfo struct {
	Path      string
	Endpoints []config.Endpoint
	Commands  []string // every shell command that it can run
	Digest    string   // changes with the processes and the drill table
	HasDrill  bool
}

// InspectFile reads a hookdrill.toml and runs nothing.
func InspectFile(path string) (FileInfo, error) {
	f, err := config.Load(path)
	if err != nil {
		return FileInfo{}, err
	}
	return describeFile(f), nil
}

func describeFile(f *config.File) FileInfo {
	text, _ := json.Marshal([]any{f.Path, f.Processes, f.Drill}) // plain data always encodes
	return FileInfo{f.Path, f.Endpoints, f.Commands(), fmt.Sprintf("%x", sha256.Sum256(text)), f.Drill != nil}
}

// An OpenFileRequest names a hookdrill.toml.
type OpenFileRequest struct {
	Path   string // "" closes the open one
	Agreed string // the FileInfo.Digest that the user agreed to; with "", no command can run
}

// OpenFile takes the endpoints and processes from a file, now and in the
// window's later runs. It starts no process, and stops those of the former file.
func (e *Engine) OpenFile(_ context.Context, req OpenFileRequest) (None, error) {
	return None{}, e.reconfigure(func(s *setup) error {
		s.flags, s.file, s.supervisor, s.agreed, s.settings.File, s.settings.Agreed = nil, nil, nil, false, "", ""
		if req.Path == "" {
			return nil
		}
		if err := e.loadFile(s, req.Path, func(digest string) bool { return digest == req.Agreed }); err != nil {
			return err
		}
		if req.Agreed != "" && !s.agreed {
			return errors.New("the file's commands have changed since they were shown; look at them again")
		}
		s.settings.File, s.settings.Agreed = s.file.Path, req.Agreed
		return nil
	})
}

func (e *Engine) loadFile(s *setup, path string, agreed func(digest string) bool) error {
	f, err := config.Load(path)
	if err != nil {
		return err
	}
	s.file, s.agreed = f, agreed(describeFile(f).Digest)
	if s.agreed && len(f.Processes) > 0 {
		e.mask.Hide(scrub.SecretsIn(os.Environ(), f.SecretVariables())...)
		s.supervisor, err = process.NewSupervisor(f.Processes, process.Options{Dir: f.Dir, OnChange: e.watchers.changed, OnLine: e.watchers.line, Mask: e.mask.Text})
	}
	return err
}

// agreedFile returns the open hookdrill.toml if its commands may run, or nil.
func (e *Engine) agreedFile() *config.File {
	if s := e.current(); s.agreed {
		return s.file
	}
	return nil
}
