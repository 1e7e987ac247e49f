package capture

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Printable makes captured text safe for one line of a terminal or a label.
// Control characters, direction overrides and bytes that are not UTF-8 become
// visible escapes.
func Printable(s string) string { return printable(s, "") }

// PrintableLines is Printable, keeping line feeds and tabs.
func PrintableLines(s string) string {
	return printable(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t")
}

// Unsafe reports whether a terminal or a label would obey r rather than show it.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) || r >= 0x600 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func printable(s, keep string) string {
	var b strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; c >= ' ' && c < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if broken := r == utf8.RuneError && size == 1; broken || Unsafe(r) && !strings.ContainsRune(keep, r) {
			b.WriteString(s[copied:i])
			if size == 1 {
				fmt.Fprintf(&b, `\x%02x`, s[i])
			} else {
				fmt.Fprintf(&b, `\u%04x`, r)
			}
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	return b.String() + s[copied:]
}

// Shorten cuts s to at most limit characters, ending it with an ellipsis if it was longer.
func Shorten(s string, limit int) string {
	count, last := 0, 0
	for i := range s {
		if count++; count > limit {
			return s[:last] + "…"
		}
		last = i
	}
	return s
}

// Count writes a number with its regular English noun: "1 capture", "2 captures".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ByteSize writes a size for people: "312 B", "2.1 KiB".
func ByteSize(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024 && unit < 3; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGT"[unit])
}

// Elapsed writes a duration for people: "0.4 ms", "12 ms", "1.3 s", "2m5s".
func Elapsed(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}
