package engine

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
)

// Anyone can reach a tunnel, so what is not proven to come from a provider may
// take only so much of the disk. Valid captures are never turned away here.
const (
	junkPerHour = 1 << 30
	diskReserve = 100 << 20
	recordCost  = 1 << 10 // of a capture, beyond its headers and body
)

var (
	errFlood   = errors.New("more than 1 GiB of unverified requests in an hour")
	errLowDisk = errors.New("less than 100 MiB of disk is free, so only valid requests are stored")
)

type guard struct {
	junk   *rate.Limiter
	free   func() (int64, error)
	credit atomic.Int64 // bytes that may be stored before the disk is looked at again
}

func newGuard(dir datadir.Dir) *guard {
	return &guard{junk: rate.NewLimiter(junkPerHour/3600, junkPerHour), free: dir.Free}
}

// admit returns why a capture must not be stored, or nil.
func (g *guard) admit(c *capture.Capture) error {
	if c.Verdict == capture.Valid {
		return nil
	}
	size := recordCost + len(c.Request.Target) + len(c.Request.Body)
	for _, h := range c.Request.Headers {
		size += len(h.Name) + len(h.Value)
	}
	if (c.Via != capture.ViaLocal || c.Refused) && !g.junk.AllowN(time.Now(), size) {
		return errFlood
	}
	if g.credit.Add(-int64(size)) < 0 {
		if free, err := g.free(); err == nil && free-int64(size) < diskReserve {
			return errLowDisk
		}
		g.credit.Store(4 << 20)
	}
	return nil
}
