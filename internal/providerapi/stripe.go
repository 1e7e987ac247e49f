package providerapi

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func stripeAPI(baseURL, key string) (*api, error) {
	if !strings.HasPrefix(key, "sk_") && !strings.HasPrefix(key, "rk_") {
		return nil, fmt.Errorf("a Stripe API key starts with sk_ or rk_, and is not the webhook's signing secret: %w", ErrCredentials)
	}
	a, err := newAPI("Stripe", cmp.Or(baseURL, "https://api.stripe.com"), "Bearer "+key, key)
	if err == nil && a.base.Path == "" {
		a.base.Path = "/v1"
	}
	return a, err
}

type stripeEvent struct {
	ID      string `json:"id"`
	Created int64  `json:"created"`
	Pending int    `json:"pending_webhooks"`
	Data    struct {
		Object jsontext.Value `json:"object"`
	} `json:"data"`
}

func (l *Lister) listStripe(ctx context.Context, since, until time.Time, yield func(Item) error) error {
	query := url.Values{
		"limit":        {pageSize},
		"created[gte]": {strconv.FormatInt(since.Unix(), 10)},
		"created[lt]":  {strconv.FormatInt(until.Add(time.Second-1).Unix(), 10)}, // rounded up
	}
	return walk(l.api.at(query, "events"), func(u *url.URL) (*url.URL, error) {
		var page struct {
			Data    []jsontext.Value `json:"data"`
			HasMore bool             `json:"has_more"`
		}
		if _, err := l.read(ctx, u, &page); err != nil {
			return nil, err
		} else if page.Data == nil {
			return nil, l.notAList()
		}
		for _, raw := range page.Data {
			var event stripeEvent
			if err := json.Unmarshal(raw, &event); err != nil {
				return nil, fmt.Errorf("read an event of Stripe's: %w", err)
			}
			item := Item{At: time.Unix(event.Created, 0), Request: post(raw), key: event.ID}
			if event.Pending > 0 {
				item.Note = "Stripe has not delivered it to " + capture.Count(event.Pending, "endpoint")
			}
			if err := yield(item); err != nil {
				return nil, err
			}
			query.Set("starting_after", event.ID)
		}
		if !page.HasMore {
			return nil, nil
		}
		return l.api.at(query, "events"), nil
	})
}
