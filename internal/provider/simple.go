package provider

import (
	"cmp"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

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
