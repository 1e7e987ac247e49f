package capturefile

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	// maxArgument stays below Linux's limit on one argument, 128 KiB.
	maxArgument = 100 << 10
	// refusedComment marks the command after it as a refused capture.
	refusedComment = "# refused by its endpoint"
)

// writeCurl writes a command for a POSIX shell that sends the request as it was captured.
func writeCurl(out *bufio.Writer, r *capture.Record) error {
	req := &r.Request
	if r.Refused {
		put(out, refusedComment, "\n")
	}
	piped := len(req.Body) > maxArgument || !isPrintable(req.Body, '\n')
	if piped {
		// printf is built in, so its argument has no limit.
		put(out, "printf %s '")
		putEncoded(out, req.Body, true)
		put(out, "' | base64 -d | ")
	}
	origin, path := addressOf(&r.Capture)
	put(out, "curl --globoff --path-as-is ")
	if req.Method == http.MethodHead && len(req.Body) == 0 {
		put(out, "--head ")
	} else {
		put(out, "-X ", shellQuote(req.Method), " ")
	}
	put(out, shellQuote(origin+path))
	option := func(name, value string) { put(out, " \\\n  ", name, " ", shellQuote(value)) }
	// curl would cut the URL at # and escape what is not ASCII.
	if path != req.Target || strings.ContainsFunc(path, func(r rune) bool { return r == '#' || r > '~' }) {
		option("--request-target", req.Target)
	}
	if req.Host != "" && !strings.HasSuffix(origin, "://"+req.Host) {
		option("-H", "Host: "+req.Host)
	}
	for _, h := range req.Headers.Without("Content-Length").Without("Transfer-Encoding") {
		if h.Value == "" {
			option("-H", h.Name+";")
		} else {
			option("-H", h.Name+": "+h.Value)
		}
	}
	if req.Chunked {
		option("-H", "Transfer-Encoding: chunked")
	}
	// An empty value stops curl from adding a header of its own.
	unwanted := func(name string, added bool) {
		if added && !req.Headers.Has(name) {
			option("-H", name+":")
		}
	}
	unwanted("User-Agent", true)
	unwanted("Accept", true)
	unwanted("Content-Type", hasBody(req))
	unwanted("Expect", piped || req.Chunked)
	switch {
	case piped:
		put(out, " \\\n  --data-binary @-")
	case hasBody(req):
		option("--data-raw", string(req.Body))
	}
	put(out, "\n")
	return nil
}

func hasBody(req *capture.Request) bool {
	return len(req.Body) > 0 || req.Chunked || req.Method != http.MethodHead && req.Headers.Has("Content-Length")
}

// shellQuote makes text one word that a shell takes literally.
func shellQuote(text string) string {
	if text != "" && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return text
	}
	var b strings.Builder
	if !isPrintable([]byte(text), '\n') {
		// With no quote or backslash left inside, a shell that lacks $'...' still runs nothing.
		for i := range len(text) {
			if c := text[i]; c < ' ' || c > '~' || c == '\'' || c == '\\' {
				fmt.Fprintf(&b, `\%03o`, c)
			} else {
				b.WriteByte(c)
			}
		}
		return "$'" + b.String() + "'"
	}
	for i := range len(text) {
		// Inside quotes, fish reads \\ and \' as escapes.
		escapes := text[i] == '\\' && (i+1 == len(text) || text[i+1] == '\\' || text[i+1] == '\'')
		if text[i] == '\'' || escapes {
			b.WriteString(`'\` + text[i:i+1] + `'`)
		} else {
			b.WriteByte(text[i])
		}
	}
	return "'" + b.String() + "'"
}
