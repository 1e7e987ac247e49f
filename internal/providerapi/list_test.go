package providerapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/providerapi/apitest"
)

// minute returns a time in or near the period that the tests list: minutes 0 to 249.
func minute(n int) time.Time { return time.Date(2026, 5, 1, 12, n, 0, 0, time.UTC) }

// lister returns a Lister that does not really wait, and the waits that the API imposed on it.
func lister(t *testing.T, api *apitest.Server, provider string) (*Lister, *[]time.Duration) {
	t.Helper()
	key := map[string]string{Stripe: apitest.StripeKey, YooKassa: apitest.YooKassaKey, GitHub: apitest.GitHubToken}[provider]
	l, err := NewLister(Access{Provider: provider, BaseURL: api.URL, Credentials: key, Hook: apitest.Repository})
	if err != nil {
		t.Fatal(err)
	}
	var waits []time.Duration
	l.OnWait = func(d time.Duration) { waits = append(waits, d) }
	l.sleep = func(context.Context, time.Duration) error { return nil }
	return l, &waits
}

func listAll(t *testing.T, l *Lister) (items []Item, err error) {
	err = l.List(t.Context(), minute(0), minute(250), func(item Item) error {
		items = append(items, item)
		return nil
	})
	return items, err
}

func TestEveryPageOfThePeriodIsListed(t *testing.T) {
	for provider, calls := range map[string]int{Stripe: 3, YooKassa: 3 + 3 + 1, GitHub: 1 + 3} {
		api := apitest.Start(t)
		for n := -200; n < 260; n++ {
			api.AddStripe(fmt.Sprint("evt_", n), "payment_intent.succeeded", "pi_1", minute(n))
			api.AddYooKassa("payment", fmt.Sprint("p", n), "succeeded", minute(n), minute(n))
			api.AddGitHub(fmt.Sprint("guid", n), 200, minute(n))
		}
		l, _ := lister(t, api, provider)
		items, err := listAll(t, l)
		if err != nil || len(items) != 250 || !items[0].At.Equal(minute(249)) || !items[249].At.Equal(minute(0)) {
			t.Errorf("%s: %d items, %v", provider, len(items), err)
		}
		if got := api.Calls(); len(got) != calls {
			t.Errorf("%s: calls %v, want %d", provider, got, calls)
		}
	}
}

