package provider

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

// Definition returns the provider's TOML text, to read or to start a new one from.
func (p *Provider) Definition() string { return p.text }

// Validate checks a definition's text and describes the provider that it defines.
func Validate(text string) (Info, error) {
	p, err := parse(text)
	if err != nil {
		return Info{}, err
	}
	return p.Info(), nil
}

// ReadDefinition returns the text of a definition file, once it has checked it.
func ReadDefinition(file string) (string, error) {
	p, err := parseFile(file)
	if err != nil {
		return "", err
	}
	return p.text, nil
}

func parseFile(file string) (*Provider, error) {
	text, err := tomlfile.Read(file)
	if err != nil {
		return nil, fmt.Errorf("read a provider definition: %w", err)
	}
	p, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	p.file = file
	return p, nil
}

// Save checks a definition and writes it to userDir, in place of any that the
// user has of that name. It returns the provider's name. Load again to use it.
func (c *Catalog) Save(userDir, text string) (string, error) {
	p, err := parse(text)
	if err != nil {
		return "", err
	}
	file := filepath.Join(userDir, p.Name()+".toml")
	if old := c.byName[p.Name()]; old != nil && old.file != "" {
		file = old.file
	}
	for _, other := range c.all {
		if other.file == file && other.Name() != p.Name() {
			return "", fmt.Errorf("%s holds the definition of %s; rename that file first", file, other.Name())
		}
	}
	if err := writePrivate(file, p.text); err != nil {
		return "", fmt.Errorf("save the definition: %w", err)
	}
	return p.Name(), nil
}

// Remove deletes the user's definition of a provider. A built-in one of that name applies again.
func (c *Catalog) Remove(name string) error {
	p, err := c.Get(name)
	if err != nil {
		return err
	}
	if p.file == "" {
		return fmt.Errorf("%s is built in and has not been changed", p.Name())
	}
	return os.Remove(p.file)
}

// writePrivate writes an owner-only file, making its folder if need be.
func writePrivate(file, text string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return datadir.WriteFile(file, []byte(text))
}

// WithSources returns the definition's text with its address list replaced and
// all else as it was. An entry may hold several addresses, divided by commas or white space.
func (p *Provider) WithSources(entries []string) (string, error) {
	var quoted []string
	for text := range strings.FieldsFuncSeq(strings.Join(entries, " "), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		var a address
		if err := a.UnmarshalText([]byte(text)); err != nil {
			return "", err
		}
		if entry := `"` + a.String() + `"`; !slices.Contains(quoted, entry) {
			quoted = append(quoted, entry)
		}
	}
	from, to := sourcesSpan(p.text)
	line := "sources = [" + strings.Join(quoted, ", ") + "]"
	if from == to {
		line += "\n"
	}
	text := p.text[:from] + line + p.text[to:]
	_, err := parse(text)
	return text, err
}

// sourcesSpan finds the sources key with its value, or else a place to put one.
func sourcesSpan(text string) (from, to int) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() && parser.Expression().Kind == unstable.KeyValue {
		node := parser.Expression()
		if keys := node.Key(); keys.Next() && string(keys.Node().Data) == "sources" {
			return int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)
		}
	}
	return 0, 0
}
