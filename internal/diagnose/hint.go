// Package diagnose finds the broken link between a provider and the user's
// app: it explains replies, builds an event's chain of evidence, checks an
// address and writes reports. The text that it returns is safe to print.
package diagnose

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// A Hint explains what is wrong with an attempt and says what to check next.
type Hint struct {
	Code   string `json:"code"` // stable, for scripts
	Cause  string `json:"cause"`
	Advice string `json:"advice"`
	// Reached says whether, by this explanation, the request got to the handler.
	Reached State `json:"-"`
}

func hint(code string, reached State, cause, advice string) *Hint {
	return &Hint{Code: code, Reached: reached, Cause: capture.Printable(cause), Advice: capture.Printable(advice)}
}

// A sending is what the hints look at.
type sending struct {
	capture *capture.Capture
	attempt *capture.Attempt
	capture.Reply
	url  *url.URL
	text string // the reply's lead
	by   Responder
}

// Explain returns the hint for an attempt, or nil if it was rightly acknowledged
// or there is nothing to add to its status.
func Explain(c *capture.Capture, a *capture.Attempt) *Hint {
	if a.Gullible() {
		return explainGullible(a)
	}
	if a.Acknowledged {
		return nil
	}
	if a.Outcome != capture.Replied {
		return explainSilence(a)
	}
	s := sending{capture: c, attempt: a, Reply: a.Reply, url: &url.URL{}, text: lead(a.Reply)}
	s.by = responder(a.Reply, s.text)
	if u, err := url.Parse(a.URL); err == nil {
		s.url = u
	}
	for _, explain := range []func() *Hint{s.redirect, s.tooLarge, s.middleman, s.middleware, s.signature, s.route, s.refusal} {
		if h := explain(); h != nil {
			return h
		}
	}
	return nil
}

func explainGullible(a *capture.Attempt) *Hint {
	if slices.Contains(a.Changes, capture.SignatureSpoiled) {
		return hint("forgery-acknowledged", Confirmed, "The app acknowledged a request whose signature was spoiled.",
			"Check that it had no effect. If it had one, anyone can make up an event for this app.")
	}
	return hint("stale-acknowledged", Confirmed, "The app acknowledged a request that was signed a week ago.",
		"Check that it had no effect. If it had one, anyone who has seen a request can send it again later.")
}

func explainSilence(a *capture.Attempt) *Hint {
	switch unreachable := a.Outcome == capture.Unreachable; {
	case unreachable && strings.HasPrefix(a.Error, "TLS"):
		return hint("tls", Failed, "The TLS handshake failed, so nothing was sent.",
			"For a self-signed certificate set ca_file or insecure. If the app speaks plain HTTP, use http:// in the target.")
	case unreachable && strings.Contains(a.Error, "refused"):
		return hint("refused", Failed, "Nothing listens at the target's address.",
			"Start the app and compare its port with the target's. In a container it must listen on 0.0.0.0, with the port published.")
	case unreachable && strings.Contains(a.Error, "did not resolve"):
		return hint("no-such-host", Failed, "The target's name does not resolve.",
			"Check its spelling. A container's name resolves only inside its network: use 127.0.0.1 and the published port.")
	case unreachable:
		return hint("unreachable", Failed, "No connection could be made, so nothing was sent.",
			"Check the target's address, and any firewall or VPN on the way to it.")
	case a.Outcome == capture.TimedOut:
		return hint("timeout", Unknown, "Sent, outcome unknown: the app may have acted, or may still be acting.",
			"Look at the app's own state before sending it again. Acknowledge first and do slow work afterwards; for a breakpoint, raise the timeout.")
	case a.Outcome == capture.Broken && len(a.Faults) == 0:
		return hint("connection-ended", Unknown, "Sent, outcome unknown: the connection ended with no reply.",
			"Look in the app's log for a crash or a reload. A port that expects https, or a container whose app listens only on its own 127.0.0.1, hangs up in the same way.")
	}
	return nil
}

