package payload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Field is one pair of a URL-encoded form or query.
type Field struct {
	Name, Value string // unescaped; as written if an escape in it is broken
	Start, End  int    // where the value is, still escaped; both are the name's end if it has no "="
}

// IsForm reports whether the Content-Type names a URL-encoded form.
func IsForm(headers capture.Headers) bool {
	return MediaType(headers) == "application/x-www-form-urlencoded"
}

// Form yields the pairs of a URL-encoded body or query in order. Unlike
// url.ParseQuery it keeps pairs that hold a semicolon or a broken escape.
func Form(body []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		at := 0
		for pair := range bytes.SplitSeq(body, []byte("&")) {
			end := at + len(pair)
			at = end + 1
			if len(pair) == 0 {
				continue
			}
			name, value, _ := bytes.Cut(pair, []byte("="))
			if !yield(Field{unescape(name), unescape(value), end - len(value), end}) {
				return
			}
		}
	}
}

func unescape(b []byte) string {
	written := string(b)
	if s, err := url.QueryUnescape(written); err == nil {
		return s
	}
	return written
}

// MaxParts is the most parts that Multipart reads.
const MaxParts = 10000

// A Part is one part of a multipart body.
type Part struct {
	Name, Filename string
	Headers        capture.Headers
	Body           []byte // a slice of the whole body, with no transfer encoding undone
	Start, End     int    // where Body is in the whole body
}

// IsMultipart reports whether the Content-Type names a multipart body.
func IsMultipart(headers capture.Headers) bool {
	return strings.HasPrefix(MediaType(headers), "multipart/")
}

// Multipart splits a body at the boundary that its Content-Type gives. With an
// error it also returns the parts before the fault.
func Multipart(headers capture.Headers, body []byte) ([]Part, error) {
	_, params, _ := mime.ParseMediaType(headers.Get("Content-Type"))
	boundary := params["boundary"]
	if boundary == "" {
		return nil, errors.New("the Content-Type gives no multipart boundary")
	}
	var parts []Part
	var content bytes.Buffer
	reader, at := multipart.NewReader(bytes.NewReader(body), boundary), 0
	for {
		part, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the body broke off
			return parts, nil
		}
		if len(parts) == MaxParts {
			return parts, fmt.Errorf("the body has more than %d parts", MaxParts)
		}
		if content.Reset(); err == nil {
			_, err = content.ReadFrom(part)
		}
		if err == nil {
			at, err = locatePart(body, at, boundary, content.Bytes())
		}
		if err != nil {
			return parts, fmt.Errorf("part %d of the body: %w", len(parts)+1, err)
		}
		start := at
		at += content.Len()
		parts = append(parts, Part{
			Name: part.FormName(), Filename: part.FileName(), Headers: capture.HeadersFrom(part.Header),
			Body: body[start:at:at], Start: start, End: at,
		})
	}
}

// locatePart finds where a part's content starts, which mime/multipart does
// not tell: after the next boundary line and the first empty line below it.
func locatePart(body []byte, at int, boundary string, content []byte) (int, error) {
	inHead := false
	for line := range bytes.Lines(body[at:]) {
		at += len(line)
		switch {
		case !inHead:
			inHead = string(bytes.TrimRight(line, " \t\r\n")) == "--"+boundary
		case string(line) == "\r\n" || string(line) == "\n":
			if bytes.HasPrefix(body[at:], content) {
				return at, nil
			}
			inHead = false
		}
	}
	return 0, errors.New("its headers do not end")
}
