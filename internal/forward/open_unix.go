//go:build unix

package forward

import (
	"errors"
	"net"
	"syscall"
)

// stillOpen reports whether an idle connection has neither ended nor sent anything.
func stillOpen(c *net.TCPConn) bool {
	raw, err := c.SyscallConn()
	if err != nil {
		return false
	}
	quiet := false
	err = raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		quiet = errors.Is(err, syscall.EAGAIN)
	})
	return err == nil && quiet
}