func TestYooKassaEventsFollowFromStatuses(t *testing.T) {
	api := apitest.Start(t)
	api.AddYooKassa("payment", "captured-late", "succeeded", minute(-900), minute(1))
	api.AddYooKassa("payment", "unpaid", "pending", minute(2), time.Time{})
	api.AddYooKassa("payment", "held", "waiting_for_capture", minute(3), time.Time{})
	api.AddYooKassa("refund", "refused", "canceled", minute(4), time.Time{})
	api.AddYooKassa("refund", "returned", "succeeded", minute(5), time.Time{})
	l, _ := lister(t, api, YooKassa)
	items, err := listAll(t, l)
	var got []string
	for _, item := range items {
		got = append(got, gjson.GetBytes(item.Request.Body, "[type,event,object.id]").Raw)
	}
	want := []string{
		`["notification","payment.waiting_for_capture","held"]`,
		`["notification","payment.succeeded","captured-late"]`,
		`["notification","refund.succeeded","returned"]`,
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestGitHubRedeliveriesAreOneEvent(t *testing.T) {
	api := apitest.Start(t)
	api.AddGitHub("a", 502, minute(1))
	api.AddGitHub("a", 504, minute(2))
	l, _ := lister(t, api, GitHub)
	items, err := listAll(t, l)
	if err != nil || len(items) != 1 || !items[0].Partial || !strings.Contains(items[0].Note, "504") {
		t.Fatalf("%+v, %v", items, err)
	}
	whole, err := l.Complete(t.Context(), items[0])
	headers := whole.Request.Headers
	if err != nil || whole.Partial || string(whole.Request.Body) != `{"action":"opened","issue":{"id":11,"number":1}}` ||
		!slices.Equal(headers.Values("X-GitHub-Delivery"), []string{"a"}) || headers.Has("X-Hub-Signature-256") {
		t.Errorf("%+v, %v", whole, err)
	}

	api.Next(answering(200, `{"request":{"headers":{"content-type":"application/x-www-form-urlencoded"},"payload":{"a": 1}}}`))
	if form, err := l.Complete(t.Context(), items[0]); err != nil || string(form.Request.Body) != "payload=%7B%22a%22%3A1%7D" {
		t.Errorf("a form: %s, %v", form.Request.Body, err)
	}
	api.Next(answering(200, `{"request":{"headers":null,"payload":null}}`))
	if _, err := l.Complete(t.Context(), items[0]); err == nil {
		t.Error("a delivery without a payload was rebuilt")
	}
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	reset := fmt.Sprint(time.Now().Add(4 * time.Minute).Unix())
	for name, c := range map[string]struct {
		provider string
		answer   http.HandlerFunc
		above    time.Duration
	}{
		"told how long":   {Stripe, answering(429, "", "Retry-After", "120"), time.Minute},
		"told until when": {GitHub, answering(403, "", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset), 2 * time.Minute},
		"last call used":  {GitHub, answering(200, `[{"id":7}]`, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset), 2 * time.Minute},
		"secondary limit": {GitHub, answering(403, `{"message":"You have exceeded a secondary rate limit"}`), 30 * time.Second},
		"not told":        {YooKassa, answering(429, ""), 0},
		"lost connection": {Stripe, answering(200, "{", "Content-Length", "100"), 0},
		"server error":    {Stripe, answering(503, ""), 0},
	} {
		api := apitest.Start(t)
		api.Next(c.answer)
		l, waits := lister(t, api, c.provider)
		if _, err := listAll(t, l); err != nil || c.above > 0 && (len(*waits) != 1 || (*waits)[0] < c.above) {
			t.Errorf("%s: waited %v, %v", name, *waits, err)
		}
	}
}

func TestAnIncompleteListIsAnError(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the token went to another origin") })
	hook := answering(200, `[{"id":7}]`)
	for words, c := range map[string]struct {
		provider string
		answers  []http.HandlerFunc
	}{
		"after 5 tries":         {Stripe, slices.Repeat([]http.HandlerFunc{answering(429, "")}, 5)},
		"answered 500":          {YooKassa, slices.Repeat([]http.HandlerFunc{answering(500, "")}, 5)},
		"limits the rate until": {Stripe, []http.HandlerFunc{answering(429, "", "Retry-After", "3600")}},
		"not a list":            {Stripe, []http.HandlerFunc{answering(200, "{}")}},
		"in a circle":           {Stripe, []http.HandlerFunc{answering(200, `{"data":[],"has_more":true}`)}},
		"check the API":         {GitHub, []http.HandlerFunc{answering(403, "")}},
		"another host":          {GitHub, []http.HandlerFunc{hook, answering(200, "[]", "Link", "<"+elsewhere+`>; rel="next"`)}},
		"2 webhooks; add :1 for the one to a.test; add :2": {GitHub, []http.HandlerFunc{
			answering(200, `[{"id":1,"config":{"url":"https://a.test/s3cret"}},{"id":2}]`),
		}},
	} {
		api := apitest.Start(t)
		api.Next(c.answers...)
		l, _ := lister(t, api, c.provider)
		if _, err := listAll(t, l); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("error %v, want %q", err, words)
		}
	}
}

func TestASigningSecretIsNotSentAsAKey(t *testing.T) {
	_, err := NewLister(Access{Provider: Stripe, Credentials: "whsec_s3cret"})
	if !errors.Is(err, ErrCredentials) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("error %v", err)
	}
}

func FuzzParseHook(f *testing.F) {
	for _, seed := range []string{"acme/shop:7", "acme", "acme/.github", "acme/..", "a/b/c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hook, err := parseHook(text)
		if parts := strings.Split(hook.owner, "/"); err == nil && (len(parts) > 3 || slices.Contains(parts, "..") || strings.ContainsAny(hook.owner+hook.id, "?#%")) {
			t.Errorf("%q gives %+v", text, hook)
		}
	})
}
