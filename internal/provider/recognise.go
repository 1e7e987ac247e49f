package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	// maxSniffed is the largest body that is searched for a provider's fields.
	maxSniffed = 1 << 20
	// maxCandidates bounds the hashing that a request can cause by fitting many providers.
	maxCandidates = 8
)

// An index finds the recognition rules that start with a given header or field,
// so that the cost of recognising does not grow with the catalogue.
type index struct{ headers, fields map[string][]rule }

type rule struct {
	provider *Provider
	when     conditions
	score    int // the more that a rule demands, the better it fits
}

func newIndex(providers []*Provider) index {
	x := index{map[string][]rule{}, map[string][]rule{}}
	for _, p := range providers {
		for _, when := range p.recognition() {
			r := rule{provider: p, when: when}
			for _, c := range when {
				if !c.negated {
					r.score++
				}
			}
			rules, anchor := x.fields, when[0].ref.anchor()
			if when[0].ref.kind == inHeader {
				rules = x.headers
			}
			rules[anchor] = append(rules[anchor], r)
		}
	}
	return x
}

// recognition is the definition's rules, or else the places that its signatures need.
func (p *Provider) recognition() []conditions {
	if p.def.ByNameOnly {
		return nil
	}
	if len(p.def.Recognise) > 0 {
		return p.def.Recognise
	}
	var rules []conditions
	for _, s := range p.schemes {
		if s.Fallback || s.Each != "" {
			continue
		}
		when := conditions{{ref: s.In}}
		for _, r := range append(s.Signed.places(), s.Timestamp) {
			if r.kind == inHeader {
				when = append(when, condition{ref: r})
			}
		}
		rules = append(rules, when)
	}
	return rules
}

// A contest keeps the providers whose rules fit best so far.
type contest struct {
	m     *message
	score int
	best  []*Provider
}

func (c *contest) enter(rules []rule) {
	for i := range rules {
		r := &rules[i]
		if r.score < c.score || !r.when.hold(c.m) {
			continue
		}
		if r.score > c.score {
			c.score, c.best = r.score, c.best[:0]
		}
		if !slices.Contains(c.best, r.provider) {
			c.best = append(c.best, r.provider)
		}
	}
}

// candidates lists the providers that fit a request best, a preferred one first.
func (x index) candidates(m *message) []*Provider {
	c := contest{m: m}
	var buffer [64]byte
	var entered []*rule
	// A name that a request repeats has its rules tried only once.
	enter := func(rules []rule) {
		if len(rules) > 0 && !slices.Contains(entered, &rules[0]) {
			entered = append(entered, &rules[0])
			c.enter(rules)
		}
	}
	for _, h := range m.req.Headers {
		enter(x.headers[string(appendLower(buffer[:0], h.Name))])
	}
	if len(c.best) == 0 && len(m.req.Body) <= maxSniffed {
		m.root().ForEach(func(key, _ gjson.Result) bool {
			enter(x.fields[key.String()])
			return key.Type == gjson.String
		})
		for _, kind := range [...]string{inForm, inQuery} {
			for _, f := range m.fields(kind).list {
				enter(x.fields[formRoot(f.Name)])
			}
		}
	}
	if len(c.best) < 2 {
		return c.best
	}
	return bestFitting(c.best, m)
}

func appendLower(b []byte, s string) []byte {
	for i := range len(s) {
		c := s[i]
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		b = append(b, c)
	}
	return b
}

// bestFitting keeps the providers whose signature has the shape of the request's.
func bestFitting(providers []*Provider, m *message) []*Provider {
	fits := mapped(providers, func(p *Provider) (fit int) {
		for _, s := range p.schemes {
			fit = max(fit, s.fit(m))
		}
		return fit
	})
	var kept []*Provider
	for i, best := 0, slices.Max(fits); i < len(fits); i++ {
		if fits[i] == best {
			kept = append(kept, providers[i])
		}
	}
	slices.SortFunc(kept, func(a, b *Provider) int { return cmp.Or(b.rank()-a.rank(), cmp.Compare(a.Name(), b.Name())) })
	return kept[:min(len(kept), maxCandidates)]
}

// rank orders providers that fit equally: the user's own, then a preferred one, then the rest.
func (p *Provider) rank() int {
	switch {
	case p.builtIn == "":
		return 2
	case p.def.Preferred:
		return 1
	}
	return 0
}

// Examine recognises, identifies and verifies a request on an endpoint that
// names no provider. Among providers that fit equally the secret decides.
func (c *Catalog) Examine(in Input) Result {
	m := newMessage(in.Request, in.URL, in.Params)
	candidates := c.index.candidates(m)
	switch len(candidates) {
	case 0:
		return Result{Verdict: capture.Unchecked, Reason: "not recognised as any provider's request"}
	case 1:
		return candidates[0].examine(m, &in, c)
	}
	var results, proved []Result
	for i, p := range candidates {
		// A secret that bears the preferred provider's prefix is that provider's, however a sender misread it.
		if prefix := candidates[0].def.Secret.Prefix; i == 1 && prefix != "" && candidates[0].def.Preferred {
			in.Secrets = slices.DeleteFunc(slices.Clone(in.Secrets), func(s capture.Secret) bool { return strings.HasPrefix(s.Value, prefix) })
		}
		result := p.examine(m, &in, c)
		results = append(results, result)
		if result.Verdict == capture.Valid {
			if p.rank() > 0 {
				return result
			}
			proved = append(proved, result)
		}
	}
	names := func(results []Result) []string {
		return mapped(results, func(r Result) string { return r.Provider.Name() })
	}
	switch result := results[0]; {
	case len(proved) == 1:
		return proved[0]
	case len(proved) > 1:
		result = proved[0]
		result.Candidates = names(proved)
		result.Reason += fmt.Sprintf("; the sender is ambiguous, as %s sign alike", list(result.Candidates, "and"))
		return result
	case candidates[0].rank() > 0:
		return result
	default:
		return ambiguous(result.Verdict, names(results))
	}
}

func ambiguous(verdict capture.Verdict, names []string) Result {
	reason := fmt.Sprintf("ambiguous: the headers fit %s; ", list(names, "and"))
	if verdict == capture.Invalid {
		reason += "no secret matches under any of them"
	} else {
		reason += "add the secret, or name the provider on the endpoint"
	}
	return Result{Candidates: names, Verdict: verdict, Reason: reason}
}

// unsafeToGuess is the function of that name, remembered for each secret and kind of scheme.
func (c *Catalog) unsafeToGuess(secret string, s *scheme) string {
	type use struct {
		secret     string
		asymmetric bool
	}
	why, ok := c.guesses.Load(use{secret, s.algorithm.asymmetric()})
	if !ok {
		why = unsafeToGuess(secret, s)
		c.guesses.Store(use{strings.Clone(secret), s.algorithm.asymmetric()}, why)
	}
	return why.(string)
}
