package payload

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"iter"
	"slices"
	"unicode/utf8"
)

// Pieces cuts text into pieces of at most size bytes, between characters where
// it is UTF-8. Empty text is one empty piece.
func Pieces(text []byte, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; ; {
			n := min(len(rest), size)
			for n < len(rest) && n > max(size-utf8.UTFMax, 1) && !utf8.RuneStart(rest[n]) {
				n--
			}
			if !yield(rest[:n]) || n == len(rest) {
				return
			}
			rest = rest[n:]
		}
	}
}

// InJSON yields what stands between the quotes when a body is written as a JSON
// string, as text or as Base64, so that a large one is never copied whole. Each
// piece is valid until the next.
func InJSON(body []byte, asBase64 bool) iter.Seq[[]byte] {
	const size = 48 << 10 // a multiple of three, so that Base64 is padded only at its end
	return func(yield func([]byte) bool) {
		var buffer []byte
		if asBase64 {
			for piece := range slices.Chunk(body, size) {
				if buffer = base64.StdEncoding.AppendEncode(buffer[:0], piece); !yield(buffer) {
					return
				}
			}
			return
		}
		for piece := range Pieces(body, size) {
			buffer, _ = jsontext.AppendQuote(buffer[:0], piece) // what is not UTF-8 becomes U+FFFD
			if !yield(buffer[1 : len(buffer)-1]) {
				return
			}
		}
	}
}

// Members yields the members of a JSON object, or with no names the elements
// of a list, as slices of text. It ends at the first fault, and yields nothing
// for any other value.
func Members(text []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		// A decoder reads a bytes.Buffer where it lies.
		dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		open, err := dec.ReadToken()
		kind := open.Kind()
		for err == nil && (kind == '{' || kind == '[') {
			var name string
			if kind == '{' {
				token, err := dec.ReadToken()
				if err != nil || token.Kind() != '"' {
					return
				}
				name = token.String()
			}
			var value jsontext.Value
			if value, err = dec.ReadValue(); err == nil && !yield(name, text[int(dec.InputOffset())-len(value):dec.InputOffset()]) {
				return
			}
		}
	}
}
