package shop

import (
	"errors"
	"fmt"
	"net/http"
)

// An event is a verified notification, kept as it arrived.
type event struct {
	provider string
	id       string // the same on every delivery
	kind     string
	object   []byte // JSON of what the event is about
}

// A verifier turns a request into an event, if it truly comes from its provider.
type verifier func(r *http.Request, body []byte) (event, error)

// errRefused marks a request that will never be accepted, unlike one that could
// not be checked just now.
var errRefused = errors.New("refused")

func refuse(why string) error { return fmt.Errorf("%w: %s", errRefused, why) }

// A payment is what the worker needs to know of an event.
type payment struct {
	id     string
	amount string
	status string // "" for an event that the shop has no use for
}

// The statuses of an order.
const (
	opened     = "opened"
	authorised = "authorised"
	canceled   = "canceled"
	paid       = "paid"
)

// progress ranks statuses. Events arrive in any order, so an order only ever
// moves to a higher rank.
func progress(status string) int {
	return map[string]int{opened: 1, authorised: 2, canceled: 3, paid: 4}[status]
}

func (e event) payment() (payment, error) {
	read := stripePayment
	if e.provider == "yookassa" {
		read = yookassaPayment
	}
	p, err := read(e)
	if err == nil && p.status != "" && (p.id == "" || p.amount == "") {
		err = errors.New("the payment has no id or no amount")
	}
	return p, err
}
