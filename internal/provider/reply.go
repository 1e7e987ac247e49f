package provider

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

// A replyRule says what a provider wants back: the [reply] table, or a [[case]]
// that takes its place for some requests.
type replyRule struct {
	When      conditions `toml:"when"`
	About     string     `toml:"about"`
	Handshake bool       `toml:"handshake"`
	Unsigned  bool       `toml:"unsigned"`
	AppOnly   bool       `toml:"app_only"`
	Note      string     `toml:"note"`

	Status      int                 `toml:"status"`
	ContentType string              `toml:"content_type"`
	Body        template            `toml:"body"`
	Headers     map[string]template `toml:"headers"`

	Accept    statuses          `toml:"accept"`
	Expect    conditions        `toml:"expect"`
	Timeout   tomlfile.Duration `toml:"timeout"`
	Redirects int               `toml:"redirects"`

	NoRetry     bool              `toml:"no_retry"`
	RetryWindow tomlfile.Duration `toml:"retry_window"`
}

// maxHandshake bounds an unsigned handshake's body and any reply that repeats a request's text.
const maxHandshake = 4 << 10

func anySuccess() statuses { return statuses{{"200-299", 200, 299}} }

func (p *Provider) compileReplies() error {
	base := &p.def.Reply
	if base.Accept == nil {
		base.Accept = anySuccess()
	}
	if len(base.When) > 0 || base.Handshake || base.Unsigned {
		return errors.New("reply: when, handshake and unsigned belong in a [[case]]")
	}
	if err := base.compile(base); err != nil {
		return fmt.Errorf("reply: %w", err)
	}
	for i := range p.def.Cases {
		rule := &p.def.Cases[i]
		if len(rule.When) == 0 {
			return fmt.Errorf("case %d has no when", i+1)
		}
		if err := rule.compile(base); err != nil {
			return fmt.Errorf("case %d: %w", i+1, err)
		}
	}
	return nil
}

func (r *replyRule) compile(base *replyRule) error {
	r.Status = cmp.Or(r.Status, http.StatusOK)
	r.Timeout, r.Redirects = cmp.Or(r.Timeout, base.Timeout), cmp.Or(r.Redirects, base.Redirects)
	if r.Accept == nil {
		r.Accept = base.Accept
	}
	if r.Status < 200 || r.Status > 599 {
		return fmt.Errorf("status %d is not one that can be sent", r.Status)
	}
	for _, t := range append(slices.Collect(maps.Values(r.Headers)), r.Body) {
		if t.uses("secret", "json_values", "param") {
			return errors.New("a reply may not hold the secret or a param")
		}
	}
	for _, t := range r.Headers {
		if slices.ContainsFunc(t.parts, func(p part) bool { return p.keyed() }) {
			return errors.New("an HMAC can go only in the body")
		}
	}
	for _, p := range r.Body.parts {
		if p.keyed() && (!r.Handshake || len(p.filters) > 1) {
			return errors.New("only a handshake may give an HMAC, and with no other filter")
		}
	}
	return nil
}

// challenges lists the values that the reply gives an HMAC of.
func (r *replyRule) challenges() []ref {
	var refs []ref
	for i := range r.Body.parts {
		if r.Body.parts[i].keyed() {
			refs = append(refs, r.Body.parts[i].ref)
		}
	}
	return refs
}

func (p *Provider) signsChallenges() bool {
	for i := range p.def.Cases {
		if rule := &p.def.Cases[i]; rule.Unsigned && len(rule.challenges()) > 0 {
			return true
		}
	}
	return false
}

// isChallenge reports whether text is safe to give an HMAC of. It must not be
// what any provider signs for an event: it has no punctuation, so it is no
// JSON, form or URL; it is shorter than a SHA-256 in hex, which Tebex signs;
// and it does not start with a timestamp, as Mailgun's string does.
func isChallenge(text string) bool {
	return text != "" && len(text) <= 56 && only(text, tokenLetters) && len(text)-len(strings.TrimLeft(text, digits)) < 9
}

// ruleFor returns the first case that fits, or else the ordinary rule. The message must know its event type.
func (p *Provider) ruleFor(m *message) *replyRule {
	for i := range p.def.Cases {
		rule := &p.def.Cases[i]
		// An unsigned handshake passes an endpoint's secret, so it must have no room for an event.
		if size := len(m.req.Body); rule.Unsigned && rule.Handshake && size > 0 && (size > maxHandshake || m.compressed() || !rule.When.readBody()) {
			continue
		}
		if rule.When.hold(m) {
			return rule
		}
	}
	return &p.def.Reply
}

// read returns a message that knows its event type, and the rule for it.
func (p *Provider) read(req *capture.Request, url string, params map[string]string) (*message, *replyRule) {
	m := newMessage(req, url, params)
	if p == nil {
		return m, &replyRule{Status: http.StatusOK, Accept: anySuccess()}
	}
	if len(p.def.Cases) > 0 {
		p.eventType(m)
	}
	return m, p.ruleFor(m)
}

// An Answer is what Hookdrill tells a provider when no app does.
type Answer struct {
	Reply     capture.Reply
	Handshake bool
	Unsigned  bool // a handshake that the provider sends unsigned
	AppOnly   bool // the reply decides something, so Reply is an error and only the app may give a real one
}

const plainText = "text/plain; charset=utf-8"

