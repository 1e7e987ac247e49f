// Package capturefile reads and writes captures as files: Hookdrill's own
// format, HAR, curl commands and raw HTTP, and reads what the ngrok agent and
// webhook.site save. It streams, treats every file as untrusted, and writes
// what it is given: dropping credentials is package scrub's job.
package capturefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// A Format is a way to write captures.
type Format string

// The formats that can be written.
const (
	Hookdrill Format = "hookdrill"
	HAR       Format = "har"
	Curl      Format = "curl"
	HTTP      Format = "http"
)

// The limits that bound a reader's memory, whatever the file's size.
const (
	maxRecord = 64 << 20  // one capture with its attempts
	maxHead   = 2 << 20   // the header lines of one request
	maxLine   = 256 << 10 // one line of a .hookdrill file
)

// ErrIncomplete says that a format cannot mark a body as cut short, so the
// capture was left out. The Writer can still be used.
var ErrIncomplete = errors.New("its body is incomplete, so it cannot be written as a request to send")

var errBodyTooLarge = errors.New("the body is larger than " + capture.ByteSize(capture.MaxBody))

// FormatOf tells a format from a file's ending.
func FormatOf(filename string) (Format, error) {
	switch ending := strings.ToLower(filepath.Ext(filename)); ending {
	case ".hookdrill":
		return Hookdrill, nil
	case ".har":
		return HAR, nil
	case ".curl", ".sh":
		return Curl, nil
	case ".http", ".txt", ".raw":
		return HTTP, nil
	}
	return "", fmt.Errorf("cannot tell a format from the name %q; end it in .hookdrill, .har, .sh (curl) or .http (raw HTTP)", filepath.Base(filename))
}

// Trim returns a record without what the format has no place for, so that a
// preview counts only what is written.
func (f Format) Trim(r *capture.Record) *capture.Record {
	trimmed := *r
	switch f {
	case HAR:
		trimmed.Attempts, trimmed.Marks = nil, nil
		for _, a := range r.Attempts {
			if a.Reply.Status != 0 {
				trimmed.Attempts = []capture.Attempt{a}
			}
		}
	case Curl, HTTP:
		trimmed.Attempts, trimmed.Marks, trimmed.Labels, trimmed.Delivery = nil, nil, capture.Labels{}, capture.Delivery{}
	}
	return &trimmed
}

// A Writer writes records one after another. Close finishes the file and
// leaves the underlying writer open.
type Writer interface {
	Write(*capture.Record) error
	Close() error
}

// NewWriter starts a file.
func NewWriter(w io.Writer, f Format) (Writer, error) {
	s := &writer{out: bufio.NewWriterSize(w, 64<<10)}
	var opening string
	switch f {
	case Hookdrill:
		opening, s.separator, s.record = fmt.Sprintf("hookdrill %d\n\n", version), "\n", writeNative
	case HAR:
		opening, s.separator, s.closing, s.record = harOpening, ",\n", harClosing, writeHAR
	case Curl:
		s.separator, s.record, s.sendable = "\n", writeCurl, true
	case HTTP:
		s.record, s.sendable = writeRaw, true
	default:
		return nil, fmt.Errorf("there is no format %q; use hookdrill, har, curl or http", f)
	}
	_, err := s.out.WriteString(opening)
	return s, err
}

type writer struct {
	out                *bufio.Writer // keeps its first error, so only the last write needs a check
	record             func(*bufio.Writer, *capture.Record) error
	separator, closing string
	sendable           bool // the format is a request to send as it stands
	started            bool
}

func (w *writer) Write(r *capture.Record) error {
	if w.sendable && r.Incomplete {
		return ErrIncomplete
	}
	if err := check(&r.Capture); err != nil {
		return err
	}
	if w.started {
		put(w.out, w.separator)
	}
	w.started = true
	if err := w.record(w.out, r); err != nil {
		return err
	}
	_, err := w.out.Write(nil)
	return err
}

func (w *writer) Close() error {
	put(w.out, w.closing)
	return w.out.Flush()
}

// put leaves any error for the writer to report later.
func put(w *bufio.Writer, texts ...string) {
	for _, text := range texts {
		_, _ = w.WriteString(text)
	}
}

// putEncoded writes a body as the inside of a JSON string: as Base64, or escaped.
func putEncoded(w *bufio.Writer, body []byte, asBase64 bool) {
	for piece := range payload.InJSON(body, asBase64) {
		_, _ = w.Write(piece)
	}
}

// A LineError is a fault at one line of a file.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// A reader hands each record of one format to emit, and stops at its first error.
type reader func(in *input, emit func(*capture.Record) error) error

var errStopped = errors.New("the caller has read enough")

// Read yields the captures in a file of any supported format, which it tells
// by content. Every record has a UID that is the same each time the file is
// read, and none is waiting for delivery. An error ends the sequence.
func Read(r io.Reader) iter.Seq2[*capture.Record, error] {
	return func(yield func(*capture.Record, error) bool) {
		in := newInput(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxLine)
		read, err := recognise(in)
		if err == nil {
			names := namer{}
			err = read(in, func(r *capture.Record) error {
				if err := check(&r.Capture); err != nil {
					return err
				}
				if names.complete(r); !yield(r, nil) {
					return errStopped
				}
				return nil
			})
		}
		if in.failure != nil {
			err = in.failure
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

var curlOpening = regexp.MustCompile(`^(\$ +)?(curl(\.exe)?\s|printf '?%s)`)

func recognise(in *input) (reader, error) {
	start, _ := in.Peek(in.Size())
	number := 0
	for line := range bytes.Lines(start) {
		number++
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0 || line[0] == '#':
			continue
		case line[0] == '{' || line[0] == '[':
			return readJSON, nil
		case bytes.HasPrefix(line, []byte("hookdrill ")):
			return readNative, nil
		case curlOpening.Match(line):
			return readCurl, nil
		case requestLine.Match(line):
			return readRaw, nil
		}
		return nil, &LineError{number, errors.New("this is not a .hookdrill file, HAR, JSON from ngrok or webhook.site, an HTTP request or a curl command")}
	}
	return nil, errors.New("the file is empty")
}

// brief quotes a piece of a file for an error message.
func brief(s string) string { return `"` + capture.Printable(capture.Shorten(s, 40)) + `"` }