var loginPattern = fold(`(^|[/._-])(log[_-]?(in|on)|sign[_-]?in|sso|o?auth2?|authorize|sessions?/new|cloudflareaccess)($|[/._-])`)

func slashHint(path, other string) *Hint {
	return hint("trailing-slash", Failed, fmt.Sprintf("The app serves %s, not %s: they differ by the final slash.", other, path),
		"Use "+other+" in the target and at the provider. A redirect is not a delivery: most providers count it as a failure, and one that follows it may lose the body.")
}

func (s sending) redirect() *Hint {
	path := s.url.EscapedPath()
	if s.Status == http.StatusInternalServerError && strings.Contains(s.text, "APPEND_SLASH") {
		return slashHint(path, path+"/") // Django in debug mode refuses to redirect a POST
	}
	if s.Status/100 != 3 {
		return nil
	}
	to, err := s.url.Parse(s.Headers.Get("Location"))
	if err != nil || !s.Headers.Has("Location") {
		return hint("redirect", Unknown, fmt.Sprintf("The reply is a %d with no usable Location.", s.Status), "The handler must answer at this very URL, with a 2xx.")
	}
	// The query is left out: a login address often carries a token.
	where := capture.Shorten((&url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}).String(), 200)
	switch other := to.EscapedPath(); {
	case other != path && strings.TrimSuffix(other, "/") == strings.TrimSuffix(path, "/"):
		return slashHint(path, other)
	case other != path && loginPattern.MatchString(to.Hostname()+other):
		return hint("login-redirect", Failed, "The app sends the request to its login page, "+where+".",
			"A provider has no session. Take this route out of the login middleware, and rely on the signature instead.")
	case other == path && to.Scheme == "https" && s.url.Scheme == "http":
		return hint("https-redirect", Failed, "The app redirects plain HTTP to "+where+".",
			"Use the https address, or turn off forced HTTPS in development. Behind a proxy, have the app trust X-Forwarded-Proto.")
	}
	return hint("redirect", Unknown, "The app redirects to "+where+".",
		"A redirect is not an acknowledgement. Use the final address, or have the handler answer 2xx itself; look for a locale or www redirect, or failed form validation.")
}

func (s sending) tooLarge() *Hint {
	if s.Status != http.StatusRequestEntityTooLarge && !strings.HasPrefix(s.text, "RequestDataTooBig") {
		return nil
	}
	return hint("too-large", Failed, fmt.Sprintf("The body, %s, is more than %s accepts.", capture.ByteSize(s.capture.Size), s.by),
		"Raise the limit for this route: client_max_body_size in nginx, limit in Express's body parser, DATA_UPLOAD_MAX_MEMORY_SIZE in Django, post_max_size in PHP.")
}

func (s sending) middleman() *Hint {
	upstream := s.Status == http.StatusBadGateway || s.Status == http.StatusGatewayTimeout
	switch {
	case s.Status < 400:
	case s.by.Kind == ByTunnel:
		return hint("tunnel-page", Failed, fmt.Sprintf("This %d comes from %s, not from the app.", s.Status, s.by),
			"The tunnel is offline, over a limit or cannot reach its local port. Check that it runs, and that its address has not changed.")
	case s.by.Kind == ByGateway && s.Status < 500:
		return hint("gateway-page", Failed, fmt.Sprintf("This %d comes from %s, not from the app.", s.Status, s.by),
			"Check the gateway's route for this path and its access rules: an address list, a password or bot protection stops providers too.")
	case s.by.Kind == ByGateway:
		return hint("gateway-page", Unknown, fmt.Sprintf("This %d comes from %s, not from the app, which may or may not have acted.", s.Status, s.by),
			"The app behind it is down, crashed or was too slow. The gateway's error log says which.")
	case upstream && s.by.Kind == "":
		return hint("gateway-page", Unknown, fmt.Sprintf("A %d usually comes from a proxy in front of the app, which may or may not have acted.", s.Status),
			"Check that the app behind the proxy is running, and read the proxy's error log.")
	}
	return nil
}

