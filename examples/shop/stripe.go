package shop

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const stripeTolerance = 5 * time.Minute

type stripe struct {
	secret string
	bugs   bugSet
}

func (s stripe) verify(r *http.Request, body []byte) (event, error) {
	if err := s.checkSignature(r.Header.Get("Stripe-Signature"), body); err != nil && !s.bugs.has(NoVerify) {
		return event{}, err
	}
	var n struct {
		ID, Type string
		Data     struct{ Object json.RawMessage }
	}
	if json.Unmarshal(body, &n) != nil || n.ID == "" {
		return event{}, refuse("not a Stripe event")
	}
	return event{provider: "stripe", id: n.ID, kind: n.Type, object: n.Data.Object}, nil
}

// checkSignature is written out to keep the example free of dependencies. Your
// own app should call Stripe's library.
func (s stripe) checkSignature(header string, body []byte) error {
	if s.secret == "" {
		return errors.New("STRIPE_WEBHOOK_SECRET is not set")
	}
	var timestamp string
	var signatures []string
	for part := range strings.SplitSeq(header, ",") {
		switch name, value, _ := strings.Cut(part, "="); name {
		case "t":
			timestamp = value
		case "v1":
			signatures = append(signatures, value)
		}
	}
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write([]byte(timestamp + "."))
	mac.Write(body)
	want := hex.AppendEncode(nil, mac.Sum(nil))
	if !slices.ContainsFunc(signatures, func(got string) bool { return hmac.Equal([]byte(got), want) }) {
		return refuse("no signature matches")
	}
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if (err != nil || time.Since(time.Unix(seconds, 0)) > stripeTolerance) && !s.bugs.has(NoTimestamp) {
		return refuse("the signature is too old")
	}
	return nil
}

func stripePayment(e event) (payment, error) {
	status := map[string]string{
		"payment_intent.created":                   opened,
		"payment_intent.processing":                authorised,
		"payment_intent.amount_capturable_updated": authorised,
		"payment_intent.canceled":                  canceled,
		"payment_intent.succeeded":                 paid,
	}[e.kind]
	if status == "" {
		return payment{}, nil
	}
	var intent struct {
		ID     string
		Amount json.Number
	}
	err := json.Unmarshal(e.object, &intent)
	return payment{id: intent.ID, amount: intent.Amount.String(), status: status}, err
}
