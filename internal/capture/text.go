package capture

import (
	"fmt"
	"strings"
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

func printable(s, keep string) string {
	var b strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; c >= ' ' && c < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		unsafe := unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if broken := r == utf8.RuneError && size == 1; broken || unsafe && !strings.ContainsRune(keep, r) {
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
