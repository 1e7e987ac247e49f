package metrics

import (
	"slices"
	"time"
)

// Step is how often the owner of a Recorder should call Sample.
const Step = 2 * time.Second

const kept = int(24 * time.Hour / Step)

// A Point is what happened in a period that ends At.
type Point struct {
	At           time.Time
	Arrivals     int
	Failures     int
	Replies      int // from the app
	ServerErrors int // replies of 500 and above
	TotalLatency time.Duration
	MaxLatency   time.Duration
	Waiting      int64 // the most seen
}

// Latency returns the mean time that the app took to reply.
func (p Point) Latency() time.Duration { return p.TotalLatency / time.Duration(max(p.Replies, 1)) }

// Add joins another period to this one.
func (p *Point) Add(other Point) {
	p.Arrivals += other.Arrivals
	p.Failures += other.Failures
	p.Replies += other.Replies
	p.ServerErrors += other.ServerErrors
	p.TotalLatency += other.TotalLatency
	p.MaxLatency = max(p.MaxLatency, other.MaxLatency)
	p.Waiting = max(p.Waiting, other.Waiting)
}

// Sample ends the current period. A day of periods is kept.
func (r *Recorder) Sample(now time.Time, waiting int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current.At, r.current.Waiting = now.Round(0), waiting
	if r.current != (Point{At: r.current.At}) {
		r.history = append(r.history[max(0, len(r.history)-kept+1):], r.current)
	}
	r.current = Point{}
}

// History returns the span before now as n periods of equal length, oldest first.
func (r *Recorder) History(now time.Time, span time.Duration, n int) []Point {
	now, width := now.Round(0), max(span/time.Duration(n), 1)
	points := make([]Point, n)
	for i := range points {
		points[i].At = now.Add(-time.Duration(n-1-i) * width)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range slices.Backward(r.history) {
		back := int(max(now.Sub(p.At), 0) / width)
		if back >= n {
			break
		}
		points[n-1-back].Add(p)
	}
	points[n-1].Add(r.current)
	return points
}
