package provider

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/hookdrill/hookdrill/internal/datadir"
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
	f, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("read a provider definition: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxDefinition+1))
	if err != nil {
		return nil, fmt.Errorf("read a provider definition: %w", err)
	}
	p, err := parse(string(text))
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

// A SimpleHMAC is the few facts that describe most providers. Only Name and Header are needed.
type SimpleHMAC struct {
	Name, Title     string
	Header          string // that holds the signature
	Prefix          string // before the signature, such as sha256=
	Algorithm       string // sha256 (the default), sha1 or sha512
	Encoding        string // hex (the default) or base64
	TimestampHeader string // of a Unix time in seconds
	Signed          string // {body} by default, or {ts}.{body} with a TimestampHeader
	EventType       string // a JSON path, or header:NAME
	EventID         string // the same
}

// Definition writes and checks the definition's text.
func (s SimpleHMAC) Definition() (string, error) {
	type signature struct {
		Algorithm string `toml:"algorithm"`
		In        string `toml:"in"`
		Format    string `toml:"format"`
		Encoding  string `toml:"encoding"`
		Signed    string `toml:"signed"`
		Timestamp string `toml:"timestamp,omitempty"`
		Tolerance string `toml:"tolerance,omitempty"`
	}
	type event struct {
		Type []string `toml:"type,omitempty"`
		ID   []string `toml:"id,omitempty"`
	}
	header, timestamp := strings.TrimSpace(s.Header), strings.TrimSpace(s.TimestampHeader)
	if header == "" {
		return "", errors.New("name the header that holds the signature")
	}
	sig := signature{
		Algorithm: "hmac-" + strings.TrimPrefix(strings.ToLower(cmp.Or(s.Algorithm, "sha256")), "hmac-"),
		In:        "header:" + header, Format: s.Prefix + "{sig}", Encoding: cmp.Or(s.Encoding, "hex"), Signed: cmp.Or(s.Signed, "{body}"),
	}
	if timestamp != "" {
		sig.Timestamp, sig.Tolerance, sig.Signed = "header:"+timestamp, "5m", cmp.Or(s.Signed, "{ts}.{body}")
	}
	text, err := toml.Marshal(struct {
		Name      string      `toml:"name"`
		Title     string      `toml:"title,omitempty"`
		Signature []signature `toml:"signature"`
		Event     event       `toml:"event,omitempty"`
	}{strings.ToLower(strings.TrimSpace(s.Name)), s.Title, []signature{sig}, event{placeTemplate(s.EventType), placeTemplate(s.EventID)}})
	if err != nil {
		return "", err
	}
	_, err = parse(string(text))
	return string(text), err
}

func placeTemplate(place string) []string {
	if place = strings.TrimSpace(place); place == "" {
		return nil
	}
	if !strings.Contains(place, ":") {
		place = "json:" + place
	}
	return []string{"{" + place + "}"}
}
