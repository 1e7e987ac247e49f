package diff

import (
	"bytes"
	"encoding/json/jsontext"
	"strconv"
	"strings"

	"github.com/hookdrill/hookdrill/internal/payload"
)

const (
	// maxDepth bounds the recursion; what is deeper is compared as written.
	maxDepth = 64
	// maxMembers bounds the memory for one object, list or text; a larger one is compared as written.
	maxMembers = 200000
	// maxCopied is the longest value that is copied to undo its escapes; a longer string or form is compared as written.
	maxCopied = 4 << 20
)

// json compares two JSON objects or lists. It reports false if either text is something else.
func (r *Result) json(path string, a, b []byte) bool {
	if a, b = asJSON(a), asJSON(b); a == nil || b == nil {
		return false
	}
	r.values(path, a, b, 0)
	return true
}

// asJSON returns the object or list that text holds, or nil.
func asJSON(text []byte) []byte {
	text = bytes.Trim(bytes.TrimPrefix(text, []byte("\ufeff")), " \t\r\n")
	if len(text) == 0 || text[0] != '{' && text[0] != '[' || !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil
	}
	return text
}

// values compares two valid values that have no blanks around them.
func (r *Result) values(path string, a, b []byte, depth int) {
	switch {
	case bytes.Equal(a, b):
		return
	case a[0] != b[0] || depth == maxDepth:
	case a[0] == '"' && max(len(a), len(b)) <= maxCopied:
		if r.quoted(path, a, b, depth+1) {
			return
		}
	case a[0] == '{' || a[0] == '[':
		if membersA, membersB := membersOf(a), membersOf(b); max(len(membersA.values), len(membersB.values)) <= maxMembers {
			if a[0] == '{' {
				r.objects(path, membersA, membersB, depth+1)
			} else {
				r.lists(path, membersA.values, membersB.values, depth+1)
			}
			return
		}
	}
	r.add(path, Changed, shown(a), shown(b))
}

// quoted reports whether two strings are equal, or hold JSON whose changes it has listed.
func (r *Result) quoted(path string, a, b []byte, depth int) bool {
	a, _ = jsontext.AppendUnquote(nil, a) // both are valid
	b, _ = jsontext.AppendUnquote(nil, b)
	if bytes.Equal(a, b) {
		return true
	}
	before := len(r.Changes) + r.More
	if a, b = asJSON(a), asJSON(b); a != nil && b != nil {
		r.values(path, a, b, depth)
	}
	return len(r.Changes)+r.More > before
}

type members struct {
	keys   []string // none in a list
	values [][]byte
}

// membersOf stops after one more than maxMembers.
func membersOf(text []byte) (m members) {
	for key, value := range payload.Members(text) {
		if text[0] == '{' {
			m.keys = append(m.keys, key)
		}
		if m.values = append(m.values, value); len(m.values) > maxMembers {
			break
		}
	}
	return m
}

// shown writes a value on one line, with no escapes but those that JSON needs.
func shown(value []byte) []byte {
	if len(value) > maxCopied {
		return value
	}
	text := jsontext.Value(bytes.Clone(value))
	if err := text.Format(jsontext.AllowDuplicateNames(true)); err != nil {
		return value
	}
	return text
}

func (r *Result) objects(path string, a, b members, depth int) {
	at := func(key string) string {
		if strings.ContainsAny(key, `\.[]`) {
			key = strings.NewReplacer(`\`, `\\`, ".", `\.`, "[", `\[`, "]", `\]`).Replace(key)
		}
		return path + "." + key
	}
	unpaired, paired := map[string][]int{}, make([]bool, len(b.keys))
	for i, key := range b.keys {
		unpaired[key] = append(unpaired[key], i)
	}
	for i, key := range a.keys {
		others := unpaired[key]
		if len(others) == 0 {
			r.add(at(key), Removed, shown(a.values[i]), nil)
			continue
		}
		unpaired[key], paired[others[0]] = others[1:], true
		r.values(at(key), a.values[i], b.values[others[0]], depth)
	}
	for i, key := range b.keys {
		if !paired[i] {
			r.add(at(key), Added, nil, shown(b.values[i]))
		}
	}
}

// lists lines up the equal elements first, so that one insertion is one change.
func (r *Result) lists(path string, a, b [][]byte, depth int) {
	align(a, b, shown, func(i, j int) {
		switch {
		case i < 0:
			r.add(path+"."+strconv.Itoa(j), Added, nil, shown(b[j]))
		case j < 0:
			r.add(path+"."+strconv.Itoa(i), Removed, shown(a[i]), nil)
		default:
			r.values(path+"."+strconv.Itoa(j), a[i], b[j], depth)
		}
	})
}
