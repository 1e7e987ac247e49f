package capturefile

import (
	"bufio"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

const (
	harOpening = `{"log":{"version":"1.2","creator":{"name":"Hookdrill","version":"1"},"entries":[` + "\n"
	harClosing = "\n]}}\n"

	// harBodyStart is where a request's body is written into its marshalled
	// entry. No captured text can imitate it, since its quotes would be escaped.
	harBodyStart = `"postData":{"text":"`
)

type harEntry struct {
	Started  string         `json:"startedDateTime"`
	Time     float64        `json:"time"`
	Request  harRequest     `json:"request"`
	Response harResponse    `json:"response"`
	Cache    struct{}       `json:"cache"`
	Timings  harTimings     `json:"timings"`
	Comment  string         `json:"comment,omitempty"`
	Summary  map[string]any `json:"_hookdrill"`
}

type harTimings struct {
	Send    float64 `json:"send"`
	Wait    float64 `json:"wait"`
	Receive float64 `json:"receive"`
}

type harMessage struct {
	Version     string    `json:"httpVersion"`
	Cookies     []harPair `json:"cookies"`
	Headers     []harPair `json:"headers"`
	HeadersSize int       `json:"headersSize"`
	BodySize    int       `json:"bodySize"`
}

type harRequest struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	harMessage
	Query    []harPair    `json:"queryString"`
	PostData *harPostData `json:"postData,omitempty"`
}

type harPostData struct {
	Text     string `json:"text"` // stays empty and first; see harBodyStart
	MimeType string `json:"mimeType"`
	Encoding string `json:"_encoding,omitempty"`
	Comment  string `json:"comment,omitempty"`
}

type harResponse struct {
	Status     int    `json:"status"`
	StatusText string `json:"statusText"`
	harMessage
	Content  harContent `json:"content"`
	Redirect string     `json:"redirectURL"`
}

type harContent struct {
	Size     int    `json:"size"`
	MimeType string `json:"mimeType"`
	Text     string `json:"text,omitempty"`
	Encoding string `json:"encoding,omitempty"`
}

type harPair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Exact []byte `json:"_base64,omitempty"`
}

// NeedsBase64 reports whether HAR cannot hold a request's body as text.
// Hookdrill restores such a body exactly; other programs see Base64.
func NeedsBase64(body []byte) bool {
	escapes := 0
	for _, c := range body {
		if c < ' ' || c == '"' || c == '\\' {
			escapes++
		}
	}
	return !payload.IsText(body) || len(body)+5*escapes > maxRecord*3/4
}

func writeHAR(out *bufio.Writer, r *capture.Record) error {
	var last capture.Exchange
	if answered := HAR.Trim(r).Attempts; len(answered) > 0 {
		last = answered[0].Exchange
	}
	took := float64(last.Took) / float64(time.Millisecond)
	entry := harEntry{
		Started: r.ReceivedAt.UTC().Format("2006-01-02T15:04:05.000Z"), Time: took, Timings: harTimings{Wait: took},
		Request: harRequestOf(&r.Capture), Response: harResponseOf(last.Reply), Comment: r.Note, Summary: harSummary(r.Capture),
	}
	text, err := json.Marshal(entry, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return fmt.Errorf("write HAR: %w", err)
	}
	before, after, hasBody := strings.Cut(string(text), harBodyStart)
	if put(out, before); hasBody {
		put(out, harBodyStart)
		putEncoded(out, r.Request.Body, entry.Request.PostData.Encoding != "")
		put(out, after)
	}
	return nil
}

func harMessageOf(proto string, headers capture.Headers, body []byte) harMessage {
	m := harMessage{Version: proto, HeadersSize: -1, BodySize: len(body)}
	for _, h := range headers {
		pair := harPair{Name: h.Name, Value: h.Value}
		if !utf8.ValidString(h.Value) {
			pair.Exact = []byte(h.Value)
		}
		m.Headers = append(m.Headers, pair)
	}
	return m
}

func harRequestOf(c *capture.Capture) harRequest {
	req := &c.Request
	origin, path := addressOf(c)
	headers := req.Headers
	if req.Host != "" {
		headers = append(capture.Headers{{Name: "Host", Value: req.Host}}, headers...)
	}
	if req.Chunked {
		headers = headers.With("Transfer-Encoding", "chunked")
	}
	h := harRequest{Method: req.Method, URL: origin + escapeForURL(path), harMessage: harMessageOf(req.Proto, headers, req.Body)}
	for f := range payload.Form([]byte(req.RawQuery())) {
		h.Query = append(h.Query, harPair{Name: f.Name, Value: f.Value})
	}
	if len(req.Body) > 0 {
		h.PostData = &harPostData{MimeType: req.Headers.Get("Content-Type")}
		if NeedsBase64(req.Body) {
			h.PostData.Encoding, h.PostData.Comment = "base64", "The text is Base64: HAR has no form for a binary request body."
		}
	}
	return h
}

// escapeForURL escapes the bytes of a target that a URL in JSON would lose.
func escapeForURL(path string) string {
	valid := utf8.ValidString(path)
	var b strings.Builder
	for i := range len(path) {
		if c := path[i]; c == '#' || c >= utf8.RuneSelf && !valid {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func harResponseOf(reply capture.Reply) harResponse {
	h := harResponse{
		Status: reply.Status, StatusText: http.StatusText(reply.Status), Redirect: reply.Headers.Get("Location"),
		harMessage: harMessageOf("HTTP/1.1", reply.Headers, reply.Body),
	}
	body, err := payload.Decode(reply.Headers, reply.Body)
	if err != nil || len(body) > maxReply {
		body = reply.Body
	}
	h.Content = harContent{Size: len(body), MimeType: reply.Headers.Get("Content-Type")}
	if h.Content.Text = string(body); NeedsBase64(body) {
		h.Content.Text, h.Content.Encoding = base64.StdEncoding.EncodeToString(body), "base64"
	}
	return h
}

// harFields are what HAR has no place for, with the keys of a .hookdrill file.
func harFields(c *capture.Capture) []field {
	return append(summaryFields(c), field{"capture", &c.UID}, field{"trailer", &c.Request.Trailers})
}

func harSummary(c capture.Capture) map[string]any {
	summary := map[string]any{}
	for _, f := range harFields(&c) {
		f.values(func(text string) {
			if earlier, _ := summary[f.key].([]string); f.repeats() {
				summary[f.key] = append(earlier, text)
			} else {
				summary[f.key] = text
			}
		})
	}
	return summary
}
