package providerapi

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

func yooKassaAPI(baseURL, credentials string) (*api, error) {
	credentials = strings.TrimSpace(credentials)
	shop, key, _ := strings.Cut(credentials, ":")
	if shop == "" || key == "" {
		return nil, fmt.Errorf("YooKassa's credentials are written SHOP_ID:SECRET_KEY: %w", ErrCredentials)
	}
	a, err := newAPI("YooKassa", cmp.Or(baseURL, "https://api.yookassa.ru/v3"), "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)), key)
	if err == nil && a.base.Path == "" {
		a.base.Path = "/v3"
	}
	return a, err
}

// A notification is the body of a YooKassa webhook.
type notification struct {
	Type   string         `json:"type"`
	Event  string         `json:"event"`
	Object jsontext.Value `json:"object"`
}

// A yooObject holds the members that payments, refunds and the rest share.
type yooObject struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Amount *struct {
		Value    jsontext.Value `json:"value"`
		Currency string         `json:"currency"`
	} `json:"amount"`
	Metadata  map[string]any `json:"metadata"`
	PaymentID string         `json:"payment_id"`
	Test      *bool          `json:"test"`
}

// readNotification refuses a body that parsers could read in two ways: one
// that repeats a name, in any case.
func readNotification(body []byte) (n notification, object yooObject, err error) {
	if err = json.Unmarshal(body, &n, json.MatchCaseInsensitiveNames(true)); err == nil {
		err = json.Unmarshal(n.Object, &object, json.MatchCaseInsensitiveNames(true))
	}
	return n, object, err
}

// laterStatuses lists what a YooKassa object may yet become, the likeliest first.
func laterStatuses(kind, status string) []string {
	switch kind + "." + status {
	case "payment.pending":
		return []string{"succeeded", "waiting_for_capture", "canceled"}
	case "payment.waiting_for_capture", "refund.pending", "payout.pending":
		return []string{"succeeded", "canceled"}
	case "deal.opened":
		return []string{"closed"}
	case "payment_method.pending":
		return []string{"active", "inactive"}
	}
	return nil
}

// notifies reports whether YooKassa sends this event.
func notifies(event string) bool {
	return slices.Contains([]string{
		"payment.waiting_for_capture", "payment.succeeded", "payment.canceled", "refund.succeeded",
		"payout.succeeded", "payout.canceled", "deal.closed", "payment_method.active",
	}, event)
}

// listYooKassa yields the event that each object's present status implies. A
// payment belongs to the period if it was created or captured in it.
func (l *Lister) listYooKassa(ctx context.Context, since, until time.Time, yield func(Item) error) error {
	const layout = "2006-01-02T15:04:05.000Z"
	for _, list := range [][2]string{{"payment", "created_at"}, {"payment", "captured_at"}, {"refund", "created_at"}} {
		kind, by := list[0], list[1]
		query := url.Values{"limit": {pageSize}, by + ".gte": {since.UTC().Format(layout)}, by + ".lt": {until.UTC().Format(layout)}}
		err := walk(l.api.at(query, kind+"s"), func(u *url.URL) (*url.URL, error) {
			var page struct {
				Items      []jsontext.Value `json:"items"`
				NextCursor string           `json:"next_cursor"`
			}
			if _, err := l.read(ctx, u, &page); err != nil {
				return nil, err
			} else if page.Items == nil {
				return nil, l.notAList()
			}
			for _, raw := range page.Items {
				if err := yieldYooKassa(kind, raw, yield); err != nil {
					return nil, err
				}
			}
			if page.NextCursor == "" {
				return nil, nil
			}
			query.Set("cursor", page.NextCursor)
			return l.api.at(query, kind+"s"), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func yieldYooKassa(kind string, raw jsontext.Value, yield func(Item) error) error {
	var object struct {
		ID       string    `json:"id"`
		Status   string    `json:"status"`
		Created  time.Time `json:"created_at"`
		Captured time.Time `json:"captured_at"`
	}
	if err := json.Unmarshal(raw, &object); err != nil {
		return fmt.Errorf("read a %s of YooKassa's: %w", kind, err)
	}
	event := kind + "." + object.Status
	if !notifies(event) {
		return nil
	}
	body, err := json.Marshal(notification{"notification", event, raw})
	if err != nil {
		return err
	}
	return yield(Item{At: cmp.Or(object.Captured, object.Created), Request: post(body), key: event + object.ID})
}
