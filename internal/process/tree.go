package process

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// patience bounds a wait for the system to carry out a signal.
const patience = 10 * time.Second

// A census is what a survey of a tree found.
type census struct {
	alive, active int
	grew          bool // it has process groups that the last survey did not see
}

// await surveys the tree until done accepts what it finds.
func (t *tree) await(ctx context.Context, done func(census) bool) error {
	var err error
	return errors.Join(poll(ctx, func() bool {
		var found census
		found, err = t.survey()
		return err != nil || done(found)
	}), err)
}

func gone(c census) bool { return c.alive == 0 }

// end kills the tree and waits until it has gone.
func (t *tree) end() error {
	if err := t.kill(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := t.await(ctx, gone); err != nil {
		return fmt.Errorf("some of its processes outlived the kill; do they run as another user? (%w)", err)
	}
	return nil
}

// poll calls done until it is true. Each pause is a tenth of the time spent so
// far, so a quick change is seen quickly and a slow one costs little.
func poll(ctx context.Context, done func() bool) error {
	for start := time.Now(); !done(); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(time.Millisecond+time.Since(start)/10, 50*time.Millisecond)):
		}
	}
	return nil
}
