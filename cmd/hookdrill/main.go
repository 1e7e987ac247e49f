// Hookdrill captures, verifies and replays webhooks, and drills their handlers.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/hookdrill/hookdrill/internal/cli"
	"github.com/hookdrill/hookdrill/internal/demo"
)

func main() {
	if status, ok := demo.Child(os.Args[1:]); ok {
		os.Exit(status)
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // so that a second signal ends the program at once
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
