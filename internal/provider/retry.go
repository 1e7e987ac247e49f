package provider

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

// retryRule is the [retry] table. With neither gaps nor none, the schedule is unknown.
type retryRule struct {
	None        bool                `toml:"none"`
	About       string              `toml:"about"`
	Gaps        []gap               `toml:"gaps"`
	Window      tomlfile.Duration   `toml:"window"`
	Approximate bool                `toml:"approximate"`
	Only        statuses            `toml:"only"`
	Never       statuses            `toml:"never"`
	LateFrom    int                 `toml:"late_from"`
	LateOnly    statuses            `toml:"late_only"`
	Stop        conditions          `toml:"stop"`
	RetryAfter  tomlfile.Duration   `toml:"retry_after"`
	Set         map[string]template `toml:"set"`
	Unreachable string              `toml:"unreachable_reason"`
}

const maxRetries = 10_000

// A gap is a wait, such as "5m", or a run of equal waits, such as "24x1h".
type gap struct {
	count int
	wait  tomlfile.Duration
}

func (g *gap) UnmarshalText(text []byte) error {
	count, wait, repeated := strings.Cut(string(text), "x")
	if !repeated {
		count, wait = "1", count
	}
	if g.count, _ = strconv.Atoi(count); g.count < 1 || g.count > maxRetries {
		return fmt.Errorf("%q is not a gap such as \"5m\" or \"24x1h\"", text)
	}
	return g.wait.UnmarshalText([]byte(wait))
}

func (r *retryRule) compile() error {
	if r.None && len(r.Gaps) > 0 {
		return errors.New("retry: none and gaps contradict each other")
	}
	for place := range r.Set {
		var at ref
		if err := at.UnmarshalText([]byte(place)); err != nil || !at.isPlace() {
			return fmt.Errorf("retry.set: %q is not a header or a field", place)
		}
	}
	return nil
}

// schedule lists the waits. The last gap repeats until the window closes, and
// a shorter limit, if there is one, ends the list early.
func (r *retryRule) schedule(limit time.Duration) []time.Duration {
	limit = cmp.Or(limit, r.Window.Duration)
	var waits []time.Duration
	var total time.Duration
	for i, g := range r.Gaps {
		repeats := i == len(r.Gaps)-1 && r.Window.Duration > 0
		for n := 0; (n < g.count || repeats) && len(waits) < maxRetries; n++ {
			if total += g.wait.Duration; limit > 0 && total > limit {
				return waits
			}
			waits = append(waits, g.wait.Duration)
		}
	}
	return waits
}

// applies reports whether a failure of this kind is one that the provider may retry.
func (r *retryRule) applies(rule *replyRule, status int, reply capture.Reply) bool {
	if r.None || rule.NoRetry || r.Never.has(status) || len(r.Only) > 0 && !r.Only.has(status) {
		return false
	}
	return len(r.Stop) == 0 || !r.Stop.hold(&message{req: capture.Request{Headers: reply.Headers, Body: reply.Body}})
}

// Retry says what the provider does after failed attempt number attempt,
// counted from 1: what it sends next and after how long. It reports false if the
// provider gives up or its schedule is unknown. The request is not signed
// again, and needs to be if the provider signs time or changes the body.
func (p *Provider) Retry(req capture.Request, attempt int, last capture.Exchange) (next capture.Request, wait time.Duration, ok bool) {
	if p == nil {
		return req, 0, false
	}
	r := &p.def.Retry
	m, rule := p.read(&req, "", nil)
	status := last.Reply.Status
	m.attempt, m.reason = attempt, "http_error"
	switch limit := rule.Timeout.Duration; {
	case last.Outcome == capture.Unreachable:
		status, m.reason = statusUnreachable, cmp.Or(r.Unreachable, "connection_failed")
	case status == 0 || limit > 0 && last.Took > limit:
		status, m.reason = statusTimeout, "http_timeout"
	}
	waits := r.schedule(rule.RetryWindow.Duration)
	late := r.LateFrom > 0 && attempt >= r.LateFrom
	if attempt < 1 || attempt > len(waits) || !r.applies(rule, status, last.Reply) || late && !r.LateOnly.has(status) {
		return req, 0, false
	}
	wait = waits[attempt-1]
	if asked, ok := retryAfter(last); ok && r.RetryAfter.Duration > 0 {
		wait = min(asked, r.RetryAfter.Duration)
	}
	for _, place := range slices.Sorted(maps.Keys(r.Set)) {
		t := r.Set[place]
		m.setEverywhere(place, t.render(m))
	}
	return m.req, wait, true
}

// setEverywhere sets a header, or a field where the request has it. json:#.NAME is that field of every element.
func (m *message) setEverywhere(place, value string) {
	kind, name, _ := strings.Cut(place, ":")
	each := ""
	if at := strings.LastIndex(name, "#."); kind == inJSON && at >= 0 {
		each, name = name[:at+1], name[at+2:]
	}
	_ = m.editEach(each, func(m *message) error { // a request without the field is retried as it is
		if _, had := m.get(ref{kind, name}); had || kind == inHeader {
			return m.set(ref{kind, name}, value)
		}
		return nil
	})
}

func retryAfter(last capture.Exchange) (time.Duration, bool) {
	value := last.Reply.Headers.Get("Retry-After")
	if n, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(n) * time.Second, true
	}
	at, err := http.ParseTime(value)
	return max(0, at.Sub(last.StartedAt.Add(last.Took))), err == nil
}
