package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The origins of a definition.
const (
	OriginBuiltIn  = "built-in"
	OriginUser     = "user"
	OriginOverride = "override" // the user's, in place of a built-in one
)

// Info is a provider's contract as plain data, for people to read.
type Info struct {
	Name     string   `json:"name"`
	Title    string   `json:"title"`
	Evidence Evidence `json:"evidence"`
	Origin   string   `json:"origin"`
	File     string   `json:"file,omitempty"` // of a user's definition
	Aliases  []string `json:"aliases,omitempty"`

	Method      string            `json:"method"` // in a word or two, such as HMAC-SHA256
	Scheme      string            `json:"scheme"`
	SecretWhere string            `json:"secret_where,omitempty"`
	Settings    map[string]string `json:"params,omitempty"` // the params that it takes, each with its meaning
	TestKey     bool              `json:"test_key"`         // TestKeys.PublicKey has a key for it
	SignsURL    bool              `json:"signs_url"`
	Tolerance   time.Duration     `json:"-"`
	Uncovered   []string          `json:"uncovered,omitempty"`

	Acknowledgement string        `json:"acknowledgement"`
	Handshakes      []string      `json:"handshakes,omitempty"`
	AppOnly         []string      `json:"app_only,omitempty"` // requests whose reply Hookdrill never makes up
	Timeout         time.Duration `json:"-"`                  // 0 if unknown

	Retries     string          `json:"retries"`
	RetryKnown  bool            `json:"retry_known"`
	RetryGaps   []time.Duration `json:"-"`
	Approximate bool            `json:"retry_approximate"`

	URL         URLRules `json:"url"`
	Sources     []string `json:"sources,omitempty"`
	CheckSource bool     `json:"check_source"` // a request from elsewhere is invalid
	Notes       []string `json:"notes,omitempty"`
}

// Info describes the provider.
func (p *Provider) Info() Info {
	d := &p.def
	info := Info{
		Name: d.Name, Title: d.Title, Evidence: d.Evidence, Origin: OriginBuiltIn, File: p.file, Aliases: slices.Clone(d.Aliases),
		Method: "none", Scheme: p.schemeWords(), SecretWhere: d.Secret.Where, SignsURL: p.SignsURL(), Tolerance: p.Tolerance(),
		TestKey:         slices.ContainsFunc(p.schemes, func(s *scheme) bool { return s.algorithm.asymmetric() }),
		Acknowledgement: d.Reply.words(), Timeout: p.Timeout(),
		Retries: d.Retry.words(), RetryKnown: d.Retry.None || len(d.Retry.Gaps) > 0, RetryGaps: d.Retry.schedule(0), Approximate: d.Retry.Approximate,
		URL: d.URL, Sources: mapped(d.Sources, address.String), CheckSource: d.CheckSource, Notes: slices.Clone(d.Notes),
	}
	if p.builtIn == "" {
		info.Origin = OriginUser
	} else if p.file != "" {
		info.Origin = OriginOverride
	}
	if p.Signs() {
		info.Method, info.Uncovered = p.schemes[0].algorithm.String(), p.uncovered(p.schemes[0])
	} else if d.CheckSource {
		info.Method = "source address"
	}
	for _, s := range d.Params {
		info.Settings = withParam(info.Settings, s.Name, s.About)
	}
	for _, rule := range append(slices.Clip(d.Cases), d.Reply) {
		if rule.Handshake && rule.About != "" {
			info.Handshakes = append(info.Handshakes, rule.About)
		} else if rule.AppOnly && rule.About != "" {
			info.AppOnly = append(info.AppOnly, rule.About)
		}
	}
	return info
}

