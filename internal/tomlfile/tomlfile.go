// Package tomlfile reads TOML that people write: strictly, with errors that name the line.
package tomlfile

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
)

// MaxSize is the largest file that Read takes.
const MaxSize = 1 << 20

// Read returns a file's text, whichever byte order mark it was saved with.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if len(text) > MaxSize {
		return "", fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return string(text), err
}

// An UnknownKeyError names a key that the format does not have.
type UnknownKeyError struct {
	Line int
	Key  string
}

func (e *UnknownKeyError) Error() string {
	return fmt.Sprintf("line %d: unknown key %q", e.Line, e.Key)
}

// Decode fills v from text.
func Decode(text string, v any) error {
	// TOML keeps a CR inside a multi-line string, where a shell would take it for part of a command.
	err := toml.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\r\n", "\n"))).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return &UnknownKeyError{line, strings.Join(unknown.Errors[0].Key(), ".")}
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	return err
}

// Resolve returns a path from a file as seen from dir, the file's folder; "" stays "".
func Resolve(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
