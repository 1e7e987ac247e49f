package query

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

const (
	maxText     = 1024 // bytes of one free text
	maxPathKeys = 64
)

func requestCondition(c condition) (requestTest, error) {
	if c.field == "" {
		return freeText(c.values[0].String())
	}
	matches, err := valueTest(c)
	if err != nil {
		return nil, err
	}
	if c.field == "header" {
		return func(_ *capture.Summary, headers capture.Headers, _ []byte) bool {
			return slices.ContainsFunc(headers, func(h capture.Header) bool {
				return strings.EqualFold(h.Name, c.name) && matches(h.Value)
			})
		}, nil
	}
	path := SplitPath(c.name)
	if len(path) > maxPathKeys {
		return nil, fmt.Errorf("a path may have %d parts at most", maxPathKeys)
	}
	return func(_ *capture.Summary, headers capture.Headers, body []byte) bool {
		text := view(bytes.TrimLeft(bytes.TrimPrefix(body, []byte("\ufeff")), " \t\r\n"))
		if !isJSON(text) && payload.IsMultipart(headers) {
			parts, _ := payload.Multipart(headers, body)
			return slices.ContainsFunc(parts, func(p payload.Part) bool { return inField(p.Name, view(p.Body), path, matches) })
		}
		if isJSON(text) {
			return inJSON(gjson.Result{Type: gjson.JSON, Raw: text}, path, matches)
		}
		return inForm(body, path, matches)
	}, nil
}

func freeText(text string) (requestTest, error) {
	if text == "" {
		return nil, errors.New("there is nothing between the quotes")
	}
	if len(text) > maxText {
		return nil, fmt.Errorf("a text to search for may be %d bytes long at most", maxText)
	}
	n := newNeedle(text)
	return func(s *capture.Summary, headers capture.Headers, body []byte) bool {
		return n.in(view(body)) || n.in(s.Target) || n.in(s.Provider) || n.in(s.EventType) ||
			n.in(s.EventID) || n.in(s.ObjectID) || n.in(s.Note) || slices.ContainsFunc(s.Tags, n.in) ||
			slices.ContainsFunc(headers, func(h capture.Header) bool { return n.in(h.Value) })
	}, nil
}

// view lends a body to string functions without copying it. Bodies never
// change, and no test keeps what it was lent.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func queryTest(c condition) (summaryTest, error) {
	matches, err := valueTest(c)
	path := SplitPath(c.name)
	return func(s *capture.Summary) bool {
		_, form, _ := strings.Cut(s.Target, "?")
		return inForm([]byte(form), path, matches)
	}, err
}

func valueTest(c condition) (func(string) bool, error) {
	if c.op == "=" {
		return exact(c.values), nil
	}
	limit, err := strconv.ParseFloat(c.values[0].String(), 64)
	if err != nil || len(c.values) > 1 {
		return nil, fmt.Errorf("one number must follow %s", c.op)
	}
	wholeLimit, _ := new(big.Int).SetString(c.values[0].String(), 10)
	return func(value string) bool {
		n, err := strconv.ParseFloat(value, 64)
		order := cmp.Compare(n, limit)
		if err == nil && order == 0 && wholeLimit != nil { // long ids differ in digits that a float does not hold
			if whole, ok := new(big.Int).SetString(value, 10); ok {
				order = whole.Cmp(wholeLimit)
			}
		}
		return err == nil && holds(c.op, order)
	}, nil
}

// SplitPath cuts a.b[0].c into its keys. A backslash makes the next character part of a key.
func SplitPath(path string) []string {
	var keys []string
	var key []byte
	for i := 0; i <= len(path); i++ {
		switch {
		case i+1 < len(path) && path[i] == '\\':
			i++
			key = append(key, path[i])
		case i < len(path) && path[i] != '.' && path[i] != '[' && path[i] != ']':
			key = append(key, path[i])
		case len(key) > 0:
			keys, key = append(keys, string(key)), key[:0]
		}
	}
	return keys
}

func isJSON(text string) bool { return text != "" && (text[0] == '{' || text[0] == '[') }

// inJSON reports whether a value at path matches. It goes no deeper than the
// path is long, however the JSON is nested.
func inJSON(value gjson.Result, path []string, matches func(string) bool) bool {
	if len(path) == 0 {
		if value.Type == gjson.String {
			return matches(value.Str)
		}
		return matches(value.Raw)
	}
	if value.Type == gjson.String && isJSON(value.Str) {
		value = gjson.Result{Type: gjson.JSON, Raw: value.Str}
	}
	if value.Type != gjson.JSON {
		return false
	}
	found := false
	value.ForEach(func(key, member gjson.Result) bool {
		if path[0] == "*" || key.String() == path[0] {
			found = inJSON(member, path[1:], matches)
		}
		return !found
	})
	return found
}

func inForm(form []byte, path []string, matches func(string) bool) bool {
	for f := range payload.Form(form) {
		if inField(f.Name, f.Value, path, matches) {
			return true
		}
	}
	return false
}

// inField does the same for one field of a form, whose name may be written
// a[b][c] and whose value may be JSON.
func inField(name, value string, path []string, matches func(string) bool) bool {
	if len(name) > maxText {
		return false
	}
	keys := SplitPath(name)
	return len(keys) <= len(path) && HasPrefix(keys, path[:len(keys)]) &&
		inJSON(gjson.Result{Type: gjson.String, Str: value}, path[len(keys):], matches)
}

// HasPrefix reports whether a path's keys start with those of a pattern, in which * is any key.
func HasPrefix(keys, pattern []string) bool {
	return len(pattern) > 0 && len(keys) >= len(pattern) &&
		slices.EqualFunc(keys[:len(pattern)], pattern, func(key, want string) bool { return want == "*" || want == key })
}
