// Package config reads hookdrill.toml. The file is meant to be committed, so it
// names secrets by environment variable and never holds one.
package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

// DefaultName is the file that drills look for when none is named.
const DefaultName = "hookdrill.toml"

// A Duration is written as text such as "5s".
type Duration = tomlfile.Duration

// A File is a checked hookdrill.toml.
type File struct {
	Path string `toml:"-"` // absolute
	Dir  string `toml:"-"` // paths and commands are relative to it

	Endpoints []Endpoint     `toml:"endpoint"`
	Processes []process.Spec `toml:"process"`
	Drill     *Drill         `toml:"drill"`
}

// Load reads and checks a file. An unknown key is an error that names its line.
func Load(path string) (*File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: absolute, Dir: filepath.Dir(absolute)}
	text, err := tomlfile.Read(path)
	if err != nil {
		return nil, err
	}
	err = tomlfile.Decode(text, f)
	if unknown, ok := errors.AsType[*tomlfile.UnknownKeyError](err); ok && unknown.Key == "endpoint.secret" {
		err = fmt.Errorf("%w; this file holds no secret, so name a variable with secret_env", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) check() error {
	for i := range f.Endpoints {
		f.Endpoints[i].CAFile = tomlfile.Resolve(f.Dir, f.Endpoints[i].CAFile)
	}
	if err := CheckEndpoints(f.Endpoints); err != nil {
		return err
	}
	names := map[string]bool{}
	for _, p := range f.Processes {
		if err := p.Validate(); err != nil {
			return err
		}
		if names[p.Name] {
			return fmt.Errorf("two processes are named %q", p.Name)
		}
		names[p.Name] = true
	}
	if f.Drill != nil {
		return f.Drill.check(f)
	}
	return nil
}

// SecretVariables names every variable that the file takes a credential from.
func (f *File) SecretVariables() (names []string) {
	for i := range f.Endpoints {
		names = append(names, f.Endpoints[i].SecretVariables()...)
	}
	if d := f.Drill; d != nil {
		for _, p := range []*probe.Spec{d.Effects, d.Stored, d.State} {
			if p != nil {
				names = append(names, p.PostgresEnv, p.MySQLEnv, p.AuthorizationEnv)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
