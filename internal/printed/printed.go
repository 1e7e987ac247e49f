// Package printed reads what another program prints.
package printed

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
)

var terminalCode = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)

// Lines passes on each line, without colours or other terminal codes, until r
// ends. Of a line longer than limit it passes on the start, and says that it is cut.
func Lines(r io.Reader, limit int, each func(text string, cut bool)) {
	in := bufio.NewReaderSize(r, limit)
	for skipping := false; ; {
		line, more, err := in.ReadLine()
		if err != nil {
			return
		}
		if bytes.IndexByte(line, 0x1b) >= 0 {
			line = terminalCode.ReplaceAll(line, nil)
		}
		if !skipping {
			each(string(line), more)
		}
		skipping = more
	}
}
