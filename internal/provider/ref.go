package provider

import (
	"fmt"
	"slices"
	"strings"
)

// A ref names one part of a request, such as header:X-Signature or json:data.id.
type ref struct{ kind, name string }

// The kinds of ref that are a place in a request, and so can be written to.
const (
	inHeader = "header"
	inJSON   = "json"
	inForm   = "form"
	inQuery  = "query"
	inField  = "field" // the body's field if there is a body, otherwise the query's
)

func (r *ref) UnmarshalText(text []byte) error {
	r.kind, r.name, _ = strings.Cut(string(text), ":")
	switch r.kind {
	case inHeader, inJSON, inForm, inQuery, inField, "param", "member", "fields_from", "json_values":
		if r.name == "" {
			return fmt.Errorf("%q needs a name, as in %s:NAME", text, r.kind)
		}
		if r.kind == inHeader && !only(strings.TrimSuffix(r.name, numbered), tokenLetters+".") {
			return fmt.Errorf("%q is not a header name", r.name)
		}
	case "body", "body_or_query", "kind", "method", "url", "url_base", "target", "path",
		"form_sorted", "form_canonical", "ts", "secret", "event", "attempt", "reason":
		if r.name != "" {
			return fmt.Errorf("%q: %s takes no name", text, r.kind)
		}
	default:
		return fmt.Errorf("%q is not a part of a request; use header:NAME, json:PATH, form:NAME, query:NAME, body, ts or url", text)
	}
	return nil
}

func (r ref) String() string {
	if r.name == "" {
		return r.kind
	}
	return r.kind + ":" + r.name
}

func (r ref) given() bool { return r.kind != "" }

func (r ref) isField() bool {
	return r.kind == inJSON || r.kind == inForm || r.kind == inQuery || r.kind == inField
}

func (r ref) isPlace() bool { return r.kind == inHeader || r.isField() }

// numbered ends the name of a header that comes as NAME-1, NAME-2 and so on.
const numbered = "{n}"

// first returns the first of a run of numbered headers, and any other ref as it is.
func (r ref) first() ref {
	if stem, ok := strings.CutSuffix(r.name, numbered); ok {
		r.name = stem + "1"
	}
	return r
}

// words names the place for a person.
func (r ref) words() string {
	switch r.kind {
	case inHeader:
		return r.first().name + " header"
	case inQuery:
		return r.name + " query parameter"
	case inJSON, inForm, inField:
		return r.name + " field"
	}
	return r.kind
}

// anchor is the key under which the catalogue indexes a rule that starts with r.
func (r ref) anchor() string {
	switch r.kind {
	case inHeader:
		return strings.ToLower(r.first().name)
	case inJSON:
		root, _, _ := strings.Cut(r.name, ".")
		return root
	case inForm, inQuery, inField:
		return formRoot(r.name)
	}
	return ""
}

// A condition tests one ref: that it is present, or equals (=), starts with
// (^=), contains (*=) or matches (~) a value. A leading ! negates it.
type condition struct {
	negated  bool
	ref      ref
	operator string
	value    template
	pattern  pattern
}

func (c *condition) UnmarshalText(text []byte) error {
	s, negated := strings.CutPrefix(string(text), "!")
	c.negated = negated
	at := strings.IndexAny(s, "=~")
	if at < 0 {
		return c.ref.UnmarshalText([]byte(s))
	}
	value := []byte(s[at+1:])
	c.operator = s[at : at+1]
	if c.operator == "=" && at > 0 && (s[at-1] == '^' || s[at-1] == '*') {
		at--
		c.operator = s[at : at+2]
	}
	if err := c.ref.UnmarshalText([]byte(s[:at])); err != nil {
		return err
	}
	if c.operator == "~" {
		return c.pattern.UnmarshalText(value)
	}
	return c.value.UnmarshalText(value)
}

// holds tests subject, taking the value to compare with from source.
func (c *condition) holds(subject, source *message) bool {
	got, ok := subject.get(c.ref)
	if ok {
		switch c.operator {
		case "=":
			ok = got == c.value.render(source)
		case "^=":
			ok = strings.HasPrefix(got, c.value.render(source))
		case "*=":
			ok = strings.Contains(got, c.value.render(source))
		case "~":
			ok = c.pattern.matches(got)
		}
	}
	return ok != c.negated
}

// words says what the condition asks for.
func (c *condition) words(source *message) string {
	value := c.value.text
	if source != nil {
		value = c.value.render(source)
	}
	subject := "the " + c.ref.words()
	switch c.operator {
	case "=":
		return fmt.Sprintf("%s to be %q", subject, value)
	case "^=":
		return fmt.Sprintf("%s to start with %q", subject, value)
	case "*=":
		return fmt.Sprintf("%s to contain %q", subject, value)
	case "~":
		return fmt.Sprintf("%s to match %s", subject, c.pattern)
	}
	return subject
}

// conditions must all hold.
type conditions []condition

func (cs conditions) hold(m *message) bool {
	for i := range cs {
		if !cs[i].holds(m, m) {
			return false
		}
	}
	return true
}

func (cs conditions) readBody() bool {
	return slices.ContainsFunc(cs, func(c condition) bool { return c.ref.kind == inJSON || c.ref.kind == inForm })
}
