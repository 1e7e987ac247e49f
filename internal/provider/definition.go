package provider

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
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

// A definition is one provider's TOML file. docs/providers.md describes each key.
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
	Settings    []setting    `toml:"setting"`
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

// A setting is a value that the user supplies among an endpoint's params.
type setting struct {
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
	if err := decodeTOML(p.text, &p.def); err != nil {
		return nil, err
	}
	if err := p.compile(); err != nil {
		return nil, err
	}
	return p, nil
}

func decodeTOML(text string, into any) error {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: unknown key %q", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	return err
}

func validName(name string) bool {
	return name != "" && len(name) <= 64 && name[0] != '-' && only(name, lowerLetters+digits+"-")
}

func (p *Provider) compile() error {
	d := &p.def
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

// A duration is written like "5s" or "1h30m".
type duration struct{ time.Duration }

func (d *duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration < 0 {
		return fmt.Errorf("%q is not a duration such as \"30s\" or \"5m\"", text)
	}
	return nil
}

// An address is one IP address or a range of them.
type address struct{ netip.Prefix }

func (a *address) UnmarshalText(text []byte) error {
	if ip, err := netip.ParseAddr(string(text)); err == nil {
		a.Prefix = netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen())
		return nil
	}
	prefix, err := netip.ParsePrefix(string(text))
	if err != nil {
		return fmt.Errorf("%q is not an IP address or a range such as 192.0.2.0/24", text)
	}
	a.Prefix = prefix.Masked()
	return nil
}

func (a address) String() string {
	if a.IsSingleIP() {
		return a.Addr().String()
	}
	return a.Prefix.String()
}

// A pattern is a regular expression. An absent one matches everything.
type pattern struct{ *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	p.Regexp, err = regexp.Compile(string(text))
	return err
}

func (p pattern) matches(s string) bool { return p.Regexp == nil || p.MatchString(s) }

// Attempts that got no reply are given these in place of a status.
const (
	statusTimeout     = -1
	statusUnreachable = -2
)

// A statusRange is "200", "200-299", "timeout" or "unreachable".
type statusRange struct {
	text      string
	low, high int
}

func (r *statusRange) UnmarshalText(text []byte) error {
	switch r.text = string(text); r.text {
	case "timeout":
		r.low, r.high = statusTimeout, statusTimeout
		return nil
	case "unreachable":
		r.low, r.high = statusUnreachable, statusUnreachable
		return nil
	}
	low, high, isRange := strings.Cut(r.text, "-")
	if !isRange {
		high = low
	}
	r.low, _ = strconv.Atoi(low)
	r.high, _ = strconv.Atoi(high)
	if r.low < 100 || r.high < r.low || r.high > 599 {
		return fmt.Errorf("%q is not a status such as \"200\" or \"500-599\"", text)
	}
	return nil
}

type statuses []statusRange

func (s statuses) has(status int) bool {
	return slices.ContainsFunc(s, func(r statusRange) bool { return r.low <= status && status <= r.high })
}

func (s statuses) String() string {
	return list(mapped(s, func(r statusRange) string { return r.text }), "or")
}
