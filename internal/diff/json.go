package diff

import (
	"encoding/json/jsontext"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxDepth bounds the recursion; what is deeper is compared as written.
	maxDepth = 64
	// maxMembers bounds the memory for one object, list or text; a larger one is compared as written.
	maxMembers = 200000
)

// json compares two JSON objects or lists. It reports false if either text is something else.
func (r *Result) json(path, a, b string) bool {
	if a, b = strings.TrimPrefix(a, "\ufeff"), strings.TrimPrefix(b, "\ufeff"); !isJSON(a) || !isJSON(b) {
		return false
	}
	r.values(path, gjson.Parse(a), gjson.Parse(b), 0)
	return true
}

func isJSON(text string) bool {
	start := strings.TrimLeft(text, " \t\r\n")
	return start != "" && (start[0] == '{' || start[0] == '[') && jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true))
}

func (r *Result) values(path string, a, b gjson.Result, depth int) {
	switch {
	case a.Raw == b.Raw || a.Type == gjson.String && b.Type == gjson.String && a.Str == b.Str:
		return
	case depth == maxDepth:
	case a.Type == gjson.String && b.Type == gjson.String && isJSON(a.Str) && isJSON(b.Str):
		before := len(r.Changes) + r.More
		if r.values(path, gjson.Parse(a.Str), gjson.Parse(b.Str), depth+1); len(r.Changes)+r.More > before {
			return
		}
	case a.IsObject() && b.IsObject() || a.IsArray() && b.IsArray():
		if membersA, membersB := members(a), members(b); len(membersA) <= maxMembers && len(membersB) <= maxMembers {
			if a.IsObject() {
				r.objects(path, membersA, membersB, depth+1)
			} else {
				r.lists(path, membersA, membersB, depth+1)
			}
			return
		}
	}
	r.add(path, Changed, shown(a), shown(b))
}

type member struct {
	key   string
	value gjson.Result
}

func members(v gjson.Result) (list []member) {
	v.ForEach(func(key, value gjson.Result) bool {
		list = append(list, member{key.Str, value})
		return len(list) <= maxMembers
	})
	return list
}

// shown writes a value on one line, with no escapes but those that JSON needs.
func shown(v gjson.Result) string {
	text := jsontext.Value(v.Raw)
	if err := text.Format(jsontext.AllowDuplicateNames(true)); err != nil {
		return v.Raw
	}
	return string(text)
}

func (r *Result) objects(path string, a, b []member, depth int) {
	escape := func(key string) string {
		if !strings.ContainsAny(key, `\.[]`) {
			return key
		}
		return strings.NewReplacer(`\`, `\\`, ".", `\.`, "[", `\[`, "]", `\]`).Replace(key)
	}
	unpaired, paired := map[string][]int{}, make([]bool, len(b))
	for i, m := range b {
		unpaired[m.key] = append(unpaired[m.key], i)
	}
	for _, m := range a {
		others := unpaired[m.key]
		if len(others) == 0 {
			r.add(path+"."+escape(m.key), Removed, shown(m.value), "")
			continue
		}
		unpaired[m.key], paired[others[0]] = others[1:], true
		if other := b[others[0]].value; other.Raw != m.value.Raw {
			r.values(path+"."+escape(m.key), m.value, other, depth)
		}
	}
	for i, m := range b {
		if !paired[i] {
			r.add(path+"."+escape(m.key), Added, "", shown(m.value))
		}
	}
}

// lists lines up the equal elements first, so that one insertion is one change.
func (r *Result) lists(path string, a, b []member, depth int) {
	texts := func(list []member) []string {
		t := make([]string, len(list))
		for i, m := range list {
			t[i] = shown(m.value)
		}
		return t
	}
	textsA, textsB := texts(a), texts(b)
	align(textsA, textsB, func(i, j int) {
		switch {
		case i < 0:
			r.add(path+"."+strconv.Itoa(j), Added, "", textsB[j])
		case j < 0:
			r.add(path+"."+strconv.Itoa(i), Removed, textsA[i], "")
		default:
			r.values(path+"."+strconv.Itoa(j), a[i].value, b[j].value, depth)
		}
	})
}
