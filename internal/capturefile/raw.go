package capturefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http/httputil"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// refusedHeader marks a refused capture in raw HTTP, which has no other place for it.
const refusedHeader = "Hookdrill-Refused"

var (
	requestLine = regexp.MustCompile(`^(?:(\S+) +(\S+) +(HTTP/\d(?:\.\d)?)|([A-Z]+) +((?:/|https?://)\S*))\s*$`)
	nextRequest = regexp.MustCompile(`^(###|[A-Z][A-Z-]* \S+ HTTP/\d(\.\d)?[ \t]*\r?\n)`)
	swallowed   = regexp.MustCompile(` HTTP/1\.1[ \t]*\r?\n(?i:host):`)
	chunkStart  = regexp.MustCompile(`^[0-9a-fA-F]{1,8}(;.*)?\r\n`)
)

func writeRaw(out *bufio.Writer, r *capture.Record) error {
	req := &r.Request
	headers := req.Headers.Without("Transfer-Encoding")
	switch {
	case req.Chunked:
		headers = headers.Without("Content-Length").With("Transfer-Encoding", "chunked")
	case len(req.Body) > 0 || headers.Has("Content-Length"):
		headers = headers.With("Content-Length", strconv.Itoa(len(req.Body)))
	}
	if r.Refused {
		headers = headers.With(refusedHeader, "yes")
	}
	put(out, req.Method, " ", req.Target, " HTTP/1.1\r\nHost: ", req.Host, "\r\n")
	writeHeaderLines(out, headers)
	if !req.Chunked {
		_, err := out.Write(req.Body)
		return err
	}
	chunks := httputil.NewChunkedWriter(out)
	_, err := chunks.Write(req.Body)
	err = errors.Join(err, chunks.Close())
	writeHeaderLines(out, req.Trailers)
	return err
}

func writeHeaderLines(out *bufio.Writer, headers capture.Headers) {
	for _, h := range headers {
		put(out, h.Name, ": ", h.Value, "\r\n")
	}
	put(out, "\r\n")
}

func readRaw(in *input, emit func(*capture.Record) error) error {
	for {
		switch next := in.ahead(1); {
		case len(next) == 0:
			return nil
		case next[0] == '#':
			if _, err := in.nextLine(); err != nil {
				return &LineError{in.line(), err}
			}
		case isBlank(next):
			in.take(1)
		default:
			start := in.line()
			r, err := parseRaw(in, true)
			if err == nil {
				err = emit(r)
			}
			if err != nil {
				return &LineError{start, err}
			}
		}
	}
}

func isBlank(b []byte) bool { return len(bytes.TrimLeft(b, " \t\r\n")) == 0 }

// parseRaw reads one request. http.ReadRequest would lose the headers' order
// and case, and a body that has no Content-Length. A file that was saved may
// have had its line endings changed and may hold further requests.
func parseRaw(in *input, saved bool) (*capture.Record, error) {
	line, err := in.nextLine()
	if err != nil {
		return nil, err
	}
	m := requestLine.FindStringSubmatch(string(line))
	if m == nil {
		return nil, fmt.Errorf(`%s is not a request line such as "POST /hook HTTP/1.1"`, brief(string(line)))
	}
	r := &capture.Record{}
	req := &r.Request
	req.Method, req.Target, req.Proto = m[1]+m[4], m[2]+m[5], harProto(m[3])
	headers, err := readHeaderLines(in)
	if err != nil {
		return nil, err
	}
	r.Refused = headers.Has(refusedHeader)
	for _, h := range headers.Without(refusedHeader) {
		addHeader(req, h.Name, h.Value)
	}
	if !SetURL(r, req.Target) && req.Host != "" && originForm.MatchString("http://"+req.Host) {
		r.Origin = "http" + unless(req.Headers.Get("X-Forwarded-Proto") != "https", "s") + "://" + req.Host
	}
	switch size := declaredLength(req.Headers); {
	case size > capture.MaxBody && saved:
		err = errBodyTooLarge
	case req.Chunked && chunkStart.Match(in.ahead(100)):
		err = readChunks(in, r)
	case !saved:
		if req.Body, err = io.ReadAll(in); int64(len(req.Body)) < size {
			markIncomplete(r, size)
		}
	case size >= 0:
		err = readSizedBody(in, r, int(size))
	default:
		err = readToNextRequest(in, r)
	}
	return r, err
}

