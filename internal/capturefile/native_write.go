package capturefile

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

const (
	// pieceSize keeps a line under maxLine even if every byte needs an escape.
	pieceSize = 32 << 10
	// lineCost is what a line counts towards maxRecord besides its value, so
	// that the limit also bounds a record of very many empty lines.
	lineCost = 256
)

var errRecordTooLarge = fmt.Errorf("a capture with its attempts may take %s at most", capture.ByteSize(maxRecord))

type nativeWriter struct {
	out    *bufio.Writer
	indent string
	spent  int
}

func writeNative(out *bufio.Writer, r *capture.Record) error {
	w := &nativeWriter{out: out}
	c := r.Capture
	if !c.Incomplete {
		c.Size = 0
	}
	w.section("capture", c.UID, captureFields(&c))
	if len(c.Request.Body) > 0 {
		w.value("sha256", []byte(checksum(c.Request.Body)))
	}
	for i := range r.Attempts {
		w.section("attempt", r.Attempts[i].Kind, attemptFields(&r.Attempts[i]))
	}
	for i := range r.Marks {
		w.section("mark", r.Marks[i].Kind, markFields(&r.Marks[i]))
	}
	w.section("end", "", nil)
	if w.spent > maxRecord {
		return errRecordTooLarge
	}
	return nil
}

func checksum(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

func (w *nativeWriter) section(key, name string, fields []field) {
	w.indent = ""
	w.value(key, []byte(name))
	w.indent = "  "
	for _, f := range fields {
		if body, ok := f.place.(*[]byte); ok {
			w.body(*body)
		} else {
			f.values(func(text string) { w.value(f.key, []byte(text)) })
		}
	}
}

func (w *nativeWriter) body(body []byte) {
	switch {
	case len(body) == 0:
	case payload.IsText(body):
		w.value("body", body)
	default:
		w.spent += lineCost + len(body)
		key := "body-base64"
		encoded := make([]byte, 0, 96)
		for piece := range slices.Chunk(body, 72) {
			w.piece(key, base64.StdEncoding.AppendEncode(encoded, piece))
			key = "+"
		}
	}
}

// value writes each line of a value after "|", and the rest of a long line after "+".
func (w *nativeWriter) value(key string, value []byte) {
	w.spent += lineCost + len(value)
	for line := range bytes.SplitSeq(value, []byte("\n")) {
		for piece := range payload.Pieces(line, pieceSize) {
			w.piece(key, piece)
			key = "+"
		}
		key = "|"
	}
}

func (w *nativeWriter) piece(key string, text []byte) {
	line := append(append(w.out.AvailableBuffer(), w.indent...), key...)
	switch {
	case len(text) == 0:
	case standsBare(text):
		line = append(append(line, ' '), text...)
	default:
		line = strconv.AppendQuote(append(line, ' '), string(text))
	}
	_, _ = w.out.Write(append(line, '\n'))
}

// standsBare reports whether text survives an editor, and is safe in a terminal, without quotes.
func standsBare(text []byte) bool {
	last := text[len(text)-1]
	return text[0] != '"' && last != ' ' && last != '\t' && isPrintable(text, '\t')
}

// isPrintable reports whether text is UTF-8 and, but for one character, visible.
func isPrintable(text []byte, also byte) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c-' ' < 0x7f-' ' || c == also {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if size == 1 || !strconv.IsGraphic(r) {
			return false
		}
		i += size - 1
	}
	return true
}