var (
	csrfPattern = fold(`csrf|xsrf|InvalidAuthenticityToken|anti-?forgery|cross-site POST form`)
	hostPattern = fold(`DisallowedHost|Invalid (HTTP_)?HOST|Blocked hosts?\b|host \S* ?(is )?not (allowed|permitted|trusted)|Untrusted Host`)
)

const (
	statusPageExpired = 419 // Laravel's
	hostAdvice        = "Add that name to the app's allowed hosts (ALLOWED_HOSTS in Django, config.hosts in Rails, server.allowedHosts in Vite), or set the endpoint's host to one that it allows."
)

func (s sending) middleware() *Hint {
	if s.Status/100 != 4 {
		return nil
	}
	// In production csurf says only "Forbidden", and hands out its cookie.
	csrfCookie := s.Status == http.StatusForbidden && strings.HasSuffix(s.text, "Forbidden") &&
		slices.ContainsFunc(s.Headers.Values("Set-Cookie"), func(c string) bool { return strings.HasPrefix(c, "_csrf=") })
	switch {
	case s.Status == http.StatusNotFound && !hostPattern.MatchString(s.text):
	case s.Status == statusPageExpired || csrfCookie || csrfPattern.MatchString(s.text):
		return hint("csrf", Failed, "The app's CSRF protection turned the request away.",
			"Check both that "+s.url.EscapedPath()+" is the webhook's own route, and that this exact path is exempt: csrf_exempt in Django, "+
				"validateCsrfTokens(except:) in Laravel, skip_forgery_protection in Rails, the route before the middleware in Express.")
	case s.Status == http.StatusMisdirectedRequest || hostPattern.MatchString(s.text):
		return hint("host-rejected", Failed, "The app does not accept the request's Host header.", hostAdvice)
	case s.Status == http.StatusBadRequest && s.text == "Bad Request (400) Bad Request (400)":
		return hint("host-rejected", Unknown, "This is Django's bare 400 page, which most often means a Host header that it does not accept.",
			hostAdvice+" A body over DATA_UPLOAD_MAX_MEMORY_SIZE gives the same page; Django's log tells them apart.")
	}
	return nil
}

var (
	signaturePattern = fold(`signature|hmac|webhook secret|tolerance zone|подпис`)
	stalePattern     = fold(`timestamp|tolerance|too old`)
)

func (s sending) signature() *Hint {
	if s.Status < 400 || s.Status == http.StatusNotFound || !signaturePattern.MatchString(s.text) {
		return nil
	}
	resigned := slices.Contains(s.attempt.Changes, capture.SignedAfresh)
	edited := slices.ContainsFunc(s.attempt.Changes, func(c string) bool { return !strings.HasPrefix(c, "Host: ") })
	switch {
	case len(s.attempt.Faults) > 0:
		return hint("signature-fault", Confirmed, "The app rejected the signature of a request sent with a fault: "+strings.Join(s.attempt.Faults, ", ")+".",
			"Where the fault spoils the signature, that is the right answer.")
	case stalePattern.MatchString(s.text) && s.attempt.Kind != capture.KindRelay && !resigned:
		return hint("signature-stale", Confirmed, "The app rejected the signature's timestamp, which is that of the first arrival.",
			"Replay with --secret-env, which signs it afresh.")
	case s.capture.Verdict == capture.Valid && (!edited || s.attempt.Kind == capture.KindQueue):
		return hint("signature-rejected", Confirmed, "It arrived valid, yet your app rejects the signature: check its secret or its body parser.",
			"The app must hold the same secret, and verify the raw bytes, not JSON that was parsed and written again. Where the URL is signed, it must use the public one.")
	case resigned:
		return hint("signature-rejected", Confirmed, "Hookdrill signed this request, yet your app rejects the signature.",
			"Check that the app holds the secret that it was signed with, and that it verifies the raw body before any body parser.")
	}
	return hint("signature-unverified", Confirmed, "The app rejects the signature, and Hookdrill has not shown it to be valid as sent.",
		fmt.Sprintf("Run hookdrill verify %d --secret-env VAR with the app's secret. An edited request needs signing afresh.", s.capture.ID))
}

