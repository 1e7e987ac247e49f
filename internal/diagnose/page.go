package diagnose

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

const (
	maxPage = 256 << 10 // of a reply's body that is read
	// leadSize is how much of a page's text is searched. An error page states its
	// cause first; the traceback below names every middleware, at fault or not.
	leadSize    = 500
	excerptSize = 240
)

// lead returns the start of a reply's text as a person would read it, on one line.
func lead(reply capture.Reply) string {
	body, err := payload.Decode(reply.Headers, reply.Body)
	if err != nil {
		return ""
	}
	body = body[:min(len(body), maxPage)]
	if payload.MediaType(reply.Headers) == "text/html" {
		body = visibleText(body)
	}
	return capture.Shorten(strings.Join(strings.Fields(string(body)), " "), leadSize)
}

func visibleText(page []byte) []byte {
	var text []byte
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for hidden := false; ; {
		switch tokens.Next() {
		case html.ErrorToken:
			return text
		case html.TextToken:
			if !hidden {
				text = append(append(text, tokens.Text()...), ' ')
			}
		default:
			raw := tokens.Raw()
			opens := len(raw) > 1 && raw[1] != '/'
			name, _ := tokens.TagName()
			hidden = opens && (string(name) == "style" || string(name) == "script")
		}
	}
}

// Excerpt returns the start of a reply's text without markup, safe to print on one line.
func Excerpt(reply capture.Reply) string {
	return capture.Printable(capture.Shorten(lead(reply), excerptSize))
}

// The kinds of component that can answer a request.
const (
	ByApp     = "app"
	ByGateway = "gateway" // a reverse proxy, load balancer or CDN in front of the app
	ByTunnel  = "tunnel"
)

// A Responder is the component that wrote a reply. It is zero when that cannot be told.
type Responder struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// String names the component for a sentence, such as "the gateway (nginx)".
func (r Responder) String() string {
	if r.Kind == "" {
		return "the target"
	}
	return "the " + r.Kind + " (" + r.Name + ")"
}

// A giveaway is what gives away a component's own replies. Each part that is set must match.
type giveaway struct {
	Responder
	header string
	value  *regexp.Regexp
	text   *regexp.Regexp
}

func fold(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) }

// A gateway puts its Server header on the app's replies too, so it is known by its pages.
var giveaways = []giveaway{
	{Responder: Responder{ByTunnel, "ngrok"}, header: "Ngrok-Error-Code"},
	{Responder: Responder{ByTunnel, "ngrok"}, text: fold(`ERR_NGROK_\d+`)},
	{Responder: Responder{ByTunnel, "Cloudflare"}, text: fold(`(cloudflare|argo) tunnel error|^error code: 1033`)},
	{Responder: Responder{ByTunnel, "localhost.run"}, text: fold(`^no tunnel here`)},
	{Responder: Responder{ByTunnel, "sish"}, text: fold(`^cannot find connection for host`)},
	{Responder: Responder{ByGateway, "Cloudflare"}, header: "Cf-Mitigated"},
	{Responder: Responder{ByGateway, "Cloudflare"}, header: "Cf-Ray", text: fold(`^error code: \d+|\| (cloudflare|5\d\d: )|^\d{3} .* cloudflare$`)},
	{Responder: Responder{ByGateway, "nginx"}, text: fold(`^[345]\d\d .* (nginx|openresty)(/\S+)?( \(\w+\))?$`)},
	{Responder: Responder{ByGateway, "Apache"}, text: fold(`^[345]\d\d .* Apache\S* .*Server at \S+ Port \d+$`)},
	{Responder: Responder{ByGateway, "HAProxy"}, text: fold(`^503 Service Unavailable No server is available`)},
	{Responder: Responder{ByGateway, "Envoy"}, text: fold(`^(upstream connect error|no healthy upstream|upstream request timeout)`)},
	{Responder: Responder{ByGateway, "AWS load balancer"}, header: "Server", value: fold(`^awselb/`)},
	{Responder: Responder{ByGateway, "CloudFront"}, text: fold(`^ERROR: The request could not be satisfied`)},
	{Responder: Responder{ByGateway, "Vercel"}, header: "X-Vercel-Error"},
	{Responder: Responder{ByApp, "Express"}, header: "X-Powered-By", value: fold(`^Express`)},
	{Responder: Responder{ByApp, "Next.js"}, header: "X-Powered-By", value: fold(`^Next\.js`)},
	{Responder: Responder{ByApp, "PHP"}, header: "X-Powered-By", value: fold(`^PHP`)},
	{Responder: Responder{ByApp, "Django"}, header: "Server", value: fold(`^WSGIServer/`)},
	{Responder: Responder{ByApp, "Python"}, header: "Server", value: fold(`^(Werkzeug|gunicorn|uvicorn|hypercorn|daphne)`)},
	{Responder: Responder{ByApp, "Rails"}, header: "X-Runtime"},
	{Responder: Responder{ByApp, "ASP.NET"}, header: "Server", value: fold(`^Kestrel`)},
	{Responder: Responder{ByApp, "Spring"}, text: fold(`^Whitelabel Error Page`)},
}

// AnsweredBy says which component wrote a reply, where that can be told.
func AnsweredBy(reply capture.Reply) Responder { return responder(reply, lead(reply)) }

func responder(reply capture.Reply, text string) Responder {
	for _, s := range giveaways {
		if (s.header == "" || reply.Headers.Has(s.header)) &&
			(s.value == nil || s.value.MatchString(reply.Headers.Get(s.header))) &&
			(s.text == nil || s.text.MatchString(text)) {
			return s.Responder
		}
	}
	return Responder{}
}
