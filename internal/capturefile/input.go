package capturefile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// An input is a buffered file that knows which line it is on.
type input struct {
	*bufio.Reader
	source  io.Reader
	fetched int   // line feeds taken from the source, some of which are still in the buffer
	failure error // of the source, which says more than what a parser makes of it
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func newInput(r io.Reader, size int) *input {
	in := &input{source: r}
	in.Reader = bufio.NewReaderSize(readFunc(in.fetch), size)
	return in
}

func (in *input) fetch(p []byte) (int, error) {
	n, err := in.source.Read(p)
	in.fetched += lineFeeds(p[:n])
	if err != nil && !errors.Is(err, io.EOF) {
		in.failure = err
	}
	return n, err
}

func lineFeeds(b []byte) int { return bytes.Count(b, []byte("\n")) }

// line returns the number of the line that the next byte is on.
func (in *input) line() int {
	ahead, _ := in.Peek(in.Buffered())
	return 1 + in.fetched - lineFeeds(ahead)
}

// ahead returns up to n bytes without taking them.
func (in *input) ahead(n int) []byte {
	b, _ := in.Peek(min(n, in.Size()))
	return b
}

// take moves past bytes that ahead has shown.
func (in *input) take(n int) { _, _ = in.Discard(n) }

// nextLine returns the next line with its ending, which is valid until the
// next read. It is empty at the end of the file.
func (in *input) nextLine() ([]byte, error) {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, errors.New("the line is longer than 256 KiB")
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}
