package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

const preciseTime = "15:04:05.000"

// print writes one line of results. Anything in it may be captured text, so all of it is made printable.
func (a *app) print(format string, args ...any) {
	_, _ = a.stdout.WriteString(capture.PrintableLines(fmt.Sprintf(format, printable(args)...)))
	_ = a.stdout.WriteByte('\n')
}

// say writes one line of message to standard error, after the results so far.
func (a *app) say(format string, args ...any) {
	a.flush()
	fmt.Fprintln(a.stderr, capture.PrintableLines(fmt.Sprintf(format, printable(args)...)))
}

// printable keeps a captured line feed from starting a line that looks like ours.
func printable(args []any) []any {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = capture.Printable(s)
		}
	}
	return args
}

// flush shows what has been printed. Run reports a failure to write.
func (a *app) flush() { _ = a.stdout.Flush() }

// printJSON writes one object on one line. Bytes that are not UTF-8 become
// U+FFFD, and characters that a terminal would obey are written as escapes.
func (a *app) printJSON(v any) {
	if line := a.marshal(v); line != nil {
		a.writeJSON(append(line, '\n'))
	}
}

// printJSONWithBody is printJSON with bodyJSON's member added at the end. A large body is not copied.
func (a *app) printJSONWithBody(v any, body []byte) {
	if len(body) == 0 {
		a.printJSON(v)
		return
	}
	line := a.marshal(v)
	if line == nil {
		return
	}
	name, binary := "body", !utf8.Valid(body)
	if binary {
		name = "body_base64"
	}
	a.writeJSON(fmt.Appendf(line[:len(line)-1], `,%q:"`, name))
	for piece := range payload.InJSON(body, binary) {
		a.writeJSON(piece)
	}
	a.writeJSON([]byte("\"}\n"))
}

func (a *app) marshal(v any) []byte {
	line, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		a.say("hookdrill: cannot write JSON: %v", err)
		return nil
	}
	return line
}

func (a *app) writeJSON(text []byte) {
	copied := 0
	for i, r := range string(text) {
		if r >= 0x7f && capture.Unsafe(r) {
			fmt.Fprintf(a.stdout, `%s\u%04x`, text[copied:i], r)
			copied = i + len(string(r))
		}
	}
	_, _ = a.stdout.Write(text[copied:])
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
