package capture_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func TestPrintableShowsWhatATerminalWouldObey(t *testing.T) {
	got := capture.Printable("Привет \x1b[2J\u009b\r\n\u202e\xff🎉")
	if want := `Привет \x1b[2J\u009b\x0d\x0a\u202e\xff🎉`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := capture.PrintableLines("a\r\n\tb\r"); got != "a\n\tb\\x0d" {
		t.Errorf("got %q", got)
	}
}

func FuzzPrintable(f *testing.F) {
	f.Add("a\x00\xc2\x9b\xe2\x80", 3)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		got := capture.Printable(text)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, capture.Unsafe) {
			t.Errorf("%q became %q", text, got)
		}
		if limit > 0 && utf8.RuneCountInString(capture.Shorten(got, limit)) != min(limit, utf8.RuneCountInString(got)) {
			t.Errorf("%q cut to %d is %q", got, limit, capture.Shorten(got, limit))
		}
	})
}
