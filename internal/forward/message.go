package forward

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// EndToEnd returns the headers that describe the message, leaving out those
// that describe one connection or the body's framing.
func EndToEnd(headers capture.Headers) capture.Headers {
	named := headers.Values("Connection")
	kept := make(capture.Headers, 0, len(headers))
	for _, h := range headers {
		if !perConnection(h.Name) && !httpguts.HeaderValuesContainsToken(named, h.Name) {
			kept = append(kept, h)
		}
	}
	return kept
}

func perConnection(name string) bool {
	for _, known := range [...]string{
		"Connection", "Content-Length", "Expect", "Host", "Keep-Alive", "Proxy-Authenticate",
		"Proxy-Authorization", "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding", "Upgrade",
	} {
		if len(name) == len(known) && strings.EqualFold(name, known) {
			return true
		}
	}
	return false
}

// writable reports whether s can stand in a request line.
func writable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r == 0x7f })
}

// encode returns the request's bytes without copying its body. A request may
// come from a file, so anything that could start a second line is refused.
func encode(call *Call, host, target string, last bool) (net.Buffers, error) {
	req := call.Request
	if !httpguts.ValidHeaderFieldName(req.Method) || !writable(target) || !httpguts.ValidHostHeader(host) {
		return nil, fmt.Errorf("cannot send %q to host %q: not a valid request line", capture.Shorten(req.Method+" "+target, 120), host)
	}
	head := make([]byte, 0, 1024)
	for _, part := range [...]string{req.Method, " ", target, " HTTP/1.1\r\nHost: ", host, "\r\n"} {
		head = append(head, part...)
	}
	head, err := appendHeaders(head, EndToEnd(req.Headers))
	if err != nil {
		return nil, err
	}
	if last {
		head = append(head, "Connection: close\r\n"...)
	}
	if len(req.Trailers) > 0 && len(req.Body) > 0 && !call.Truncate {
		// Only a chunked message can carry trailers.
		head = fmt.Appendf(head, "Transfer-Encoding: chunked\r\n\r\n%x\r\n", len(req.Body))
		tail, err := appendHeaders([]byte("\r\n0\r\n"), EndToEnd(req.Trailers))
		return net.Buffers{head, req.Body, append(tail, "\r\n"...)}, err
	}
	if len(req.Body) > 0 || req.Headers.Has("Content-Length") || req.Method == http.MethodPost || req.Method == http.MethodPut || req.Method == http.MethodPatch {
		head = append(strconv.AppendInt(append(head, "Content-Length: "...), int64(len(req.Body)), 10), "\r\n"...)
	}
	body := req.Body
	if call.Truncate {
		body = body[:len(body)/2]
	}
	return net.Buffers{append(head, "\r\n"...), body}, nil
}

func appendHeaders(b []byte, headers capture.Headers) ([]byte, error) {
	for _, h := range headers {
		if !httpguts.ValidHeaderFieldName(h.Name) || !httpguts.ValidHeaderFieldValue(h.Value) {
			return nil, fmt.Errorf("cannot send the header %q: its name or value has a character that HTTP forbids", capture.Shorten(h.Name, 60))
		}
		b = append(append(append(append(b, h.Name...), ": "...), h.Value...), "\r\n"...)
	}
	return b, nil
}
