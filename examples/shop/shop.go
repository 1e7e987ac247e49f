// Package shop is a small receiver for YooKassa and Stripe that ships each paid
// order exactly once. Its handler verifies an event, stores it, queues it and
// acknowledges it; its worker does the rest. Each Bug breaks one of those steps
// in a way that is often seen in real code.
package shop

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// Addr is where the handler listens by default.
const Addr = "127.0.0.1:8600"

// Files holds the shop's drill settings: stripe.toml and yookassa.toml.
//
//go:embed stripe.toml yookassa.toml
var Files embed.FS

// Main runs the shop's "handler" or "worker" until it is told to stop, and
// returns the exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, args); err != nil {
		fmt.Fprintln(os.Stderr, "shop:", err)
		return 1
	}
	return 0
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 || args[0] != "handler" && args[0] != "worker" {
		return errors.New("usage: shop handler|worker [-addr HOST:PORT] [-dir FOLDER]")
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	addr := flags.String("addr", Addr, "where the handler listens")
	dir := flags.String("dir", ".", "folder of shop.db and queue.db")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	bugs, err := parseBugs(os.Getenv("SHOP_BUGS"))
	if err != nil {
		return err
	}

	store, err := openStore(ctx, *dir, bugs)
	if err != nil {
		return err
	}
	defer store.db.Close()
	queue, err := openQueue(ctx, *dir)
	if err != nil {
		return err
	}
	defer queue.db.Close()
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: withoutTime}))

	if args[0] == "worker" {
		return (&worker{store: store, queue: queue, bugs: bugs, log: log}).run(ctx)
	}
	h := &handler{store: store, queue: queue, bugs: bugs, log: log}
	return h.serve(ctx, *addr, map[string]verifier{
		"stripe":   stripe{secret: os.Getenv("STRIPE_WEBHOOK_SECRET"), bugs: bugs}.verify,
		"yookassa": yookassa{api: os.Getenv("YOOKASSA_API_URL"), credentials: os.Getenv("YOOKASSA_CREDENTIALS"), bugs: bugs}.verify,
	})
}

// withoutTime leaves timestamps to whatever collects the log.
func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}
