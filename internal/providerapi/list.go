package providerapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	pageSize = "100" // the most that each of the three allows
	day      = 24 * time.Hour

	// callGap keeps under Stripe's 25 calls a second and GitHub's 900 a minute.
	// YooKassa publishes no figure.
	callGap     = 100 * time.Millisecond
	maxTries    = 5
	longestWait = 5 * time.Minute
)

// Listable names the providers whose past events can be listed.
func Listable() []string { return []string{Stripe, YooKassa, GitHub} }

// An Access says whose events to list.
type Access struct {
	Provider    string
	BaseURL     string // empty for the provider's own
	Credentials string // Stripe's API key, YooKassa's SHOP_ID:SECRET_KEY or a GitHub token
	Hook        string // GitHub's: OWNER/REPO or ORG, then :ID if it has several webhooks
}

// An Item is one event that a provider has on record.
type Item struct {
	At   time.Time
	Note string // what the provider knows of its delivery

	// Request is the webhook put together again, unsigned and without a
	// target. If Partial, it holds only the event's id and type.
	Request capture.Request
	Partial bool

	key    string
	detail *url.URL
}

// A Lister reads past events, one call at a time and within the API's rate limits.
type Lister struct {
	// Kept is how far back the provider's records go.
	Kept time.Duration
	// Caveat says what the list cannot tell, if anything.
	Caveat string
	// OnWait, if set, is told of each pause that the API imposes.
	OnWait func(time.Duration)

	api     *api
	list    func(ctx context.Context, since, until time.Time, yield func(Item) error) error
	hook    gitHubHook
	backOff time.Duration // the first pause when rate-limited without being told how long
	next    time.Time     // of the next call, at the earliest
	sleep   func(context.Context, time.Duration) error
}

// NewLister checks an Access. It makes no call.
func NewLister(access Access) (*Lister, error) {
	l := &Lister{backOff: time.Second, sleep: sleep}
	credentials := strings.TrimSpace(access.Credentials)
	var err error
	switch access.Provider {
	case Stripe:
		l.list, l.Kept = l.listStripe, 30*day
		l.Caveat = "Stripe lists every event of the account, also of types that the endpoint is not subscribed to."
		l.api, err = stripeAPI(access.BaseURL, credentials)
	case YooKassa:
		l.list, l.Kept = l.listYooKassa, 3*365*day
		l.Caveat = "YooKassa keeps objects, not events, so only the event of each object's present status is listed."
		l.api, err = yooKassaAPI(access.BaseURL, credentials)
	case GitHub:
		l.list, l.Kept, l.backOff = l.listGitHub, 3*day, time.Minute
		if l.hook, err = parseHook(access.Hook); err == nil {
			l.api, err = gitHubAPI(access.BaseURL, credentials)
		}
	default:
		err = fmt.Errorf("past events can be listed for %s, not for %q", strings.Join(Listable(), ", "), access.Provider)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// List passes each event from since up to until to yield, once, and stops at
// yield's first error. After an error the list is incomplete.
func (l *Lister) List(ctx context.Context, since, until time.Time, yield func(Item) error) error {
	seen := map[string]bool{}
	return l.list(ctx, since, until, func(item Item) error {
		if seen[item.key] {
			return nil
		}
		seen[item.key] = true
		return yield(item)
	})
}

// walk reads pages for as long as each names another.
func walk(u *url.URL, page func(*url.URL) (next *url.URL, err error)) (err error) {
	for visited := map[string]bool{}; u != nil && err == nil; u, err = page(u) {
		if visited[u.String()] {
			return fmt.Errorf("the pages of %s go round in a circle", u.Path)
		}
		visited[u.String()] = true
	}
	return err
}

func (l *Lister) notAList() error {
	return fmt.Errorf("the answer of %s is not a list of %s's", l.api.base, l.api.title)
}

// read gets one JSON document, waiting out rate limits, server errors and lost connections.
func (l *Lister) read(ctx context.Context, u *url.URL, v any) (http.Header, error) {
	for try := 1; ; try++ {
		if err := l.pause(ctx); err != nil {
			return nil, err
		}
		got, err := l.api.get(ctx, u)
		if brokeOff(err) && try < maxTries {
			l.next = time.Now().Add(time.Second << (try - 1))
			continue
		} else if err != nil {
			return nil, err
		}
		wait, told := askedWait(got.header)
		limited := got.status == http.StatusTooManyRequests ||
			got.status == http.StatusForbidden && (told || strings.Contains(string(got.body), "rate limit"))
		if !told && limited {
			wait = l.backOff << (try - 1)
		} else if !told && got.status >= 500 {
			wait = time.Second << (try - 1)
		}
		l.next = time.Now().Add(max(wait, callGap))
		switch {
		case limited && try == maxTries:
			return nil, fmt.Errorf("%s's API still limits the rate after %d tries; try again later", l.api.title, try)
		case !limited && (got.status < 500 || try == maxTries):
			return got.header, l.api.decode(got, v)
		}
	}
}

// brokeOff reports a connection that was made and then lost. An address that takes none is more likely wrong.
func brokeOff(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || ok && op.Op != "dial"
}

// askedWait returns how long the API has asked to be left alone.
func askedWait(h http.Header) (wait time.Duration, told bool) {
	if seconds, err := strconv.ParseUint(h.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if reset, err := strconv.ParseInt(h.Get("X-Ratelimit-Reset"), 10, 64); err == nil && h.Get("X-Ratelimit-Remaining") == "0" {
		return time.Until(time.Unix(reset+1, 0)), true
	}
	return 0, false
}

func (l *Lister) pause(ctx context.Context) error {
	wait := max(time.Until(l.next), 0)
	if wait > longestWait {
		return fmt.Errorf("%s's API limits the rate until %s; try again then", l.api.title, l.next.Format("15:04 MST"))
	}
	if wait > callGap && l.OnWait != nil {
		l.OnWait(wait)
	}
	return l.sleep(ctx, wait)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
