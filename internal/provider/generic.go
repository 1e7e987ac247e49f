package provider

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// genericSample builds a request from the definition alone: whatever it is
// recognised by, with a type and ids where the definition looks for them.
func (p *Provider) genericSample(event string, rng *rand.Rand, at time.Time) (capture.Request, error) {
	values := p.genericValues(event, rng)
	req := capture.Request{Method: http.MethodPost, Target: "/", Proto: "HTTP/1.1", Body: []byte("{}")}
	contentType := "application/json"
	if slices.ContainsFunc(values, func(l leaf) bool { return l.ref.kind == inForm }) {
		contentType, req.Body = "application/x-www-form-urlencoded", []byte("sample=true")
	} else if slices.ContainsFunc(values, func(l leaf) bool { return l.ref.anchor() == "0" }) {
		req.Body = []byte("[]")
	}
	req.Headers = capture.Headers{{Name: "Content-Type", Value: contentType}}
	m := newMessage(&req, "", nil)
	for _, l := range values {
		if _, taken := m.get(l.ref); !taken {
			_ = m.set(l.ref, l.value) // a place that the others leave no room for is left out
		}
	}
	if m.root().IsObject() {
		for _, extra := range []pair{{"id", newUUID(rng)}, {"type", event}, {"created_at", at.UTC().Format(time.RFC3339)}, {"sample", "Sent by Hookdrill"}} {
			if !m.json(extra.name).Exists() {
				if err := m.set(ref{inJSON, extra.name}, extra.value); err != nil {
					return req, err
				}
			}
		}
	}
	return m.req, nil
}

func (p *Provider) genericValues(event string, rng *rand.Rand) []leaf {
	var values []leaf
	rules := &p.def.Event
	if len(rules.Type) > 0 {
		places := rules.Type[0].places()
		words := strings.SplitN(event, ".", max(1, len(places)))
		for i, r := range places {
			values = append(values, leaf{r, words[min(i, len(words)-1)]})
		}
	}
	for _, templates := range [][]template{rules.ID, rules.Object} {
		if len(templates) > 0 {
			for _, r := range templates[0].places() {
				values = append(values, leaf{r, newUUID(rng)})
			}
		}
	}
	if len(p.def.Recognise) == 0 {
		return values
	}
	var fixed []leaf
	for _, c := range p.def.Recognise[0] {
		signed := slices.ContainsFunc(p.schemes, func(s *scheme) bool { return s.In == c.ref || s.Timestamp == c.ref })
		switch {
		case c.negated || signed || !c.ref.isPlace():
		case c.value.text != "":
			fixed = append(fixed, leaf{c.ref, c.value.text})
		default:
			values = append(values, leaf{c.ref, "sample"})
		}
	}
	return append(fixed, values...)
}
