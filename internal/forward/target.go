package forward

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// ErrLeavesTarget is returned for a path whose dot segments climb out of the target's path.
var ErrLeavesTarget = errors.New("the path's dot segments would leave the target's path")

// A Target is the address of the user's app, with its path and query as written.
type Target struct {
	scheme   string
	host     string // with the port, if one was written
	hostname string
	port     string
	path     string
	query    string
}

// ParseTarget reads an http or https URL. "localhost:3000/hook" and a bare port mean http.
func ParseTarget(s string) (Target, error) {
	text := strings.TrimSpace(s)
	if _, err := strconv.ParseUint(strings.TrimPrefix(text, ":"), 10, 16); err == nil {
		text = "localhost:" + strings.TrimPrefix(text, ":")
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	origin, rest := splitURL(text)
	t, err := parseOrigin(origin)
	if err != nil {
		return Target{}, err
	}
	if !writable(rest) || strings.Contains(rest, "#") {
		return Target{}, fmt.Errorf("the target %q has a space, a control character or a #: escape it", s)
	}
	t.path, t.query, _ = strings.Cut(rest, "?")
	return t, nil
}

// splitURL cuts an absolute URL after its host.
func splitURL(s string) (origin, rest string) {
	start := strings.Index(s, "://") + len("://")
	if start < len("://") {
		return "", s
	}
	if i := strings.IndexAny(s[start:], "/?#"); i >= 0 {
		return s[:start+i], s[start+i:]
	}
	return s, ""
}

func parseOrigin(origin string) (Target, error) {
	if strings.Contains(origin, "@") {
		return Target{}, errors.New("a target must not hold a user name or password")
	}
	u, err := url.Parse(origin)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Target{}, fmt.Errorf("%q is not an http or https address such as http://localhost:3000/webhook", origin)
	}
	t := Target{scheme: u.Scheme, host: u.Host, hostname: u.Hostname(), port: u.Port()}
	switch n, err := strconv.ParseUint(t.port, 10, 16); {
	case t.port == "" && t.scheme == "https":
		t.port = "443"
	case t.port == "":
		t.port = "80"
	case err != nil || n == 0:
		return Target{}, fmt.Errorf("the port of %q must be from 1 to 65535", origin)
	}
	return t, nil
}

// OriginForm returns a request target as path and query, also when it was sent as an absolute URL or "*".
func OriginForm(target string) string {
	if strings.HasPrefix(target, "/") {
		return target
	}
	if origin, rest := splitURL(target); origin != "" {
		return "/" + strings.TrimPrefix(rest, "/")
	}
	return "/"
}

// String returns the target as an absolute URL.
func (t Target) String() string { return t.url(t.path, "") }

// Address returns the host and port to connect to.
func (t Target) Address() string { return net.JoinHostPort(t.hostname, t.port) }

// Local reports whether the target is on this machine, going by its name alone.
func (t Target) Local() bool {
	if ip, err := netip.ParseAddr(t.hostname); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return t.namedLocalhost()
}

func (t Target) namedLocalhost() bool {
	name := strings.TrimSuffix(strings.ToLower(t.hostname), ".")
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// Join returns the URL for a request, given the path and query that follow its
// endpoint's prefix. Nothing is cleaned or escaped again.
func (t Target) Join(rest string) (string, error) {
	path, query := splitQuery(rest)
	if path == "" || path == "/" {
		return t.url(t.path, query), nil
	}
	if climbs(path) {
		return "", ErrLeavesTarget
	}
	return t.url(strings.TrimSuffix(t.path, "/")+path, query), nil
}

// ForReplay returns the URL for a captured request target. A bare origin keeps
// the captured path; a target with a path replaces it. The query is kept.
func (t Target) ForReplay(captured string) (string, error) {
	captured = OriginForm(captured)
	if t.path == "" {
		return t.Join(captured)
	}
	_, query := splitQuery(captured)
	return t.url(t.path, query), nil
}

// splitQuery leaves the question mark on the query, so that a bare one survives.
func splitQuery(target string) (path, query string) {
	if i := strings.IndexByte(target, '?'); i >= 0 {
		return target[:i], target[i:]
	}
	return target, ""
}

func (t Target) url(path, query string) string {
	if path == "" {
		path = "/"
	}
	switch {
	case t.query != "" && len(query) > 1:
		query = "?" + t.query + "&" + query[1:]
	case t.query != "":
		query = "?" + t.query
	}
	return t.scheme + "://" + t.host + path + query
}

// climbs reports whether any server could read path as leaving its start.
// Servers differ over escaped separators, backslashes, empty segments and
// ";parameters", so each is read in the way that climbs furthest.
func climbs(path string) bool {
	if !strings.ContainsAny(path, ".%") {
		return false
	}
	decode := strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", "/", `\`, "/", "%3b", ";", "#", ";")
	depth := 0
	for segment := range strings.SplitSeq(strings.ToLower(path), "/") {
		descended := false
		for part := range strings.SplitSeq(decode.Replace(strings.ReplaceAll(segment, "%25", "%")), "/") {
			switch name, _, _ := strings.Cut(part, ";"); {
			case name == "..":
				if depth--; depth < 0 {
					return true
				}
			case name != "" && name != "." && !descended:
				depth, descended = depth+1, true
			}
		}
	}
	return false
}

// Unspecified reports whether the target is 0.0.0.0 or [::], which as a place to listen means every interface.
func (t Target) Unspecified() bool {
	ip, err := netip.ParseAddr(t.hostname)
	return err == nil && ip.IsUnspecified()
}
