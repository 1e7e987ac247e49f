// Package config reads hookdrill.toml. The file is meant to be committed, so it
// names secrets by environment variable and never holds one.
package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookdrill/hookdrill/internal/process"
)

// DefaultName is the file that drills look for when none is named.
const DefaultName = "hookdrill.toml"

const maxFileSize = 1 << 20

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
	if err := Decode(path, f); err != nil {
		return nil, err
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Decode reads the TOML file at path into v, strictly.
func Decode(path string, v any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return err
	}
	if len(text) > maxFileSize {
		return fmt.Errorf("%s is larger than 1 MiB", path)
	}
	err = toml.NewDecoder(strings.NewReader(string(text))).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		key := strings.Join(first.Key(), ".")
		if key == "endpoint.secret" {
			return fmt.Errorf("%s, line %d: unknown key %q; this file holds no secret, so name a variable with secret_env", path, line, key)
		}
		return fmt.Errorf("%s, line %d: unknown key %q", path, line, key)
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("%s, line %d: %s", path, line, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (f *File) check() error {
	for i := range f.Endpoints {
		f.Endpoints[i].CAFile = f.Resolve(f.Endpoints[i].CAFile)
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

// Resolve returns a path from the file as an absolute one; "" stays "".
func (f *File) Resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Dir, path)
}
