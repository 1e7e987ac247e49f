package tunnel

import (
	"io"
	"strings"

	"github.com/hookdrill/hookdrill/internal/printed"
)

// EachLine reads what a tunnel service prints, to the end, and passes on each
// line that is not blank, without colours. A line over 4 KiB is left out.
func EachLine(r io.Reader, each func(string)) {
	printed.Lines(r, 4<<10, func(line string, cut bool) {
		if line = strings.TrimSpace(line); line != "" && !cut {
			each(line)
		}
	})
}
