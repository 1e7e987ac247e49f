package shop

import (
	"context"
	"log/slog"
	"time"
)

const (
	pollEvery  = 25 * time.Millisecond
	sweepEvery = 250 * time.Millisecond
)

type worker struct {
	store *store
	queue *queue
	bugs  bugSet
	log   *slog.Logger
}

func (w *worker) run(ctx context.Context) error {
	if w.bugs.has(SkipBacklog) {
		if _, err := w.store.db.ExecContext(ctx, "update events set state = 'done' where state = 'waiting'"); err != nil {
			return err
		}
	}
	w.log.Info("worker started")
	poll, sweep := time.NewTicker(pollEvery), time.NewTicker(sweepEvery)
	defer poll.Stop()
	defer sweep.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
			err = w.drain(ctx)
		case <-sweep.C:
			err = w.sweep(ctx)
		}
		if err != nil && ctx.Err() == nil {
			w.log.Error("will try again", "error", err)
		}
	}
}

func (w *worker) drain(ctx context.Context) error {
	jobs, err := w.queue.oldest(ctx)
	if err != nil {
		return err
	}
	for _, row := range jobs {
		if err := w.work(ctx, row); err != nil {
			return err
		}
		if err := w.queue.remove(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

// work is safe to repeat. It returns an error only when the store fails: an
// event that cannot be processed is put aside, so that it holds up no other.
func (w *worker) work(ctx context.Context, row int64) error {
	e, ok, err := w.store.waiting(ctx, row)
	if !ok {
		return err
	}
	p, err := e.payment()
	if err != nil {
		if w.bugs.has(BlockOnError) {
			time.Sleep(slowCall)
			return err
		}
		w.log.Warn("put aside", "event", e.id, "error", err)
		return w.store.postpone(ctx, row, err)
	}
	if err := w.store.apply(ctx, row, p); err != nil {
		return err
	}
	w.log.Info("applied", "event", e.id, "status", p.status)
	return nil
}

// sweep queues events that are due for another try, and those that were stored
// but never queued because the queue was down or the handler died.
func (w *worker) sweep(ctx context.Context) error {
	if w.bugs.has(NoSweeper) {
		return nil
	}
	rows, err := w.store.overdue(ctx, sweepEvery)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := w.queue.push(ctx, row); err != nil {
			return err
		}
	}
	return nil
}
