package provider

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// distinctive is the length from which an id is taken to mean the same wherever it occurs.
const distinctive = 8

// A Renewal maps old ids to new ones, the same way each time, so that events
// about one object stay together. It is not safe for concurrent use.
type Renewal struct {
	rng *rand.Rand
	ids map[string]string
}

// NewRenewal returns a Renewal that draws its ids from rng.
func NewRenewal(rng *rand.Rand) *Renewal { return &Renewal{rng, map[string]string{}} }

// Renew returns the request with a new event id and object id of the same
// shape, so that an app takes it for an event that it has not seen. The request
// is not signed again. One that has no ids comes back unchanged.
func (p *Provider) Renew(req capture.Request, ids *Renewal) (capture.Request, error) {
	if p == nil {
		return req, nil
	}
	m := newMessage(&req, "", nil)
	p.eventType(m)
	var renewed []leaf
	for _, r := range p.idPlaces(m) {
		if old, _ := m.get(r); old != "" && len(old) <= maxIdentity {
			renewed = append(renewed, leaf{r, ids.renew(old)})
		}
	}
	m.setText(ids.replaceIn(m.text()))
	m.req.Headers = mapped(m.req.Headers, func(h capture.Header) capture.Header {
		if !strings.EqualFold(h.Name, "Content-Length") {
			h.Value = ids.replaceIn(h.Value)
		}
		return h
	})
	for _, l := range renewed {
		if now, _ := m.get(l.ref); now == l.value {
			continue
		}
		if err := m.set(l.ref, l.value); err != nil {
			return req, fmt.Errorf("renew the %s: %w", l.ref.words(), err)
		}
	}
	return m.req, nil
}

// idPlaces lists where the request has its ids. An id that is derived from
// several fields changes with the object's, so its other parts are left alone.
func (p *Provider) idPlaces(m *message) []ref {
	rules := &p.def.Event
	places := slices.Clone(rules.Renew)
	for _, templates := range [][]template{rules.ID, rules.Object} {
		for i := range templates {
			if _, ok := templates[i].complete(m); ok {
				if found := templates[i].places(); len(templates[i].parts) == 1 {
					places = append(places, found...)
				}
				break
			}
		}
	}
	return places
}

func (r *Renewal) renew(old string) string {
	fresh, known := r.ids[old]
	if !known {
		for fresh = old; fresh == old; {
			fresh = r.shapedLike(old)
		}
		r.ids[strings.Clone(old)] = fresh
	}
	return fresh
}

// shapedLike keeps an id's prefix, punctuation and kinds of character. An id too
// short to be new with any certainty is made longer.
func (r *Renewal) shapedLike(old string) string {
	switch {
	case only(old, digits) && len(old) < 10:
		return random(r.rng, digits[1:], 1) + random(r.rng, digits, max(len(old), distinctive)-1)
	case only(old, digits): // the leading digits keep it within the app's integer type
		return old[:2] + random(r.rng, digits, len(old)-2)
	case old[0] == '-' && len(old) > 1 && only(old[1:], digits):
		return "-" + r.shapedLike(old[1:])
	}
	kept := strings.LastIndexByte(old, '_') + 1
	if at := strings.IndexAny(old, "-."); at > 0 && at < 6 && only(old[:at], lowerLetters+upperLetters) {
		kept = max(kept, at+1)
	} else if len(old) == 34 && only(old[:2], upperLetters) && only(old[2:], hexDigits) {
		kept = 2 // a Twilio SID
	}
	tail := []byte(old[kept:])
	isHex := only(strings.ToLower(old[kept:]), hexDigits+"-")
	isUUID := isHex && len(tail) == 36 && tail[8] == '-'
	changed := 0
	for i, c := range tail {
		for _, alphabet := range [...]string{digits, lowerLetters, upperLetters} {
			if strings.IndexByte(alphabet, c) < 0 || isUUID && (i == 14 || i == 19) {
				continue
			}
			if isHex && alphabet != digits {
				alphabet = alphabet[:6]
			}
			tail[i] = alphabet[r.rng.IntN(len(alphabet))]
			changed++
		}
	}
	return old[:kept] + string(tail) + random(r.rng, digits, max(0, distinctive-changed))
}

// replaceIn renews every known, distinctive id that stands as a whole word.
func (r *Renewal) replaceIn(text string) string {
	var inWord [256]bool
	for _, c := range []byte(tokenLetters) {
		inWord[c] = true
	}
	var b strings.Builder
	copied, start := 0, 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && inWord[text[i]] {
			continue
		}
		if i-start >= distinctive {
			if fresh, known := r.ids[text[start:i]]; known {
				b.WriteString(text[copied:start] + fresh)
				copied = i
			}
		}
		start = i + 1
	}
	if copied == 0 {
		return text
	}
	return b.String() + text[copied:]
}
