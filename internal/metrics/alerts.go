package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// The kinds of alert.
const (
	GrowingFailures = "growing-failures"
	GrowingQueue    = "growing-queue"
	OldCapture      = "old-capture"
	ServerErrors    = "server-errors"
)

// An Alert is a condition that holds now.
type Alert struct {
	Kind string
	Text string
}

// Thresholds say when to alert. A zero field means its default.
type Thresholds struct {
	Age        time.Duration // of the oldest waiting capture; 2 minutes
	Percent5xx int           // of the last minute's replies; 20
}

// Check refuses a threshold that could never, or would always, be passed.
func (t Thresholds) Check() error {
	if t.Age < 0 || t.Percent5xx < 0 || t.Percent5xx > 100 {
		return errors.New("an alert's age must not be negative, and its share of 5xx replies must be from 1 to 100")
	}
	return nil
}

// Alerts judges the last two minutes.
func (r *Recorder) Alerts(now time.Time, q Queue, t Thresholds) []Alert {
	const enough = 5 // fewer than this is a developer trying things, not a trend
	minutes := r.History(now, 2*time.Minute, 2)
	before, last := minutes[0], minutes[1]
	var alerts []Alert
	if last.Failures >= enough && last.Failures > before.Failures {
		alerts = append(alerts, Alert{GrowingFailures, fmt.Sprintf("Failures are growing: %d in the last minute, %d in the one before.", last.Failures, before.Failures)})
	}
	if q.Waiting >= 2*enough && q.Waiting > r.waitingEarlier(now) {
		alerts = append(alerts, Alert{GrowingQueue, fmt.Sprintf("The queue is growing: %s waiting.", capture.Count(q.Waiting, "capture"))})
	}
	if q.OldestAge >= cmp.Or(t.Age, 2*time.Minute) {
		alerts = append(alerts, Alert{OldCapture, fmt.Sprintf("A capture has been waiting for %s.", q.OldestAge.Round(time.Second))})
	}
	if last.Replies >= enough && 100*last.ServerErrors > cmp.Or(t.Percent5xx, 20)*last.Replies {
		alerts = append(alerts, Alert{ServerErrors, fmt.Sprintf("The app answered %d of %d requests with 5xx in the last minute.", last.ServerErrors, last.Replies)})
	}
	return alerts
}

// Inherit notes the queue that an earlier run left, which is not growth.
func (r *Recorder) Inherit(now time.Time, waiting int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inherited = Point{At: now, Waiting: waiting}
}

// waitingEarlier returns the longest that the queue was 10 to 20 seconds ago.
func (r *Recorder) waitingEarlier(now time.Time) int64 {
	const span = 20 * time.Second
	waiting := r.History(now, span, 2)[0].Waiting
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.inherited.At) < span {
		return max(waiting, r.inherited.Waiting)
	}
	return waiting
}
