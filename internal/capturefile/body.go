package capturefile

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// maxReply is how much of another tool's reply is kept.
const maxReply = 1 << 20

func keptReply(reply capture.Reply) capture.Reply {
	if len(reply.Body) > maxReply {
		reply.Body, reply.Cut = bytes.Clone(reply.Body[:maxReply]), true
	}
	return reply
}

// setTextBody recovers a body that a tool saved as text. size is its length
// as sent, or -1, and is the only evidence that the recovery is exact.
func setTextBody(r *capture.Record, text []byte, size int64) {
	req := &r.Request
	if len(text) == 0 {
		if size > 0 {
			markIncomplete(r, size)
		}
		return
	}
	req.Body = text
	if size >= 0 && int64(len(text)) != size {
		if sent, err := charsetOf(req.Headers).NewEncoder().Bytes(req.Body); err == nil && int64(len(sent)) == size {
			req.Body = sent
		}
	}
	_, err := payload.Decode(req.Headers, req.Body)
	switch length := int64(len(req.Body)); {
	case err != nil && utf8.Valid(req.Body):
		req.Headers = req.Headers.Without("Content-Encoding")
		markRebuilt(r, "it was saved decompressed")
	case length < size:
		markRebuilt(r, fmt.Sprintf("the file holds %d bytes of %d", length, size))
	case size >= 0 && length > size || size < 0 && bytes.ContainsRune(text, utf8.RuneError):
		markRebuilt(r, "it was saved as text, which changed some bytes")
	}
}

// charsetOf returns the declared character set, or Latin-1, which mitmproxy assumes.
func charsetOf(h capture.Headers) encoding.Encoding {
	_, params, _ := mime.ParseMediaType(h.Get("Content-Type"))
	if charset, err := htmlindex.Get(params["charset"]); err == nil && charset != charmap.Windows1252 {
		return charset
	}
	return charmap.ISO8859_1
}

// A param is one field of a form that was saved without its bytes.
type param struct{ name, value, filename, contentType string }

// rebuildBody writes a form again from its fields.
func rebuildBody(r *capture.Record, params []param) error {
	if len(params) > payload.MaxParts {
		return fmt.Errorf("the form has more than %d fields", payload.MaxParts)
	}
	req := &r.Request
	var body bytes.Buffer
	if payload.IsMultipart(req.Headers) {
		mediaType, options, _ := mime.ParseMediaType(req.Headers.Get("Content-Type"))
		w := multipart.NewWriter(&body)
		if w.SetBoundary(options["boundary"]) != nil {
			// A random boundary would make each import a new capture.
			_ = w.SetBoundary("hookdrill-" + checksum(fmt.Append(nil, params))[:24])
			req.Headers = req.Headers.With("Content-Type", mediaType+"; boundary="+w.Boundary())
		}
		quote := strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A").Replace
		for _, p := range params {
			disposition := `form-data; name="` + quote(p.name) + `"` + unless(p.filename == "", `; filename="`+quote(p.filename)+`"`)
			head := textproto.MIMEHeader{"Content-Disposition": {disposition}}
			if p.contentType != "" {
				head.Set("Content-Type", quote(p.contentType))
			}
			// Writing to memory cannot fail.
			part, _ := w.CreatePart(head)
			_, _ = part.Write([]byte(p.value))
		}
		_ = w.Close()
	} else {
		for i, p := range params {
			body.WriteString(unless(i == 0, "&") + url.QueryEscape(p.name) + "=" + url.QueryEscape(p.value))
		}
		req.Headers = req.Headers.With("Content-Type", cmp.Or(req.Headers.Get("Content-Type"), formType))
	}
	req.Body = body.Bytes()
	markRebuilt(r, "it was rebuilt from the form's fields")
	return nil
}

const formType = "application/x-www-form-urlencoded"
