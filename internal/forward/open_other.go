//go:build !unix

package forward

import "net"

// stillOpen cannot look into a connection here, so none is reused.
func stillOpen(*net.TCPConn) bool { return false }
