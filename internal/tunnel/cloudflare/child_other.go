//go:build !linux && !windows

package cloudflare

import "syscall"

func attributes() *syscall.SysProcAttr { return nil }
