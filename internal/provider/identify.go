package provider

import (
	"fmt"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// maxIdentity is the longest id or type that is kept as it is.
const maxIdentity = 256

// eventRules say what a request is about. In each list the first complete template wins.
type eventRules struct {
	Type   []template  `toml:"type"`
	ID     []template  `toml:"id"`
	Object []template  `toml:"object"`
	Renew  []ref       `toml:"renew"`
	Kinds  []eventKind `toml:"kind"`

	Account []template `toml:"account"`
	Test    conditions `toml:"test"`
	Live    conditions `toml:"live"`
}

// An eventKind names the type of a request that has no field for it.
type eventKind struct {
	When conditions `toml:"when"`
	Type string     `toml:"type"`
}

func (e *eventRules) compile() error {
	if e.Object == nil {
		e.Object = []template{refTemplate(ref{inJSON, "data.id"}), refTemplate(ref{inJSON, "id"})}
	}
	for i, kind := range e.Kinds {
		if kind.Type == "" {
			return fmt.Errorf("event.kind %d has no type", i+1)
		}
	}
	return nil
}

// Identify returns the event's type and ids, as far as the request gives them.
func (p *Provider) Identify(req *capture.Request) capture.Event {
	if p == nil {
		return capture.Event{}
	}
	return p.identify(newMessage(req, "", nil))
}

// Batched reports whether a request holds more events than the one that Identify names.
func (p *Provider) Batched(req *capture.Request) bool {
	if p == nil {
		return false
	}
	m := newMessage(req, "", nil)
	for _, id := range p.def.Event.ID {
		for _, r := range id.places() {
			keys := strings.Split(r.name, ".")
			for i, key := range keys {
				if r.kind == inJSON && key == "0" && m.json(strings.Join(append(keys[:i:i], "1"), ".")).Exists() {
					return true
				}
			}
		}
	}
	return false
}

// Account returns the account that a request belongs to, and its mode: "test"
// or "live". Each is empty unless the request says.
func (p *Provider) Account(req *capture.Request) (account, mode string) {
	if p == nil {
		return "", ""
	}
	m, rules := newMessage(req, "", nil), &p.def.Event
	if len(rules.Test) > 0 && rules.Test.hold(m) {
		mode = "test"
	} else if len(rules.Live) > 0 && rules.Live.hold(m) {
		mode = "live"
	}
	return firstComplete(rules.Account, m), mode
}

func (p *Provider) identify(m *message) capture.Event {
	return capture.Event{
		Provider:  p.def.Name,
		EventType: p.eventType(m),
		EventID:   firstComplete(p.def.Event.ID, m),
		ObjectID:  firstComplete(p.def.Event.Object, m),
	}
}

// eventType also makes the type available to templates and conditions, as {event}.
func (p *Provider) eventType(m *message) string {
	for _, kind := range p.def.Event.Kinds {
		if kind.When.hold(m) {
			m.event = kind.Type
			return m.event
		}
	}
	m.event = firstComplete(p.def.Event.Type, m)
	return m.event
}

// firstComplete returns a copy, so that keeping an id does not keep its body in memory.
func firstComplete(templates []template, m *message) string {
	for i := range templates {
		value, ok := templates[i].complete(m)
		switch {
		case !ok:
		case len(value) > maxIdentity:
			return strings.ToValidUTF8(value[:64], "") + "…" + sha256Hex(value)[:32]
		default:
			return strings.Clone(value)
		}
	}
	return ""
}
