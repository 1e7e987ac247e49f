package diagnose

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// DoctorHeader marks the doctor's requests.
const DoctorHeader = "X-Hookdrill-Doctor"

const (
	doctorBody   = `{"hookdrill":"doctor","note":"A check of this address. It is not an event: ignore it."}`
	replyTimeout = 15 * time.Second
	slowReply    = 3 * time.Second // the shortest limit among the well-known providers
)

// ask sends one marked request.
func (v *visit) ask(ctx context.Context, method, body string) (*capture.Capture, *capture.Attempt) {
	c := &capture.Capture{
		Method: method, Size: int64(len(body)),
		Request: capture.Request{Method: method, Target: v.url.RequestURI(), Body: []byte(body), Headers: capture.Headers{
			{Name: "User-Agent", Value: "Hookdrill-Doctor"},
			{Name: "Content-Type", Value: "application/json"},
			{Name: DoctorHeader, Value: cmp.Or(v.Token, "1")},
		}},
	}
	a := &capture.Attempt{URL: v.url.String(), StartedAt: time.Now(), Outcome: capture.Replied}
	limit := max(replyTimeout, v.Rules.Timeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var err error
	if a.Reply, err = v.roundTrip(ctx, &c.Request); err != nil {
		a.Outcome, a.Error = capture.Broken, "no reply: "+err.Error()
		if ctx.Err() != nil {
			a.Outcome, a.Error = capture.TimedOut, "no reply within "+limit.String()
		}
	}
	a.Took = time.Since(a.StartedAt)
	return c, a
}

// roundTrip does not use the forward package, which chooses the address and the TLS settings itself.
func (v *visit) roundTrip(ctx context.Context, r *capture.Request) (capture.Reply, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, v.url.String(), bytes.NewReader(r.Body))
	if err != nil {
		return capture.Reply{}, err
	}
	for _, h := range r.Headers {
		req.Header.Set(h.Name, h.Value)
	}
	transport := http.Transport{DialContext: v.open, DialTLSContext: v.open, DisableKeepAlives: true, DisableCompression: true}
	reply, err := transport.RoundTrip(req)
	if err != nil {
		return capture.Reply{}, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxPage))
	return capture.Reply{Status: reply.StatusCode, Headers: capture.HeadersFrom(reply.Header), Body: body}, err
}

func describe(a *capture.Attempt) string {
	if a.Outcome != capture.Replied {
		return a.Error
	}
	text := fmt.Sprintf("%s answered %d", AnsweredBy(a.Reply), a.Reply.Status)
	if excerpt := Excerpt(a.Reply); excerpt != "" && a.Reply.Status >= 400 {
		text += fmt.Sprintf(" %q", capture.Shorten(excerpt, 100))
	}
	return text
}

func (v *visit) checkReplies(ctx context.Context) {
	c, post := v.ask(ctx, http.MethodPost, doctorBody)
	if v.Echo != "" {
		v.checkEcho(post)
		return
	}
	if post.Outcome != capture.Replied {
		v.note("post", Fail, post.Error, "The server accepts connections and does not answer. Check the app behind it, and whether this port expects https.")
		return
	}
	status, h := post.Reply.Status, Explain(c, post)
	if status/100 == 3 {
		v.note("redirect", Fail, fmt.Sprintf("%d. %s", status, h.Cause), h.Advice)
	} else {
		v.note("redirect", Pass, "none", "")
		v.checkPost(post, h)
	}

	_, get := v.ask(ctx, http.MethodGet, "")
	if get.Reply.Status/100 == 2 && v.Route != Confirmed {
		v.note("get", Warn, describe(get)+", unlike the POST.", "The address looks right in a browser, which sends GET. A provider sends POST.")
	} else {
		v.note("get", Pass, describe(get)+"; only the POST counts.", "")
	}
	v.checkTiming(post.Took)
	if v.Route == Confirmed {
		v.checkAcknowledgement(&c.Request, post.Reply)
	}
}

func (v *visit) checkPost(post *capture.Attempt, h *Hint) {
	detail, status := describe(post)+".", post.Reply.Status
	switch {
	case h != nil && h.Code == "gateway-page" && (status == http.StatusForbidden || status == http.StatusUnauthorized):
		v.note("post", Untold, detail+" It may let in only the provider's addresses.", h.Advice)
	case h != nil && (h.Reached == Failed || h.Code == "gateway-page" || h.Code == "wrong-path"):
		v.note("post", Fail, detail+" "+h.Cause, h.Advice)
	case h != nil && h.Code == "access-denied" && post.Reply.Headers.Has("WWW-Authenticate"):
		v.note("post", Untold, detail+" It asks for a password or token.", "That works only if the provider is set up to send it.")
	case h != nil && h.Reached == Unknown && h.Code != "access-denied":
		v.note("post", Untold, detail+" "+h.Cause, h.Advice)
	case status >= 500:
		v.note("post", Untold, detail, "The app is reached, and fails on a request that is not an event, or on every request. Read its log.")
	case status >= 400:
		v.Route = Confirmed
		v.note("post", Pass, detail+" A handler should refuse this unsigned request.", "")
	default:
		v.Route = Confirmed
		v.note("post", Pass, detail, "")
	}
}

func (v *visit) checkEcho(post *capture.Attempt) {
	if string(post.Reply.Body) != v.Echo {
		v.note("round-trip", Fail, "The request did not come back to this Hookdrill: "+describe(post)+".",
			"The tunnel is dead although it looks connected, or its address leads elsewhere. Close it and open it again.")
		return
	}
	v.Route = Confirmed
	v.note("round-trip", Pass, "A marked request came back to this Hookdrill through the public address.", "")
	v.checkTiming(post.Took)
}

func (v *visit) checkTiming(took time.Duration) {
	const advice = "Acknowledge first and do the work afterwards. Check for a server that sleeps when idle."
	detail := span(took) + " for the POST, with connecting"
	switch limit := v.Rules.Timeout; {
	case limit > 0 && took > limit:
		v.note("timing", Fail, fmt.Sprintf("%s; %s waits %s.", detail, v.Rules.Provider, limit), advice)
	case took > cmp.Or(limit/2, slowReply):
		v.note("timing", Warn, detail+", which leaves a real event little time.", advice)
	default:
		v.note("timing", Pass, detail, "")
	}
}

func (v *visit) checkAcknowledgement(req *capture.Request, reply capture.Reply) {
	const name = "acknowledgement"
	var judged provider.Judgement
	if v.Rules.Judge != nil {
		judged = v.Rules.Judge(req, reply, 0) // time is a check of its own
	}
	switch {
	case reply.Status/100 != 2:
		v.note(name, Untold, "The marked request was refused, so the reply to a real event was not seen.", "hookdrill send tries a signed sample on a development app.")
	case v.Rules.Judge == nil:
		v.note(name, Untold, fmt.Sprintf("Most providers accept %d; some need an exact status or body.", reply.Status), "Name the provider to apply its rule.")
	case !judged.Acknowledged:
		v.note(name, Warn, fmt.Sprintf("%s would not count this reply: %s", v.Rules.Provider, judged.Note), "If real events get the same reply, they will be sent again and again.")
	default:
		v.note(name, Pass, v.Rules.Provider+" would count this reply.", "")
	}
	if reply.Status/100 == 2 && v.Rules.Signs {
		v.note("verification", Warn, "An unsigned request was answered with success.", "Check that the handler verifies signatures; the forged drill proves it.")
	}
}
