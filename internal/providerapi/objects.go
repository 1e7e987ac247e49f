package providerapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// An object is what a provider's API would return, as a webhook showed it.
type object struct {
	path     string // where the API serves it
	provider string
	kind     string
	status   string
	seen     int64 // the time of Stripe's event
	body     []byte
}

// objectsIn returns the objects that a webhook carries.
func objectsIn(provider string, req *capture.Request) []object {
	if req == nil {
		return nil
	}
	switch provider {
	case YooKassa:
		n, o, err := readNotification(req.Body)
		if kind, _, _ := strings.Cut(n.Event, "."); err == nil && o.ID != "" {
			return []object{{path: "/v3/" + kind + "s/" + o.ID, provider: provider, kind: kind, status: o.Status, body: n.Object}}
		}
	case Stripe:
		var event stripeEvent
		if json.Unmarshal(req.Body, &event) != nil || event.Data.Object.Kind() != '{' {
			return nil
		}
		inner := gjson.GetManyBytes(event.Data.Object, "object", "id", "status")
		kind := inner[0].Str
		return []object{
			{path: "/v1/events/" + event.ID, provider: provider, kind: "event", body: req.Body},
			{
				path:     "/v1/" + strings.ReplaceAll(kind, ".", "/") + "s/" + inner[1].Str,
				provider: provider, kind: kind, status: inner[2].Str, seen: event.Created, body: event.Data.Object,
			},
		}
	}
	return nil
}

// after reports whether o is a later state than other. Webhooks come in any
// order, and an API never goes back.
func (o object) after(other object) bool {
	if o.seen != other.seen {
		return o.seen > other.seen
	}
	return slices.Contains(other.later(), o.status)
}

// later lists statuses that the object may yet reach, the likeliest first.
func (o object) later() []string {
	if o.provider == YooKassa {
		return laterStatuses(o.kind, o.status)
	}
	switch o.kind {
	case "payment_intent", "setup_intent":
		if o.status != "succeeded" && o.status != "canceled" {
			return []string{"succeeded", "canceled"}
		}
	case "subscription":
		if o.status != "canceled" && o.status != "incomplete_expired" {
			return []string{"canceled"}
		}
	}
	switch o.kind + "." + o.status {
	case "charge.pending", "refund.pending":
		return []string{"succeeded", "failed"}
	case "checkout.session.open":
		return []string{"complete", "expired"}
	case "invoice.draft":
		return []string{"open", "paid", "void"}
	case "invoice.open":
		return []string{"paid", "void", "uncollectible"}
	case "payout.pending", "payout.in_transit":
		return []string{"paid", "failed"}
	case "dispute.needs_response", "dispute.under_review":
		return []string{"lost", "won"}
	}
	return nil
}

// movedOn returns the object a step later in its life. A successful payment or
// charge keeps its status, which is final, and has been refunded.
func (o object) movedOn() []byte {
	body := o.body
	set := func(member string, value any) {
		if raw, err := json.Marshal(value); err == nil {
			body, _ = sjson.SetRawBytes(body, member, raw) // the body is an object, and the path plain
		}
	}
	amount := jsontext.Value(gjson.GetBytes(body, "amount").Raw)
	switch later := o.later(); {
	case later != nil:
		set("status", later[0])
		if o.kind == "payment" {
			set("paid", true)
		}
	case o.kind == "payment" && o.status == "succeeded":
		set("refunded_amount", amount)
		set("refundable", false)
	case o.kind == "charge" && o.status == "succeeded":
		set("amount_refunded", amount)
		set("refunded", true)
	}
	return body
}
