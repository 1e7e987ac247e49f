package ingress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// inMemory is how much of a body is read straight into memory. The rest waits
// in a file until it is whole, so that a slow sender holds no memory.
const inMemory = 64 << 10

var (
	errTooLarge = errors.New("the body is larger than 32 MiB")
	errBusy     = errors.New("too many large bodies are arriving at once")
)

// readBody fills in a's body, size and refusal, and returns how much of the
// memory budget the body holds.
func (g *Gate) readBody(c *conn, a *Arrival) (held int64) {
	r := a.HTTP
	var err error
	switch {
	case r.ContentLength == 0:
		return 0
	case r.ContentLength > capture.MaxBody:
		a.Size, err = r.ContentLength, errTooLarge
	default:
		source := &pacedReader{Reader: r.Body, conn: c, stall: g.limits.Stall, end: a.At.Add(g.limits.Body)}
		held, err = g.readAll(source, a)
		a.Size = source.count
	}
	if err == nil {
		_ = c.SetReadDeadline(time.Time{})
		return held
	}
	_ = c.SetReadDeadline(time.Now()) // or net/http would wait for the rest before it replies
	a.Refusal = refusal(err, a.Size)
	return 0
}

func refusal(err error, size int64) *Refusal {
	var netErr net.Error
	_, diskFailed := errors.AsType[*os.PathError](err)
	switch {
	case errors.Is(err, errTooLarge):
		return &Refusal{http.StatusRequestEntityTooLarge, err.Error()}
	case errors.Is(err, errBusy):
		return &Refusal{http.StatusServiceUnavailable, err.Error()}
	case diskFailed:
		return &Refusal{http.StatusServiceUnavailable, "the body could not be written to disk"}
	case errors.As(err, &netErr) && netErr.Timeout():
		return &Refusal{http.StatusRequestTimeout, fmt.Sprintf("the sender stalled after %s of the body", capture.ByteSize(size))}
	default:
		return &Refusal{http.StatusBadRequest, fmt.Sprintf("the body broke off after %s", capture.ByteSize(size))}
	}
}

func (g *Gate) readAll(source io.Reader, a *Arrival) (held int64, err error) {
	if declared := a.HTTP.ContentLength; declared > 0 && declared <= inMemory/4 {
		body := make([]byte, declared)
		n, err := io.ReadFull(source, body)
		a.Request.Body = body[:n]
		return 0, err
	}
	if a.Request.Body, err = io.ReadAll(io.LimitReader(source, inMemory+1)); err != nil || len(a.Request.Body) <= inMemory {
		return 0, err
	}

	file, err := os.CreateTemp(g.spoolDir, "body-")
	if err != nil {
		return 0, err
	}
	spool := &spoolWriter{file: file, gate: g}
	defer spool.discard()
	size, err := io.Copy(spool, io.LimitReader(io.MultiReader(bytes.NewReader(a.Request.Body), source), capture.MaxBody+1))
	if err != nil {
		return 0, err
	}
	if size > capture.MaxBody {
		return 0, errTooLarge
	}
	held = min(size, g.limits.Memory)
	if g.memory.Acquire(a.HTTP.Context(), held) != nil {
		return 0, errBusy
	}
	if size > capture.MaxBody/4 {
		runtime.GC() // so that this body reuses the last one's memory, which takes less time than reading it
	}
	body := make([]byte, size)
	if _, err := file.ReadAt(body, 0); err != nil {
		g.memory.Release(held)
		return 0, err
	}
	a.Request.Body = body
	return held, nil
}

// A pacedReader fails when the sender stalls or takes too long in all.
type pacedReader struct {
	io.Reader
	conn  *conn
	stall time.Duration
	end   time.Time
	count int64
}

func (p *pacedReader) Read(b []byte) (int, error) {
	now := time.Now()
	_ = p.conn.SetReadDeadline(now.Add(min(p.stall, p.end.Sub(now))))
	n, err := p.Reader.Read(b)
	p.count += int64(n)
	if n >= 4<<10 {
		p.conn.rest() // real progress, unlike a trickle, counts as being heard from
	}
	return n, err
}

type spoolWriter struct {
	file *os.File
	gate *Gate
	held int64
}

func (s *spoolWriter) Write(b []byte) (int, error) {
	if !s.gate.spool.TryAcquire(int64(len(b))) {
		return 0, errBusy
	}
	s.held += int64(len(b))
	return s.file.Write(b)
}

func (s *spoolWriter) discard() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
	s.gate.spool.Release(s.held)
}
