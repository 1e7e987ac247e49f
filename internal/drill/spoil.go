package drill

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// poisons makes events that come from the provider and name a known type, but
// that no app can work on. Most pass a handler's checks and fail only later.
func (t *trial) poisons() (events []*event) {
	add := func(name string, spoil func(*event) bool) {
		e := t.event("%s", name)
		if e.aside = true; spoil(e) {
			t.api.learn(e.about, e.request)
			events = append(events, e)
		}
	}
	if len(t.settings.Poison) > 0 {
		add("the file's poison", func(e *event) bool { t.edit(e, t.settings.Poison, ""); return true })
	}
	add("an object with members missing", eachMember(func(object map[string]any, name string) { delete(object, name) }))
	add("an object with members of the wrong type", eachMember(func(object map[string]any, name string) {
		if _, isText := object[name].(string); isText {
			object[name] = map[string]any{"unprocessable": []any{}}
		} else {
			object[name] = "unprocessable"
		}
	}))
	add("an event with no object", func(e *event) bool {
		return rewriteObject(e, func(map[string]any) any { return nil })
	})
	add("a body that is cut short", func(e *event) bool {
		e.request.Body = e.request.Body[:len(e.request.Body)/2]
		return true
	})
	return events
}

// eachMember damages an event's object, sparing the members that say which
// object and which event it is.
func eachMember(spoil func(object map[string]any, name string)) func(*event) bool {
	return func(e *event) bool {
		return rewriteObject(e, func(object map[string]any) any {
			for name, value := range object {
				text := scalar(value)
				if text == "" || text != e.about.ObjectID && text != e.about.EventID && !strings.Contains(e.about.EventType, text) {
					spoil(object, name)
				}
			}
			return object
		})
	}
}

// rewriteObject replaces the outermost JSON object that holds the event's object
// id, or else the whole body. It reports false if that is not an object either.
func rewriteObject(e *event, rewrite func(map[string]any) any) bool {
	var body any
	decoder := json.NewDecoder(bytes.NewReader(e.request.Body))
	decoder.UseNumber()
	if decoder.Decode(&body) != nil {
		return false
	}
	type place struct {
		value any
		set   func(any)
	}
	found := place{body, func(v any) { body = v }}
search:
	for queue := []place{found}; len(queue) > 0; queue = queue[1:] {
		switch node := queue[0].value.(type) {
		case []any:
			for i, item := range node {
				queue = append(queue, place{item, func(v any) { node[i] = v }})
			}
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(node)) {
				if e.about.ObjectID != "" && scalar(node[name]) == e.about.ObjectID {
					found = queue[0]
					break search
				}
				queue = append(queue, place{node[name], func(v any) { node[name] = v }})
			}
		}
	}
	object, ok := found.value.(map[string]any)
	if ok {
		found.set(rewrite(object))
		e.request.Body, _ = json.Marshal(body) // whatever was decoded can be encoded
	}
	return ok
}

func scalar(value any) string {
	if number, ok := value.(json.Number); ok {
		return number.String()
	}
	text, _ := value.(string)
	return text
}