// Facts lists the contract as labelled lines, leaving out what does not apply.
func (i Info) Facts() [][2]string {
	timeout := "not known"
	if i.Timeout > 0 {
		timeout = span(i.Timeout)
	}
	var params []string
	for name, about := range i.Settings {
		params = append(params, name+": "+about)
	}
	slices.Sort(params)
	facts := [][2]string{
		{"Evidence", string(i.Evidence) + ": " + i.Evidence.Meaning()},
		{"Definition", strings.TrimSpace(i.Origin + " " + i.File)},
		{"Proof", i.Scheme},
		{"Secret", i.SecretWhere},
		{"Params", strings.Join(params, "; ")},
		{"Not covered", strings.Join(i.Uncovered, "; ")},
		{"Acknowledged by", i.Acknowledgement},
		{"Timeout", timeout},
		{"Retries", i.Retries},
		{"Handshake", strings.Join(i.Handshakes, "; ")},
		{"Only the app answers", strings.Join(i.AppOnly, "; ")},
		{"URL", i.URL.String()},
		{"Addresses", strings.Join(i.Sources, ", ")},
	}
	for _, note := range i.Notes {
		facts = append(facts, [2]string{"Note", note})
	}
	return slices.DeleteFunc(facts, func(fact [2]string) bool { return fact[1] == "" })
}

// Meaning says what the grade rests on.
func (e Evidence) Meaning() string {
	switch e {
	case Vector:
		return "agrees with a published test vector"
	case Documented:
		return "follows the provider's documentation or SDK"
	}
	return "second-hand, and not checked against the provider"
}

// String puts the rules in words. It is empty if none is known.
func (u URLRules) String() string {
	var words []string
	if u.HTTPS {
		words = append(words, "HTTPS")
	}
	if len(u.Ports) > 0 {
		words = append(words, "port "+list(mapped(u.Ports, func(port int) string { return fmt.Sprint(port) }), "or"))
	}
	if u.IPv4Only {
		words = append(words, "IPv4 only")
	}
	if u.SelfSigned {
		words = append(words, "a self-signed certificate will do")
	}
	return strings.Join(words, "; ")
}

func (p *Provider) schemeWords() string {
	switch {
	case p.Signs():
		return p.schemes[0].words()
	case p.def.CheckSource && p.def.Recheck:
		return "no signature: the source address and, given credentials, the object as the API has it"
	case p.def.CheckSource:
		return "no signature: the source address"
	}
	return "none: the provider signs nothing"
}

func (s *scheme) words() string {
	where := "the " + s.In.words()
	if s.Format != "{sig}" {
		where += " as " + s.Format
	}
	if s.isToken() {
		return "a static token in " + where
	}
	text := fmt.Sprintf("%s of %s, %s, in %s", s.algorithm, cmp.Or(s.About, strings.ReplaceAll(s.Signed.text, "\n", `\n`)), s.Encoding, where)
	if s.Each != "" {
		text += " of each item"
	}
	if s.Key != asText && s.Key != asNFKD && !s.algorithm.asymmetric() {
		text += fmt.Sprintf("; the key is %s-decoded", s.Key)
	}
	if s.Tolerance.Duration > 0 {
		text += "; good for " + span(s.Tolerance.Duration)
	}
	return text
}

func (r *replyRule) words() string {
	text := "status " + r.Accept.String()
	for i := range r.Expect {
		text += ", and needs " + r.Expect[i].words(nil)
	}
	return text
}

func (r *retryRule) words() string {
	var text string
	switch {
	case r.None:
		text = "none"
	case len(r.Gaps) == 0:
		text = "schedule not known"
	default:
		text = "after " + strings.Join(mapped(r.Gaps, func(g gap) string {
			if g.count > 1 {
				return fmt.Sprintf("%d × %s", g.count, span(g.wait.Duration))
			}
			return span(g.wait.Duration)
		}), ", ")
		if r.Window.Duration > 0 {
			text += " and so on for " + span(r.Window.Duration)
		}
		if r.Approximate {
			text += " (approximate)"
		}
	}
	if len(r.Only) > 0 {
		text += "; only on " + r.Only.String()
	}
	if len(r.Never) > 0 {
		text += "; never on " + r.Never.String()
	}
	if r.About != "" {
		text += "; " + r.About
	}
	return text
}
