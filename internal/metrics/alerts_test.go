package metrics_test

import (
	"slices"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/metrics"
)

func TestAlertsHoldWhileTheirConditionDoes(t *testing.T) {
	r, start := metrics.NewRecorder(nil), time.Now()
	replies := func(n, status int) {
		for range n {
			r.Attempted("shop", &capture.Attempt{Acknowledged: status == 200,
				Outcome: capture.Replied, Took: 10 * time.Millisecond, Reply: capture.Reply{Status: status}})
		}
	}
	expect := func(after time.Duration, q metrics.Queue, thresholds metrics.Thresholds, want ...string) {
		t.Helper()
		r.Sample(start.Add(after), q.Waiting)
		var got []string
		for _, alert := range r.Alerts(start.Add(after), q, thresholds) {
			got = append(got, alert.Kind)
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %s: %v, want %v", after, got, want)
		}
	}
	replies(20, 200)
	replies(1, 500)
	expect(0, metrics.Queue{}, metrics.Thresholds{})
	replies(9, 500)
	expect(2*time.Second, metrics.Queue{}, metrics.Thresholds{}, metrics.GrowingFailures, metrics.ServerErrors)
	expect(4*time.Second, metrics.Queue{}, metrics.Thresholds{Percent5xx: 50}, metrics.GrowingFailures)
	expect(70*time.Second, metrics.Queue{Waiting: 30}, metrics.Thresholds{}, metrics.GrowingQueue)
	expect(85*time.Second, metrics.Queue{Waiting: 30, OldestAge: 3 * time.Minute}, metrics.Thresholds{}, metrics.OldCapture)

	points := r.History(start.Add(85*time.Second), 2*time.Minute, 2)
	if first, last := points[0], points[1]; first.Replies != 30 || first.Failures != 10 || first.Latency() != 10*time.Millisecond || last.Replies != 0 || last.Waiting != 30 {
		t.Errorf("history: %+v", points)
	}
}

func TestAnInheritedQueueIsNotAGrowingOne(t *testing.T) {
	r, start := metrics.NewRecorder(nil), time.Now()
	r.Inherit(start, 11)
	now := start
	for range 20 {
		now = now.Add(metrics.Step)
		r.Sample(now, 11)
		if alerts := r.Alerts(now, metrics.Queue{Waiting: 11}, metrics.Thresholds{}); len(alerts) > 0 {
			t.Fatalf("after %s: %v", now.Sub(start), alerts)
		}
		if alerts := r.Alerts(now, metrics.Queue{Waiting: 12}, metrics.Thresholds{}); len(alerts) != 1 {
			t.Fatalf("one more after %s: %v", now.Sub(start), alerts)
		}
	}
}
