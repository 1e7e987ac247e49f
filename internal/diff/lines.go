package diff

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// describe names binary data by its size and hash, and returns text as it is.
func describe(s string) string {
	if isText(s) {
		return s
	}
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("binary, %s, SHA-256 %x…", capture.ByteSize(int64(len(s))), sum[:8])
}

// unstructured compares text line by line, and anything else as a whole.
func (r *Result) unstructured(path, a, b string) {
	breaks := max(strings.Count(a, "\n"), strings.Count(b, "\n"))
	switch {
	case a == "":
		r.add(path, Added, "", describe(b))
	case b == "":
		r.add(path, Removed, describe(a), "")
	case !isText(a) || !isText(b) || breaks == 0 || breaks > maxMembers:
		r.add(path, Changed, describe(a), describe(b))
	default:
		linesA, linesB := strings.Split(a, "\n"), strings.Split(b, "\n")
		at := func(i int) string { return fmt.Sprintf("%s line %d", path, i+1) }
		align(linesA, linesB, func(i, j int) {
			switch {
			case i < 0:
				r.add(at(j), Added, "", linesB[j])
			case j < 0:
				r.add(at(i), Removed, linesA[i], "")
			default:
				r.text(at(j), linesA[i], linesB[j])
			}
		})
	}
}

// lookAhead is how far align searches for the point where two lists agree again.
const lookAhead = 64

// align calls differ for each element that has no equal in the other list: with
// its counterpart, or -1 if it has none. It takes linear time, at the price of
// a longer answer when more than lookAhead elements in a row were added or removed.
func align(a, b []string, differ func(i, j int)) {
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	within := func(list []string, from int, element string) int {
		return slices.Index(list[from:min(from+lookAhead, len(list))], element)
	}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		added, removed := -1, -1
		if i < len(a) && j < len(b) {
			added, removed = within(b, j, a[i]), within(a, i, b[j])
		}
		// A line such as "}" that turns up again proves nothing if the next pair agrees.
		edited := i+1 < len(a) && j+1 < len(b) && a[i+1] == b[j+1]
		switch {
		case added == 0:
			i, j = i+1, j+1
		case i == len(a) || !edited && added > 0 && (removed < 0 || added <= removed):
			differ(-1, j)
			j++
		case j == len(b) || !edited && removed > 0:
			differ(i, -1)
			i++
		default:
			differ(i, j)
			i, j = i+1, j+1
		}
	}
}
