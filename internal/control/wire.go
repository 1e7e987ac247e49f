package control

import (
	"bufio"
	"encoding/gob"
	"errors"
	"net"

	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/store"
)

// One connection carries one command. The owner sends its version; the caller
// sends the name of an Engine method and its request; the owner sends frames,
// each followed by a value: progress, and at last the result. The caller
// cancels by closing its side. Values are gob, which unlike JSON keeps bytes
// that are not UTF-8.

type frame struct {
	Last     bool
	Error    string
	Sentinel int // 1 + the index in sentinels of what Error wraps, or 0
}

func sentinels() []error { return []error{engine.ErrNotListening, store.ErrNotFound} }

func lastFrame(err error) frame {
	f := frame{Last: true}
	if err != nil {
		f.Error = err.Error()
	}
	for i, sentinel := range sentinels() {
		if errors.Is(err, sentinel) {
			f.Sentinel = i + 1
		}
	}
	return f
}

type remoteError struct{ frame }

func (e remoteError) Error() string { return e.frame.Error }

func (e remoteError) Is(target error) bool {
	all := sentinels()
	return e.Sentinel > 0 && e.Sentinel <= len(all) && all[e.Sentinel-1] == target
}

type link struct {
	conn    *net.UnixConn
	buffer  *bufio.Writer
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func newLink(conn *net.UnixConn) *link {
	buffer := bufio.NewWriter(conn)
	return &link{conn, buffer, gob.NewEncoder(buffer), gob.NewDecoder(conn)}
}

func (l *link) send(values ...any) error {
	for _, v := range values {
		if err := l.encoder.Encode(v); err != nil {
			return err
		}
	}
	return l.buffer.Flush()
}
