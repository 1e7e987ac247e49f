// Package payload opens request and reply bodies: it decompresses them, splits
// forms and multipart bodies, and lays any body out in short rows for display.
// It never changes the bytes that it is given.
package payload

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"mime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// MaxDecoded is the largest body that Decode returns.
const MaxDecoded = capture.MaxBody

// maxCodings is how many times over a body may be compressed.
const maxCodings = 4

// ErrTooLarge says that a compressed body opens to more than MaxDecoded.
var ErrTooLarge = errors.New("the body decompresses to more than 32 MiB")

// Codings lists the content codings in the order they were applied, in lower
// case and without "identity". It is empty for a body that is not compressed.
func Codings(headers capture.Headers) []string {
	var codings []string
	for _, value := range headers.Values("Content-Encoding") {
		for name := range strings.SplitSeq(value, ",") {
			if name = strings.ToLower(strings.TrimSpace(name)); name != "" && name != "identity" {
				codings = append(codings, name)
			}
		}
	}
	return codings
}

// Decode undoes the gzip or deflate named by Content-Encoding. A body that is
// not compressed is returned as it is, without a copy. Any other coding is an error.
func Decode(headers capture.Headers, body []byte) ([]byte, error) {
	codings := Codings(headers)
	if len(codings) == 0 || len(body) == 0 {
		return body, nil
	}
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("the body is compressed more than %d times over", maxCodings)
	}
	for _, coding := range slices.Backward(codings) {
		var err error
		if body, err = decompress(coding, body); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func decompress(coding string, body []byte) (plain []byte, err error) {
	var r io.Reader
	switch coding {
	case "gzip", "x-gzip":
		r, err = gzip.NewReader(bytes.NewReader(body))
	case "deflate":
		r, err = zlib.NewReader(bytes.NewReader(body))
	default:
		return nil, unsupported(coding)
	}
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(r, MaxDecoded+1))
	}
	if err != nil {
		return nil, fmt.Errorf("the body is not valid %s: %w", coding, err)
	}
	if len(plain) > MaxDecoded {
		return nil, ErrTooLarge
	}
	return plain, nil
}

// Encode is the reverse of Decode: it compresses an edited body so that it
// fits its Content-Encoding again.
func Encode(headers capture.Headers, plain []byte) ([]byte, error) {
	for _, coding := range Codings(headers) {
		var packed bytes.Buffer
		var w io.WriteCloser
		switch coding {
		case "gzip", "x-gzip":
			w = gzip.NewWriter(&packed)
		case "deflate":
			w = zlib.NewWriter(&packed)
		default:
			return nil, unsupported(coding)
		}
		_, err := w.Write(plain)
		if err = errors.Join(err, w.Close()); err != nil {
			return nil, fmt.Errorf("compress the body: %w", err)
		}
		plain = packed.Bytes()
	}
	return plain, nil
}

func unsupported(coding string) error {
	return fmt.Errorf("the content encoding %q is not supported", capture.Shorten(coding, 40))
}

// IsText reports whether a body is UTF-8 with no zero byte.
func IsText(body []byte) bool { return utf8.Valid(body) && bytes.IndexByte(body, 0) < 0 }

// MediaType returns the Content-Type in lower case, without its parameters.
func MediaType(headers capture.Headers) string {
	mediaType, _, _ := mime.ParseMediaType(headers.Get("Content-Type"))
	return mediaType
}
