package capturefile

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// withoutHARBody copies an entry but for the JSON string that holds its
// request's body, which may be large and is returned where it lies.
func withoutHARBody(entry []byte) (rest string, body []byte) {
	body = entry
	for _, key := range []string{"request", "postData", "text"} {
		object := body
		body = nil
		for name, value := range payload.Members(object) {
			if name == key {
				body = value
				break
			}
		}
	}
	if len(body) == 0 || body[0] != '"' {
		return string(entry), nil
	}
	start := cap(entry) - cap(body)
	return string(entry[:start]) + `""` + string(entry[start+len(body):]), body
}

// fromHAR converts one entry, given the two results of withoutHARBody. One that
// is no HTTP request, such as a data: URL, gives nil.
func fromHAR(entry gjson.Result, body []byte) (*capture.Record, error) {
	r, request := &capture.Record{}, entry.Get("request")
	req := &r.Request
	req.Method, req.Proto = request.Get("method").Str, harProto(request.Get("httpVersion").Str)
	if err := eachHeader(request.Get("headers"), func(name, value string) { addHeader(req, name, value) }); err != nil {
		return nil, err
	}
	if address := request.Get("url").Str; !SetURL(r, address) {
		if strings.Contains(strings.Split(address, "/")[0], ":") {
			return nil, nil
		}
		return nil, fmt.Errorf("%s is not an absolute URL", brief(address))
	}
	var err error
	if started := entry.Get("startedDateTime").Str; started != "" {
		if r.ReceivedAt, err = parseTime(started); err != nil {
			return nil, fmt.Errorf("startedDateTime: %w", err)
		}
	}
	own := entry.Get("_hookdrill")
	if err := harBody(r, request, body, own.Exists()); err != nil {
		return nil, err
	}
	reply, err := harReply(entry.Get("response"))
	if err != nil {
		return nil, err
	}
	addReply(r, reply, time.Duration(entry.Get("time").Float()*float64(time.Millisecond)))
	if err := readHARSummary(r, own); err != nil {
		return nil, fmt.Errorf("_hookdrill: %w", err)
	}
	if own.Exists() && !r.Incomplete && r.Size != int64(len(req.Body)) {
		markRebuilt(r, "it has been edited since the export")
	}
	return r, nil
}

func harProto(version string) string {
	switch version = strings.ToUpper(version); version {
	case "H2", "HTTP/2":
		return "HTTP/2.0"
	case "H3", "HTTP/3":
		return "HTTP/3.0"
	}
	return unless(!strings.HasPrefix(version, "HTTP/"), version)
}

func harHeaderValue(h gjson.Result) string {
	if exact, err := base64.StdEncoding.DecodeString(h.Get("_base64").Str); err == nil && len(exact) > 0 {
		return string(exact)
	}
	// Chrome joins repeats of a name with line feeds.
	return strings.ReplaceAll(h.Get("value").String(), "\n", ", ")
}

func harBody(r *capture.Record, request gjson.Result, quoted []byte, exact bool) error {
	req, post := &r.Request, request.Get("postData")
	if mimeType := post.Get("mimeType").Str; mimeType != "" && !req.Headers.Has("Content-Type") && !exact {
		req.Headers = req.Headers.With("Content-Type", mimeType)
	}
	size := declaredLength(req.Headers)
	if stated := request.Get("bodySize").Int(); size < 0 && stated > 0 && post.Exists() {
		size = stated
	}
	switch {
	case post.Get("_encoding").Str == "base64" || post.Get("encoding").Str == "base64":
		var err error
		if req.Body, err = harBase64(quoted); err != nil {
			return errors.New("postData.text is marked as Base64 and is not")
		}
		if !exact {
			checkLength(r)
		}
	case exact:
		req.Body = harText(quoted)
	case len(quoted) <= len(`""`) && post.Get("params.0").Exists():
		var params []param
		post.Get("params").ForEach(func(_, p gjson.Result) bool {
			params = append(params, param{p.Get("name").String(), p.Get("value").String(), p.Get("fileName").Str, p.Get("contentType").Str})
			return len(params) <= payload.MaxParts
		})
		return rebuildBody(r, params)
	default:
		text := harText(quoted)
		setTextBody(r, text, size)
		// Chrome measures bodySize after it has replaced the bytes that are not UTF-8.
		if !r.Rebuilt && !req.Headers.Has("Content-Length") && bytes.Contains(text, []byte("\ufffd")) {
			markRebuilt(r, "it was saved as text, which changed some bytes")
		}
	}
	return nil
}

// harText unquotes a string in which, as Python writes it, a lone surrogate
// from U+DC80 to U+DCFF stands for a byte that is not text.
func harText(quoted []byte) []byte {
	if len(quoted) < len(`""`) || quoted[0] != '"' {
		return nil
	}
	text := make([]byte, 0, len(quoted))
	if !bytes.Contains(quoted, []byte(`\udc`)) && utf8.Valid(quoted) {
		text, _ = jsontext.AppendUnquote(text, quoted)
		return text
	}
	raw, from := quoted[1:len(quoted)-1], 0
	keep := func(at int, c byte, length int) {
		text, _ = jsontext.AppendUnquote(text, `"`+string(raw[from:at])+`"`)
		text, from = append(text, c), at+length
	}
	for i := 0; i < len(raw); i++ {
		switch r, size := utf8.DecodeRune(raw[i:]); {
		case r == utf8.RuneError && size == 1:
			keep(i, raw[i], 1)
		case r != '\\':
			i += size - 1
		case raw[i+1] != 'u':
			i++
		default:
			unit, _ := strconv.ParseUint(string(raw[i+2:i+6]), 16, 16)
			if unit&0xfc00 == 0xd800 && bytes.HasPrefix(raw[i+6:], []byte(`\u`)) {
				i += 11
			} else if unit&0xff80 == 0xdc80 {
				keep(i, byte(unit), 6)
			}
		}
	}
	keep(len(raw), 0, 0)
	return text[:len(text)-1]
}

func harBase64(quoted []byte) ([]byte, error) {
	text := bytes.Trim(quoted, `"`)
	if bytes.IndexByte(text, '\\') >= 0 {
		text = harText(quoted)
	}
	body := make([]byte, base64.StdEncoding.DecodedLen(len(text)))
	n, err := base64.StdEncoding.Decode(body, text)
	return body[:n], err
}

func harReply(response gjson.Result) (capture.Reply, error) {
	reply := capture.Reply{Status: int(response.Get("status").Int())}
	err := eachHeader(response.Get("headers"), func(name, value string) {
		// HAR holds a reply decompressed.
		if !strings.HasPrefix(name, ":") && !strings.EqualFold(name, "Content-Encoding") {
			reply.Headers = append(reply.Headers, capture.Header{Name: name, Value: value})
		}
	})
	content := response.Get("content")
	if quoted := []byte(content.Get("text").Raw); content.Get("encoding").Str == "base64" {
		var broken error
		reply.Body, broken = harBase64(quoted)
		reply.Cut = broken != nil
	} else {
		reply.Body = harText(quoted)
	}
	reply.Cut = reply.Cut || len(reply.Body) == 0 && content.Get("size").Int() > 0
	return keptReply(reply), err
}

// readHARSummary restores what harSummary wrote.
func readHARSummary(r *capture.Record, own gjson.Result) error {
	if !own.Exists() {
		return nil
	}
	if len(own.Raw) > 4*maxHead {
		return errRecordTooLarge
	}
	for _, f := range harFields(&r.Capture) {
		for _, value := range own.Get(f.key).Array() {
			if err := f.set([]byte(value.String())); err != nil {
				return err
			}
		}
	}
	return nil
}