func readHeaderLines(in *input) (capture.Headers, error) {
	var headers capture.Headers
	for size := 0; ; {
		line, err := in.nextLine()
		if err != nil || isBlank(line) {
			return headers, err
		}
		if size += len(line); size > maxHead {
			return nil, errHeadTooLarge
		}
		name, value, ok := strings.Cut(string(line), ":")
		if name == "" && ok { // an HTTP/2 pseudo-header
			name, value, ok = strings.Cut(value, ":")
			name = ":" + name
		}
		if !ok || strings.ContainsAny(name, " \t{\"") {
			return nil, fmt.Errorf("%s is not a header; an empty line must come before the body", brief(string(line)))
		}
		headers = append(headers, capture.Header{Name: name, Value: strings.Trim(value, " \t\r\n")})
	}
}

func readChunks(in *input, r *capture.Record) (err error) {
	r.Request.Body, err = io.ReadAll(io.LimitReader(httputil.NewChunkedReader(in.Reader), capture.MaxBody+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.Incomplete, r.Reason = true, "the file ends before the body's last chunk"
		return nil
	case err != nil:
		return fmt.Errorf("the chunked body cannot be read: %w", err)
	case len(r.Request.Body) > capture.MaxBody:
		return errBodyTooLarge
	}
	r.Request.Trailers, err = readHeaderLines(in)
	return err
}

// endsRequest reports whether only blank lines come before the end of the file or another request.
func endsRequest(ahead []byte) bool {
	rest := bytes.TrimLeft(ahead, " \t\r\n")
	return len(rest) == 0 || nextRequest.Match(rest)
}

const lookAhead = 64 << 10

// readSizedBody trusts Content-Length where it fits the file as it is or with
// its line endings changed back.
func readSizedBody(in *input, r *capture.Record, size int) error {
	req := &r.Request
	body := make([]byte, size)
	n, _ := io.ReadFull(in, body) // the input keeps any failure
	body = body[:n]
	multipart := payload.IsMultipart(req.Headers)
	if req.Body = body; len(body) < size {
		restored := bytes.ReplaceAll(body, []byte("\n"), []byte("\r\n"))
		if multipart && !bytes.Contains(body, []byte("\r")) && len(restored) >= size && isBlank(restored[size:]) {
			req.Body = restored[:size]
		} else {
			markIncomplete(r, int64(size))
		}
		return nil
	}
	ahead := in.ahead(lookAhead)
	if !multipart && len(ahead) > 0 && !nextRequest.Match(ahead) && bytes.Contains(body, []byte("\r")) {
		if restored, used := withoutCarriageReturns(body, ahead); restored != nil && endsRequest(ahead[used:]) {
			req.Body = restored
			in.take(used)
			return nil
		}
	}
	if endsRequest(ahead) {
		return nil
	}
	if err := readToNextRequest(in, r); err != nil {
		return err
	}
	if swallowed.Match(req.Body) {
		return errors.New("the Content-Length does not fit the body, so the next request cannot be found; correct it")
	}
	checkLength(r)
	return nil
}

// withoutCarriageReturns reads body and then ahead with CRLF as LF, until it has
// as many bytes as body. It returns nil unless every line there ends in CRLF.
func withoutCarriageReturns(body, ahead []byte) (restored []byte, used int) {
	text, at := append(slices.Clip(body), ahead...), 0
	for ; len(restored) < len(body); at++ {
		if at == len(text) || text[at] == '\n' {
			return nil, 0
		}
		if bytes.HasPrefix(text[at:], []byte("\r\n")) {
			at++
		}
		restored = append(restored, text[at])
	}
	return restored, at - len(body)
}

// readToNextRequest adds lines to a body whose length is not known. The blank
// lines at its end, and CRLF in text, are taken to be the editor's.
func readToNextRequest(in *input, r *capture.Record) error {
	req := &r.Request
	for lineStart := len(req.Body) == 0; !lineStart || !startsRequest(in); {
		line, err := in.ReadSlice('\n')
		if req.Body = append(req.Body, line...); len(req.Body) > capture.MaxBody {
			return errBodyTooLarge
		}
		if lineStart = err == nil; !lineStart && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	switch {
	case isBlank(req.Body):
		req.Body = nil
	case payload.IsText(req.Body) && !payload.IsMultipart(req.Headers):
		req.Body = bytes.ReplaceAll(bytes.Trim(req.Body, "\r\n"), []byte("\r\n"), []byte("\n"))
		if lineFeeds(req.Body) > 0 && !req.Headers.Has("Content-Length") {
			markRebuilt(r, "with no Content-Length its line endings are not known")
		}
	}
	return nil
}

func startsRequest(in *input) bool { return nextRequest.Match(in.ahead(8 << 10)) }
