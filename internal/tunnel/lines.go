package tunnel

import (
	"bufio"
	"io"
	"regexp"
	"strings"
)

var terminalCode = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)

// EachLine reads what a tunnel service prints, to the end, and passes on each
// line that is not blank, without colours. A line over 4 KiB is left out.
func EachLine(r io.Reader, each func(string)) {
	reader := bufio.NewReaderSize(r, 4<<10)
	for skipping := false; ; {
		raw, more, err := reader.ReadLine()
		if err != nil {
			return
		}
		if !more && !skipping {
			if line := strings.TrimSpace(terminalCode.ReplaceAllString(string(raw), "")); line != "" {
				each(line)
			}
		}
		skipping = more
	}
}