var noRoutePattern = fold(`Cannot [A-Z]+ /|page not found|route .*not( be)? found|No (route|endpoint|static resource)|requested (URL|resource) was not found|^\{"detail": ?"Not Found"\}$|page could not be found`)

func (s sending) route() *Hint {
	path := s.url.EscapedPath()
	switch s.Status {
	case http.StatusNotFound:
		if single, ok := undouble(path); ok {
			return hint("doubled-path", Failed, "The path "+path+" repeats itself; the route is probably "+single+".",
				"What follows the endpoint's prefix is added to the target. Take the path out of the target, or make it the endpoint's path.")
		}
		advice := "Compare it with the app's routes: a prefix such as /api, the final slash, and whether the route takes " + s.capture.Method + "."
		if noRoutePattern.MatchString(s.text) {
			return hint("wrong-path", Failed, "The app has no route for "+s.capture.Method+" "+path+".", advice)
		}
		return hint("wrong-path", Unknown, "Either the app has no route at "+path+", or the handler did not find the event's object.", advice)
	case http.StatusMethodNotAllowed:
		cause := "The route " + path + " does not take " + s.capture.Method
		if allow := s.Headers.Get("Allow"); allow != "" {
			cause += "; it allows " + capture.Shorten(allow, 80)
		}
		return hint("method-not-allowed", Failed, cause+".", "Add the method to the route, or check that this path is the handler and not a page.")
	case http.StatusUnsupportedMediaType:
		return hint("unsupported-media-type", Failed, fmt.Sprintf("The route does not accept the content type %q.", capture.Shorten(payload.MediaType(s.capture.Request.Headers), 80)),
			"Have the route read the raw body of this type and encoding, or choose another content type at the provider.")
	}
	return nil
}

// undouble removes the first run of segments that is followed by itself, or a doubled slash.
func undouble(path string) (string, bool) {
	if strings.Contains(path, "//") {
		return strings.ReplaceAll(path, "//", "/"), true
	}
	const most = 32 // segments looked at; the last holds the rest
	parts := strings.SplitN(path, "/", most)
	for n := len(parts) / 2; n > 0; n-- {
		for i := 1; i+2*n <= len(parts); i++ {
			if slices.Equal(parts[i:i+n], parts[i+n:i+2*n]) {
				return strings.Join(slices.Delete(parts, i, i+n), "/"), true
			}
		}
	}
	return "", false
}

func (s sending) refusal() *Hint {
	switch {
	case s.Status == http.StatusBadRequest && strings.Contains(s.text, "HTTP request to an HTTPS server"):
		return hint("tls", Failed, "The target speaks TLS, and was sent plain HTTP.", "Use https:// in the target.")
	case s.Status == http.StatusUnauthorized || s.Status == http.StatusForbidden:
		advice := "Check that no login, token or address filter covers this route, and the app's webhook secret."
		if s.capture.Verdict == capture.Valid {
			advice = "It arrived valid. Check the app's secret and its body parser, and that no login or address filter covers this route: a forwarded request comes from Hookdrill's address."
		}
		return hint("access-denied", Unknown, "The app refused the request, in its middleware or in the handler's own check.", advice)
	case s.Status == http.StatusTooManyRequests:
		return hint("rate-limited", Unknown, "The app's rate limit turned the request away.", "Exempt this route: a provider sends bursts from a few addresses.")
	case s.Status >= 500:
		return hint("app-error", Confirmed, "The app failed while handling the request, and may have done part of the work.", "Read its log for this moment, mend the cause, and replay the capture.")
	case s.Status/100 == 2 && s.attempt.Judgement != "":
		return hint("not-acknowledged", Confirmed, "The app meant success, but the provider would not count it: "+s.attempt.Judgement,
			"Answer exactly as the provider requires, or it will send the event again.")
	}
	return nil
}