// Answer returns the acknowledgement or handshake reply for a request with the
// given verdict. An invalid request gets 401 and is never a handshake.
func (p *Provider) Answer(in Input, v capture.Verdict) Answer {
	if v == capture.Invalid {
		return Answer{Reply: capture.TextReply(http.StatusUnauthorized, "the request could not be verified")}
	}
	m, rule := p.read(in.Request, in.URL, in.Params)
	answer := Answer{Handshake: rule.Handshake, Unsigned: rule.Handshake && rule.Unsigned, AppOnly: rule.AppOnly}
	if rule.AppOnly {
		answer.Reply = capture.TextReply(http.StatusServiceUnavailable, "only the application can answer this request")
		return answer
	}
	if challenges := rule.challenges(); len(challenges) > 0 {
		for _, r := range challenges {
			if text, _ := m.get(r); !isChallenge(text) {
				return Answer{Reply: capture.TextReply(http.StatusBadRequest, "the challenge is not a short token")}
			}
		}
		if m.secret = p.handshakeSecret(m, &in, rule, v); m.secret == "" {
			answer.Reply = capture.TextReply(http.StatusServiceUnavailable, "this handshake cannot be answered without the signing secret")
			return answer
		}
	}
	answer.Reply = rule.reply(m)
	return answer
}

// handshakeSecret is the secret that signed the handshake, or the first one if the provider sends it unsigned.
func (p *Provider) handshakeSecret(m *message, in *Input, rule *replyRule, v capture.Verdict) string {
	if rule.Unsigned && len(in.Secrets) > 0 {
		return in.Secrets[0].Value
	}
	if v != capture.Valid {
		return ""
	}
	check := verifier{p: p, m: m, in: in}
	found, _ := check.prove(p.carried(m))
	return found.secret.Value
}

func (r *replyRule) reply(m *message) capture.Reply {
	reply := capture.Reply{Status: r.Status}
	if body := r.Body.render(m); len(body) > maxHandshake {
		return capture.TextReply(http.StatusBadRequest, "the value to repeat is too long")
	} else if body != "" {
		reply.Body = []byte(body)
	}
	contentType := r.ContentType
	if contentType == "" && strings.HasPrefix(r.Body.text, `{"`) {
		contentType = "application/json"
	} else if contentType == "" && r.Body.text != "" {
		contentType = plainText
	}
	if contentType != "" {
		// The body may repeat the caller's text, which a browser must not run.
		reply.Headers = capture.Headers{{Name: "Content-Type", Value: contentType}, {Name: "X-Content-Type-Options", Value: "nosniff"}}
	}
	if len(r.Headers) > 0 {
		for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
			t := r.Headers[name]
			reply.Headers = reply.Headers.With(name, capture.Printable(t.render(m)))
		}
	}
	return reply
}

// A Judgement is what a provider would make of a reply.
type Judgement struct {
	Acknowledged bool
	Permanent    bool   // the provider would not retry
	Note         string // empty for a plain, timely 200
}

// Judge applies the provider's rules to the app's reply to req.
func (p *Provider) Judge(req *capture.Request, reply capture.Reply, took time.Duration) Judgement {
	m, rule := p.read(req, "", nil)
	status := reply.Status
	j := Judgement{Note: rule.fault(p.Title(), m, reply)}
	if limit := rule.Timeout.Duration; limit > 0 && took > limit {
		late := fmt.Sprintf("took %s, %s gives up at %s", span(took), p.Title(), span(limit))
		status = statusTimeout
		j.Note = strings.TrimPrefix(j.Note+"; "+late, "; ")
	}
	switch {
	case j.Note == "":
		j.Acknowledged = true
		if p != nil && reply.Status != rule.Status {
			j.Note = fmt.Sprintf("%d is fine for %s", reply.Status, p.Title())
		}
	case p != nil && !p.def.Retry.applies(rule, cmp.Or(status, statusTimeout), reply):
		j.Permanent = true
		j.Note += "; it would not be retried"
	}
	return j
}

// fault says why a reply does not acknowledge, or returns "".
func (r *replyRule) fault(title string, request *message, reply capture.Reply) string {
	switch status := reply.Status; {
	case status == 0:
		return "no reply came"
	case r.Accept.has(status):
	case status/100 == 3:
		where := capture.Shorten(reply.Headers.Get("Location"), 200)
		if r.Redirects > 0 && status <= http.StatusFound {
			return fmt.Sprintf("%d redirects to %q; %s follows up to %d, Hookdrill none", status, where, title, r.Redirects)
		}
		return fmt.Sprintf("%d redirects to %q, which is not an acknowledgement for %s", status, where, title)
	case status/100 == 2:
		return fmt.Sprintf("%d is a failure for %s, which accepts only %s", status, title, r.Accept)
	default:
		return fmt.Sprintf("%d is a failure for %s", status, title)
	}
	if len(r.Expect) == 0 {
		return ""
	}
	answer := &message{req: capture.Request{Headers: reply.Headers, Body: reply.Body}, decodedBody: true}
	for i := range r.Expect {
		if c := &r.Expect[i]; !c.holds(answer, request) {
			got, _ := answer.get(c.ref)
			return fmt.Sprintf("%s needs %s, and got %q", title, capture.Shorten(c.words(request), 200), capture.Shorten(got, 60))
		}
	}
	return ""
}
