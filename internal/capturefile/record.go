package capturefile

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// kindRecorded is the kind of an attempt that another tool saw.
const kindRecorded = "recorded"

var (
	absoluteURL = regexp.MustCompile(`(?s)^(?i:(http|ws)(s?))://(?:([^/?#]*)@)?([^/?#]*)(.*)$`)
	originForm  = regexp.MustCompile(`^(https?://[^/?#\x00-\x20\x7f]*)?$`)
)

// check refuses a request that no server could have received: sent on, its
// text could start another header or request, or name another host.
func check(c *capture.Capture) error {
	req := &c.Request
	hasControl := func(s string) bool {
		return strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r == 0x7f })
	}
	isTarget := strings.HasPrefix(req.Target, "/") || req.Target == "*" || strings.Contains(req.Target, ":")
	switch {
	case !httpguts.ValidHeaderFieldName(req.Method):
		return fmt.Errorf("%s is not an HTTP method", brief(req.Method))
	case !isTarget || hasControl(req.Target):
		return fmt.Errorf("%s is not a request's path", brief(req.Target))
	case hasControl(req.Host):
		return fmt.Errorf("%s is not a host", brief(req.Host))
	case !originForm.MatchString(c.Origin):
		return fmt.Errorf("%s is not an http or https origin", brief(c.Origin))
	case len(req.Body) > capture.MaxBody:
		return errBodyTooLarge
	}
	size := len(req.Target) + len(req.Host)
	for _, h := range slices.Concat(req.Headers, req.Trailers) {
		if err := checkHeader(h); err != nil {
			return err
		}
		size += len(h.Name) + len(h.Value)
	}
	if size > maxHead {
		return errHeadTooLarge
	}
	return nil
}

var errHeadTooLarge = fmt.Errorf("the headers are larger than %s", capture.ByteSize(maxHead))

func checkHeader(h capture.Header) error {
	if !httpguts.ValidHeaderFieldName(h.Name) {
		return fmt.Errorf("%s is not a header's name", brief(h.Name))
	}
	if strings.ContainsAny(h.Value, "\r\n\x00") {
		return fmt.Errorf("the header %s has a line break or a zero byte in it", brief(h.Name))
	}
	return nil
}

// A namer counts the captures that have no UID of their own, so that a request
// that a file holds twice stays two captures.
type namer map[uint64]uint32

// complete fills in what a file may leave out.
func (n namer) complete(r *capture.Record) {
	if r.UID == "" {
		h := sha256.New()
		_, _ = fmt.Fprintf(h, "%s %s %q %q\n", r.ReceivedAt.UTC(), r.Request.Method, r.URL(), r.Request.Headers)
		h.Write(r.Request.Body)
		sum := h.Sum(nil)
		key := binary.BigEndian.Uint64(sum)
		n[key]++
		r.UID = fmt.Sprintf("%s-%d", hex.EncodeToString(sum[:12]), n[key])
	}
	if r.ReceivedAt.IsZero() {
		r.ReceivedAt = time.Now()
	}
	r.Method, r.Target = r.Request.Method, r.Request.Target
	if !r.Incomplete || r.Size == 0 {
		r.Size = int64(len(r.Request.Body))
	}
	r.Via = cmp.Or(r.Via, capture.ViaImport)
	if r.Foreign = r.Verdict != ""; !r.Foreign {
		r.Verdict, r.Reason = capture.Unchecked, cmp.Or(r.Reason, "imported and not checked")
	}
	if r.State == "" || r.State.Waiting() {
		r.State = capture.Received
	}
	r.AttemptCount = len(r.Attempts)
	for i := range r.Attempts {
		r.Attempts[i].Number = i + 1
	}
}

