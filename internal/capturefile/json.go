package capturefile

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
)

var errNotRequests = errors.New("this JSON is not HAR, nor requests saved from ngrok or webhook.site")

// largeStep is the most that is read at once, and the size from which a request is large.
const largeStep = 4 << 20

// A jsonReader finds the list of requests in a JSON document and holds only one of them at a time.
type jsonReader struct {
	in     *input
	dec    *jsontext.Decoder
	budget int // bytes that may be read before the next request ends
	emit   func(*capture.Record) error
	again  []byte // to be read before the input; see dropBuffer
}

func readJSON(in *input, emit func(*capture.Record) error) error {
	r := &jsonReader{in: in, emit: emit, budget: maxRecord}
	r.newDecoder()
	for {
		var err error
		switch r.dec.PeekKind() {
		case '[':
			err = r.list()
		case '{':
			err = r.document()
		default:
			if _, err = r.dec.ReadToken(); errors.Is(err, io.EOF) {
				return nil
			} else if err == nil {
				err = errNotRequests
			}
		}
		if err != nil {
			return r.place(err)
		}
	}
}

func (r *jsonReader) newDecoder() {
	r.dec = jsontext.NewDecoder(readFunc(r.read), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// dropBuffer lets go of the buffer that a large request has grown, which a
// decoder never does. A new one is led to the same depth by a made-up opening.
func (r *jsonReader) dropBuffer() error {
	opening, depth := "", r.dec.StackDepth()
	for level := 1; level <= depth; level++ {
		if kind, _ := r.dec.StackIndex(level); kind == '{' {
			opening += `{"":`
		} else {
			opening += `[""` // only the innermost is a list
		}
	}
	r.again = slices.Concat([]byte(opening), r.dec.UnreadBuffer(), r.again)
	r.newDecoder()
	for range 2 * depth {
		if _, err := r.dec.ReadToken(); err != nil {
			return err
		}
	}
	return nil
}

func (r *jsonReader) read(p []byte) (int, error) {
	if n := copy(p, r.again); n > 0 {
		r.again = r.again[n:]
		return n, nil
	}
	if r.budget <= 0 {
		return 0, errRecordTooLarge
	}
	// The decoder copies its buffer onto itself at each read, which is not free under the race detector.
	n, err := io.ReadFull(r.in, p[:min(len(p), r.budget, largeStep)])
	if r.budget -= n; n > 0 {
		return n, nil
	}
	return 0, err
}

// line returns the line of an offset that the decoder has not passed.
func (r *jsonReader) line(offset int64) int {
	unread := r.dec.UnreadBuffer()
	return r.in.line() - lineFeeds(r.again) - lineFeeds(unread[min(max(offset-r.dec.InputOffset(), 0), int64(len(unread))):])
}

func (r *jsonReader) place(err error) error {
	if _, placed := errors.AsType[*LineError](err); placed {
		return err
	}
	if errors.Is(err, errRecordTooLarge) {
		err = errRecordTooLarge
	}
	// Its own text repeats the whole path to the fault, which may be very long.
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return &LineError{r.line(syntax.ByteOffset), fmt.Errorf("the JSON cannot be read: %w", syntax.Err)}
	}
	return &LineError{r.line(0), err}
}

// document reads an object that holds a list of requests or is itself one request.
func (r *jsonReader) document() error {
	rest, listed, err := r.members(true)
	if err != nil || listed {
		return err
	}
	return r.request(rest, 0)
}

// members reads an object, streaming any list of requests in it. It returns the other members.
func (r *jsonReader) members(top bool) (rest []byte, listed bool, err error) {
	if _, err = r.dec.ReadToken(); err != nil {
		return nil, false, err
	}
	others := []byte("{")
	for r.dec.PeekKind() != '}' {
		token, err := r.dec.ReadToken()
		if err != nil {
			return nil, false, err
		}
		switch name, kind := token.String(), r.dec.PeekKind(); {
		case top && name == "log" && kind == '{':
			_, listed, err = r.members(false)
		case kind == '[' && (name == "entries" || top && (name == "requests" || name == "data")):
			listed, err = true, r.list()
		default:
			var value jsontext.Value
			if value, err = r.dec.ReadValue(); top && !listed {
				others, _ = jsontext.AppendQuote(others, name)
				others = append(append(append(others, ':'), value...), ',')
			}
		}
		if err != nil {
			return nil, false, err
		}
	}
	_, err = r.dec.ReadToken()
	return append(others, `"":0}`...), listed, err
}

func (r *jsonReader) list() error {
	if _, err := r.dec.ReadToken(); err != nil {
		return err
	}
	for r.dec.PeekKind() != ']' {
		value, err := r.dec.ReadValue()
		if err == nil {
			err = r.request(value, lineFeeds(value))
		}
		if err != nil {
			return err
		}
	}
	_, err := r.dec.ReadToken()
	return err
}

// request converts one request, which the decoder has checked and which ends
// some lines below its start.
func (r *jsonReader) request(value []byte, lines int) error {
	r.budget = maxRecord
	text, body := withoutHARBody(value)
	if len(value) > largeStep {
		if err := r.dropBuffer(); err != nil {
			return err
		}
	}
	var convert func(gjson.Result) (*capture.Record, error)
	switch v := gjson.Parse(text); {
	case v.Get("request.url").Exists() && !v.Get("uuid").Exists():
		convert = func(entry gjson.Result) (*capture.Record, error) { return fromHAR(entry, body) }
	case v.Get("uuid").Exists() && v.Get("created_at").Exists():
		convert = fromWebhookSite
	case v.Get("request.raw").Exists():
		convert = fromNgrok
	case v.Get("request").IsObject() && v.Get("response").Exists():
		return &LineError{r.line(0) - lines, errors.New("the entry's request has no url")}
	default:
		return &LineError{r.line(0) - lines, errNotRequests}
	}
	record, err := convert(gjson.Parse(text))
	if err == nil && record != nil {
		err = r.emit(record)
	}
	if err != nil {
		return &LineError{r.line(0) - lines, err}
	}
	return nil
}

// eachHeader reads headers as any of the tools list them: objects with a name
// and a value, two-element arrays, or a map from a name to its values.
func eachHeader(list gjson.Result, add func(name, value string)) error {
	if len(list.Raw) > 4*maxHead {
		return errHeadTooLarge
	}
	list.ForEach(func(key, h gjson.Result) bool {
		switch {
		case list.IsObject():
			for _, value := range h.Array() {
				add(key.Str, value.String())
			}
		case h.IsArray():
			add(h.Get("0").String(), h.Get("1").String())
		case h.IsObject():
			add(h.Get("name").String(), harHeaderValue(h))
		}
		return true
	})
	return nil
}
