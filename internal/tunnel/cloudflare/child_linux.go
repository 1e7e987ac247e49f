package cloudflare

import "syscall"

// attributes make cloudflared die with Hookdrill, even after kill -9, and keep
// a Ctrl-C in the terminal from reaching it first.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
