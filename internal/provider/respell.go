package provider

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

// respellings writes a JSON body as the common encoders would.
func respellings(text string) []pair {
	var compact bytes.Buffer
	// Indenting costs size times depth, so only a body of ordinary depth is tried.
	if json.Compact(&compact, []byte(text)) != nil || len(text) > maxSniffed/4 || nesting(text) > 24 {
		return nil
	}
	indent := func(unit string) string {
		var b bytes.Buffer
		_ = json.Indent(&b, compact.Bytes(), "", unit) // Compact has checked it
		return b.String()
	}
	layouts := []pair{
		{"compact", compact.String()},
		{"indented by two spaces", indent("  ")},
		{"indented by four spaces", indent("    ")},
		{"indented by tabs", indent("\t")},
		{"on one line, with a space after each comma and colon", strings.NewReplacer(",\n", ", ", "\n", "").Replace(indent(""))},
	}
	var forms []pair
	for _, layout := range layouts {
		ascii := escapeUnicode(layout.value)
		for _, form := range []pair{
			layout,
			{layout.name + `, with \u escapes`, ascii},
			{layout.name + `, with \u escapes and escaped slashes`, strings.ReplaceAll(ascii, "/", `\/`)},
			{layout.name + ", with escaped slashes", strings.ReplaceAll(layout.value, "/", `\/`)},
			{layout.name + ", with no needless escapes", unescapeStrings(layout.value)},
		} {
			if !slices.ContainsFunc(forms, func(seen pair) bool { return seen.value == form.value }) {
				forms = append(forms, form)
			}
		}
	}
	return forms
}

// nesting is the depth of valid JSON.
func nesting(text string) (deepest int) {
	depth := 0
	eachString(text, func(between, _ string) {
		for _, c := range []byte(between) {
			switch c {
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			}
			deepest = max(deepest, depth)
		}
	})
	return deepest
}

// eachString walks valid JSON, giving each string literal with the text before it.
func eachString(text string, visit func(between, literal string)) {
	for {
		open := strings.IndexByte(text, '"')
		if open < 0 {
			visit(text, "")
			return
		}
		end := open + 1
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		visit(text[:open], text[open:end+1])
		text = text[end+1:]
	}
}

func unescapeStrings(text string) string {
	var b strings.Builder
	eachString(text, func(between, literal string) {
		var value string
		if strings.Contains(literal, `\`) && json.Unmarshal([]byte(literal), &value) == nil {
			literal = quoteJSON(value)
		}
		b.WriteString(between + literal)
	})
	return b.String()
}

func escapeUnicode(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r < 0x80 {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
