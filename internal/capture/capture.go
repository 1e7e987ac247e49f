package capture

import (
	"net/netip"
	"time"
)

// A Verdict says whether a request was shown to come from its provider.
type Verdict string

// The verdicts.
const (
	Valid     Verdict = "valid"
	Invalid   Verdict = "invalid"
	Unchecked Verdict = "unchecked" // no secret, or nothing to check
	Pending   Verdict = "pending"   // waits for the provider's API or certificate
)

// A Check is a verdict with its grounds. It holds no secret and no computed
// signature, so it may be stored and exported.
type Check struct {
	Verdict Verdict
	Reason  string
	Secret  string // label of the secret that matched, if one did
}

// A Secret is a signing secret, token or key. Only its label may be shown.
type Secret struct {
	Label string
	Value string
}

// String returns the label, so that printing a Secret cannot leak it.
func (s Secret) String() string { return s.Label }

// An Event is what a request is about, by its provider's rules.
type Event struct {
	Provider  string
	EventType string
	EventID   string // equal on every retry; derived where the provider sends none
	ObjectID  string
}

// The ways in, other than a tunnel, which gives its own name.
const (
	ViaLocal     = "local"
	ViaSample    = "sample"
	ViaDrill     = "drill"
	ViaImport    = "import"
	ViaReconcile = "reconcile"
)

// A Summary is a capture without its headers and body: one row of a list.
type Summary struct {
	ID         int64
	UID        string // names the capture across data folders, so that an import adds it once
	ReceivedAt time.Time
	Method     string
	Target     string
	Size       int64      // of the body; for an incomplete one, as far as is known
	Source     netip.Addr // the caller as the tunnel reports it; invalid when unknown
	Via        string
	Endpoint   string
	Event
	Check
	DuplicateOf int64 // the first arrival of the same event, or 0

	Refused    bool // its endpoint would not pass it on, so a replay of many leaves it out
	Incomplete bool // the body was too large or broke off; it is never sent anywhere
	Rebuilt    bool // the body was put together again, so a signature cannot be judged
	Altered    bool // an export dropped or replaced some of its bytes
	Foreign    bool // the verdict is an exporter's and has not been checked here

	Answered int // the status that Hookdrill itself gave the sender; 0 when the app's reply was relayed
	Delivery
	Labels
}

// Undelivered reports whether no one but Hookdrill or the user will bring it to the app: it
// is waiting, is a dead letter, or was recovered and its last replay, if any, was not acknowledged.
func (s *Summary) Undelivered() bool {
	return s.State.Waiting() || s.State == Dead || s.Via == ViaReconcile && (s.LastStatus == 0 || s.LastError != "")
}

// Labels are what the user has attached to a capture.
type Labels struct {
	Note   string
	Tags   []string
	Pinned bool
}

// A Capture is one request as it arrived. Summary repeats the request's method
// and target.
type Capture struct {
	Summary
	Request Request
	Origin  string // scheme and host that the sender addressed, such as https://a.example
	Peer    string // the connection's remote address, which may be a tunnel's
}

// URL returns the address that the sender used.
func (c *Capture) URL() string { return c.Origin + c.Request.Target }

// A Mark is one line of a capture's timeline, such as a fault that fired.
type Mark struct {
	At   time.Time
	Kind string
	Text string
}

// The kinds of mark.
const (
	MarkFault    = "fault"
	MarkVerdict  = "verdict"
	MarkDelivery = "delivery"
	MarkLog      = "log"
)

// A Record is a capture with everything that has happened to it.
type Record struct {
	Capture
	Attempts []Attempt
	Marks    []Mark
}
