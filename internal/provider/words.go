package provider

import (
	"fmt"
	"strings"
	"time"
)

const (
	digits       = "0123456789"
	lowerLetters = "abcdefghijklmnopqrstuvwxyz"
	upperLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hexDigits    = digits + "abcdef"
	tokenLetters = digits + lowerLetters + upperLetters + "_-"
)

// only reports whether every character of s is in the alphabet.
func only(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// list writes "a, b and c".
func list(items []string, conjunction string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// span writes a duration for people: "4.1 s", "5 min", "3 days".
func span(d time.Duration) string {
	amount, unit := d.Seconds(), "s"
	switch {
	case d >= 48*time.Hour:
		amount, unit = d.Hours()/24, "days"
	case d >= time.Hour:
		amount, unit = d.Hours(), "h"
	case d >= 2*time.Minute || d == time.Minute:
		amount, unit = d.Minutes(), "min"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", amount), ".0") + " " + unit
}
