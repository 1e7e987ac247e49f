package diff

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// describe names binary data by its size and hash, and returns text as it is.
func describe(b []byte) []byte {
	if payload.IsText(b) {
		return b
	}
	sum := sha256.Sum256(b)
	return fmt.Appendf(nil, "binary, %s, SHA-256 %x…", capture.ByteSize(int64(len(b))), sum[:8])
}

// unstructured compares text line by line, and anything else as a whole.
func (r *Result) unstructured(path string, a, b []byte) {
	lineFeed := []byte("\n")
	breaks := max(bytes.Count(a, lineFeed), bytes.Count(b, lineFeed))
	switch {
	case len(a) == 0:
		r.add(path, Added, nil, describe(b))
	case len(b) == 0:
		r.add(path, Removed, describe(a), nil)
	case !payload.IsText(a) || !payload.IsText(b) || breaks == 0 || breaks > maxMembers:
		r.add(path, Changed, describe(a), describe(b))
	default:
		linesA, linesB := bytes.Split(a, lineFeed), bytes.Split(b, lineFeed)
		at := func(i int) string { return fmt.Sprintf("%s line %d", path, i+1) }
		align(linesA, linesB, func(line []byte) []byte { return line }, func(i, j int) {
			switch {
			case i < 0:
				r.add(at(j), Added, nil, linesB[j])
			case j < 0:
				r.add(at(i), Removed, linesA[i], nil)
			default:
				r.add(at(j), Changed, linesA[i], linesB[j])
			}
		})
	}
}
