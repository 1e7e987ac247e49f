package provider

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

// Evidence says how well a definition is known to be right.
type Evidence string

// The grades of evidence.
const (
	Vector     Evidence = "vector"     // agrees with a test vector that the provider published
	Documented Evidence = "documented" // follows the provider's documentation or SDK
	Reported   Evidence = "reported"   // rests on a third party's account
)

// maxDefinition bounds the text of one definition.
const maxDefinition = 256 << 10

// A definition is one provider's TOML file. docs/provider-format.md describes each key.
type definition struct {
	Name        string       `toml:"name"`
	Title       string       `toml:"title"`
	Aliases     []string     `toml:"aliases"`
	Evidence    Evidence     `toml:"evidence"`
	Notes       []string     `toml:"notes"`
	Recognise   []conditions `toml:"recognise"`
	ByNameOnly  bool         `toml:"by_name_only"`
	Preferred   bool         `toml:"preferred"`
	Sources     []address    `toml:"sources"`
	CheckSource bool         `toml:"check_source"`
	Recheck     bool         `toml:"recheck"`
	Uncovered   []string     `toml:"uncovered"`
	Sensitive   []ref        `toml:"sensitive"`
	Stale       []ref        `toml:"stale"`
	Secret      secretHints  `toml:"secret"`
	URL         URLRules     `toml:"url"`
	Params      []param      `toml:"param"`
	Signatures  []scheme     `toml:"signature"`
	Certificate certificate  `toml:"certificate"`
	Event       eventRules   `toml:"event"`
	Reply       replyRule    `toml:"reply"`
	Cases       []replyRule  `toml:"case"`
	Retry       retryRule    `toml:"retry"`
}

type secretHints struct {
	Where  string `toml:"where"`
	Prefix string `toml:"prefix"`
	APIKey bool   `toml:"api_key"` // the provider really does sign with its API key
}

// URLRules are a provider's demands on the address that it is given.
type URLRules struct {
	HTTPS      bool  `toml:"https" json:"https"`
	Ports      []int `toml:"ports" json:"ports,omitempty"` // empty when any will do
	IPv4Only   bool  `toml:"ipv4_only" json:"ipv4_only"`
	SelfSigned bool  `toml:"self_signed" json:"self_signed"` // known to accept a self-signed certificate
}

// A param is a value that the user supplies for an endpoint.
type param struct {
	Name    string `toml:"name"`
	About   string `toml:"about"`
	Default string `toml:"default"`
	Equals  ref    `toml:"equals"`
}

// parse reads and checks one definition.
func parse(text string) (*Provider, error) {
	if len(text) > maxDefinition {
		return nil, fmt.Errorf("a definition may be at most %d KiB", maxDefinition>>10)
	}
	p := &Provider{text: strings.TrimPrefix(text, "\ufeff")}
	if err := tomlfile.Decode(p.text, &p.def); err != nil {
		return nil, err
	}
	if err := p.compile(); err != nil {
		return nil, err
	}
	return p, nil
}

func validName(name string) bool {
	return name != "" && len(name) <= 64 && name[0] != '-' && only(name, lowerLetters+digits+"-")
}

func (p *Provider) compile() error {
	d := &p.def
	if d.Name == "" {
		return errors.New(`the definition needs a name, as in name = "acme"`)
	}
	if !validName(d.Name) {
		return fmt.Errorf("name %q: use lower-case letters, digits and hyphens", d.Name)
	}
	if d.Title == "" {
		d.Title = d.Name
	}
	switch d.Evidence {
	case "":
		d.Evidence = Reported
	case Vector, Documented, Reported:
	default:
		return fmt.Errorf("evidence %q: use vector, documented or reported", d.Evidence)
	}
	if d.CheckSource && len(d.Sources) == 0 {
		return errors.New("check_source needs at least one address in sources")
	}
	if d.Certificate.used() && d.Certificate.Host.Regexp == nil {
		return errors.New("certificate: host must say which hosts are the provider's own")
	}
	for i, s := range d.Signatures {
		for _, name := range append([]string{s.Algorithm}, s.OtherAlgorithms...) {
			variant := s
			variant.Algorithm = name
			variant.AnyCase = s.AnyCase || d.Evidence == Reported
			if err := variant.compile(); err != nil {
				return fmt.Errorf("signature %d: %w", i+1, err)
			}
			p.schemes = append(p.schemes, &variant)
		}
	}
	if p.Signs() && p.schemes[0].Fallback {
		return errors.New("signature 1: the first signature cannot be a fallback")
	}
	for i, rule := range d.Recognise {
		if len(rule) == 0 || rule[0].negated || rule[0].ref.anchor() == "" {
			return fmt.Errorf("recognise %d: start with a header, json, form, query or field that must be present", i+1)
		}
	}
	for _, check := range []func() error{d.Event.compile, d.Retry.compile, p.compileReplies} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}