// SetURL gives a record the origin and target of an absolute URL, uncleaned, and
// its host if it has none. It reports false for a scheme that is not HTTP's.
func SetURL(r *capture.Record, address string) bool {
	m := absoluteURL.FindStringSubmatch(address)
	if m == nil {
		return false
	}
	r.Origin = "http" + strings.ToLower(m[2]) + "://" + m[4]
	r.Request.Host = cmp.Or(r.Request.Host, m[4])
	target, _, _ := strings.Cut(m[5], "#")
	if r.Request.Target = strings.ReplaceAll(target, " ", "%20"); !strings.HasPrefix(target, "/") {
		r.Request.Target = "/" + r.Request.Target
	}
	if user, err := url.PathUnescape(m[3]); user != "" && err == nil && !r.Request.Headers.Has("Authorization") {
		r.Request.Headers = r.Request.Headers.With("Authorization", basicAuth(user))
	}
	return true
}

// addressOf returns the URL that a capture was sent to. Only its path and
// query come from the target, which therefore cannot change the host.
func addressOf(c *capture.Capture) (origin, path string) {
	origin = c.Origin
	if !strings.Contains(origin, "://") || strings.HasSuffix(origin, "/") {
		origin = "http://localhost"
		if c.Request.Host != "" && originForm.MatchString("http://"+c.Request.Host) {
			origin = "http://" + c.Request.Host
		}
	}
	path = c.Request.Target
	if m := absoluteURL.FindStringSubmatch(path); m != nil {
		path = m[5]
	}
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	return origin, path
}

// addHeader keeps a header from another tool's list, where Host and the
// framing are among the others.
func addHeader(req *capture.Request, name, value string) {
	switch lower := strings.ToLower(name); {
	case lower == "host" || lower == ":authority":
		req.Host = value
	case lower == "transfer-encoding":
		req.Chunked = strings.Contains(strings.ToLower(value), "chunked")
	case !strings.HasPrefix(name, ":"):
		req.Headers = append(req.Headers, capture.Header{Name: name, Value: value})
	}
}

// declaredLength returns the Content-Length, or -1.
func declaredLength(h capture.Headers) int64 {
	n, err := strconv.ParseUint(strings.TrimSpace(h.Get("Content-Length")), 10, 63)
	if err != nil {
		return -1
	}
	return int64(n)
}

// markRebuilt says that the body may differ from what was sent.
func markRebuilt(r *capture.Record, why string) {
	r.Rebuilt, r.Reason = true, "the body is not exact, so a signature cannot be judged: "+why
	if r.Request.Headers.Has("Content-Length") {
		r.Request.Headers = r.Request.Headers.With("Content-Length", strconv.Itoa(len(r.Request.Body)))
	}
}

// checkLength marks a body that its Content-Length does not fit.
func checkLength(r *capture.Record) {
	if size := declaredLength(r.Request.Headers); size >= 0 && size != int64(len(r.Request.Body)) {
		markRebuilt(r, fmt.Sprintf("it has %d bytes and Content-Length says %d", len(r.Request.Body), size))
	}
}

// markIncomplete says that the file lacks some of the body.
func markIncomplete(r *capture.Record, size int64) {
	r.Incomplete, r.Size = true, max(size, int64(len(r.Request.Body)))
	r.Reason = fmt.Sprintf("the file holds %d of the body's %d bytes", len(r.Request.Body), r.Size)
}

// addReply keeps the reply that another tool saw as the capture's one attempt.
func addReply(r *capture.Record, reply capture.Reply, took time.Duration) {
	if reply.Status < http.StatusContinue || reply.Status > 999 {
		return
	}
	took = max(took, 0)
	r.LastStatus, r.LastTook = reply.Status, took
	r.Attempts = []capture.Attempt{{
		Kind: kindRecorded, URL: r.URL(), Acknowledged: reply.Status/100 == 2,
		StartedAt: r.ReceivedAt, Took: took, Outcome: capture.Replied, Reply: reply,
	}}
}

func parseSource(s string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(s); err == nil {
		return withPort.Addr()
	}
	addr, _ := netip.ParseAddr(s)
	return addr
}
