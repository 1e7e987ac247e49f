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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // so that a second signal ends the program at once
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
