package cloudflare

import "syscall"

// attributes keep a console window from opening beside the desktop app.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{HideWindow: true} }
