package capture

import (
	"slices"
	"strconv"
	"time"
)

// A State is a capture's place in the delivery queue.
type State string

// The states.
const (
	Received   State = "received" // stored; Hookdrill owes no delivery
	Verifying  State = "verifying"
	Ready      State = "ready"
	Delivering State = "delivering"
	Delivered  State = "delivered"
	Retrying   State = "retrying"
	Dead       State = "dead"
)

// Waiting reports whether Hookdrill still owes a delivery in this state.
func (s State) Waiting() bool {
	return s == Verifying || s == Ready || s == Delivering || s == Retrying
}

// Delivery sums up a capture's attempts and says what happens next.
type Delivery struct {
	State        State
	AttemptCount int // replays included
	Failures     int // since it was last queued; sets the back-off
	LastStatus   int // of the app's last reply, or 0
	LastTook     time.Duration
	LastError    string    // why the last attempt was not acknowledged
	NextAt       time.Time // of the next try, when one is planned
}

// An Outcome says how far an attempt is known to have got.
type Outcome string

// The outcomes.
const (
	InFlight    Outcome = "in-flight"
	Replied     Outcome = "replied"
	Unreachable Outcome = "unreachable" // no connection, so the app saw nothing
	TimedOut    Outcome = "timed-out"   // sent, outcome unknown
	Broken      Outcome = "broken"      // sent, then the connection ended: outcome unknown
	Interrupted Outcome = "interrupted" // Hookdrill stopped meanwhile: outcome unknown
	NotSent     Outcome = "not-sent"    // a fault, or a request that cannot be written
)

// Unknown reports whether the app may have acted although no reply came.
func (o Outcome) Unknown() bool {
	return o == InFlight || o == TimedOut || o == Broken || o == Interrupted
}

// Why an attempt was made.
const (
	KindRelay  = "relay"
	KindQueue  = "queue"
	KindReplay = "replay"
	KindSend   = "send"
	KindDrill  = "drill"
)

// What was done to a signature, among an attempt's changes.
const (
	SignedAfresh     = "signed afresh"
	SignedStale      = "signed as of a week ago"
	SignatureSpoiled = "signature spoiled"
)

// An Exchange is what came of sending a request once.
type Exchange struct {
	StartedAt time.Time
	Connect   time.Duration // until the connection was ready
	Took      time.Duration // from the start until the reply ended or the attempt failed
	Outcome   Outcome
	Error     string // in plain words, when no reply came
	Reply     Reply
}

// An Attempt is one sending of a capture to a target, with what came back.
type Attempt struct {
	ID        int64
	CaptureID int64
	Number    int // from 1, within its capture
	Kind      string
	URL       string
	Who, Why  string   // of a replay
	Changes   []string // each deliberate difference from the capture, such as a fresh signature
	Faults    []string
	Exchange
	Acknowledged bool   // by the provider's own rule
	Judgement    string // what that rule makes of the reply, when worth saying
	Dropped      bool   // the reply was kept from the sender
}

// Failure says why the attempt does not count as a delivery, or returns "".
func (a *Attempt) Failure() string {
	switch {
	case a.Dropped:
		return "the reply was dropped, so the sender never heard"
	case a.Acknowledged:
		return ""
	case a.Error != "":
		return a.Error
	case a.Judgement != "":
		return a.Judgement
	}
	return "the app answered " + strconv.Itoa(a.Reply.Status)
}

// Gullible reports whether the app acknowledged a request that was made to fail its check.
func (a *Attempt) Gullible() bool {
	return a.Acknowledged && (slices.Contains(a.Changes, SignatureSpoiled) || slices.Contains(a.Changes, SignedStale))
}

// NextAction says what will happen to the capture next, or returns "" if nothing will.
func (d *Delivery) NextAction(now time.Time) string {
	when := "now"
	if wait := d.NextAt.Sub(now); wait > 0 {
		when = "in " + wait.Round(time.Second).String()
	}
	switch {
	case d.State == Verifying:
		return "check with the provider " + when
	case d.State == Retrying && d.NextAt.IsZero():
		return "deliver as soon as the app can be reached"
	case d.State == Ready || d.State == Retrying:
		return "deliver " + when
	case d.State == Delivering:
		return "wait for the app's reply"
	case d.State == Dead:
		return "none, until it is retried by hand"
	}
	return ""
}
