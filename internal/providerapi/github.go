package providerapi

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

func gitHubAPI(baseURL, token string) (*api, error) {
	if token == "" {
		return nil, fmt.Errorf("GitHub needs a token that may read webhooks: %w", ErrCredentials)
	}
	a, err := newAPI("GitHub", cmp.Or(baseURL, "https://api.github.com"), "Bearer "+token, token)
	if err == nil {
		a.headers.Set("Accept", "application/vnd.github+json")
	}
	return a, err
}

// A gitHubHook is a webhook of a repository or an organisation.
type gitHubHook struct {
	owner string // its path in the API
	id    string // empty for the only one
}

var (
	hookPattern = regexp.MustCompile(`^([\w-]+)(/[\w.-]*[\w-][\w.-]*)?(?::(\d+))?$`)
	nextLink    = regexp.MustCompile(`<([^<>]*)>\s*;\s*rel="next"`)
)

func parseHook(text string) (gitHubHook, error) {
	m := hookPattern.FindStringSubmatch(strings.TrimSpace(text))
	switch {
	case m == nil:
		return gitHubHook{}, fmt.Errorf("name GitHub's webhook as OWNER/REPO or ORG, with :ID after it if there are several; got %q", text)
	case m[2] == "":
		return gitHubHook{"orgs/" + m[1], m[3]}, nil
	}
	return gitHubHook{"repos/" + m[1] + m[2], m[3]}, nil
}

func (l *Lister) onlyHook(ctx context.Context) (string, error) {
	var hooks []struct {
		ID     int64 `json:"id"`
		Config struct {
			URL string `json:"url"`
		} `json:"config"`
	}
	if _, err := l.read(ctx, l.api.at(url.Values{"per_page": {pageSize}}, l.hook.owner, "hooks"), &hooks); err != nil {
		return "", fmt.Errorf("list the webhooks of %s, which takes a token that may read them: %w", l.hook.owner, err)
	}
	if len(hooks) == 1 {
		return strconv.FormatInt(hooks[0].ID, 10), nil
	}
	var choices strings.Builder
	for _, hook := range hooks {
		fmt.Fprintf(&choices, "; add :%d", hook.ID)
		if u, err := url.Parse(hook.Config.URL); err == nil {
			choices.WriteString(" for the one to " + shown(u.Host)) // the rest of a URL may be a secret
		}
	}
	return "", fmt.Errorf("%s has %s%s", l.hook.owner, capture.Count(len(hooks), "webhook"), &choices)
}

type gitHubDelivery struct {
	ID         int64     `json:"id"`
	GUID       string    `json:"guid"`
	At         time.Time `json:"delivered_at"`
	Status     string    `json:"status"`
	StatusCode int       `json:"status_code"`
	Event      string    `json:"event"`
	Action     string    `json:"action"`
}

// listGitHub reads from the newest delivery back, as the API has no filter by time.
func (l *Lister) listGitHub(ctx context.Context, since, until time.Time, yield func(Item) error) (err error) {
	id := l.hook.id
	if id == "" {
		if id, err = l.onlyHook(ctx); err != nil {
			return err
		}
	}
	path := l.hook.owner + "/hooks/" + id + "/deliveries"
	return walk(l.api.at(url.Values{"per_page": {pageSize}}, path), func(u *url.URL) (*url.URL, error) {
		var page []gitHubDelivery
		header, err := l.read(ctx, u, &page)
		if err != nil {
			return nil, err
		}
		for _, d := range page {
			if d.At.Before(since) || !d.At.Before(until) {
				continue
			}
			item := d.item()
			item.detail = l.api.at(nil, path, strconv.FormatInt(d.ID, 10))
			if err := yield(item); err != nil {
				return nil, err
			}
		}
		next := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
		if next == nil || len(page) > 0 && page[len(page)-1].At.Before(since) {
			return nil, nil
		}
		return u.Parse(next[1])
	})
}

func (d gitHubDelivery) item() Item {
	body, _ := json.Marshal(struct {
		Action string `json:"action,omitempty"`
	}{d.Action})
	note := "GitHub's last try: " + shown(d.Status)
	if d.StatusCode != 0 {
		note = fmt.Sprintf("GitHub's last try got %d", d.StatusCode)
	}
	return Item{At: d.At, Note: note, Partial: true, key: d.GUID, Request: post(body,
		capture.Header{Name: "X-Github-Delivery", Value: d.GUID},
		capture.Header{Name: "X-Github-Event", Value: d.Event})}
}

// Complete returns an item with its whole request, which takes a call if it was partial.
func (l *Lister) Complete(ctx context.Context, item Item) (Item, error) {
	if !item.Partial {
		return item, nil
	}
	var delivery struct {
		Request struct {
			Headers map[string]string `json:"headers"`
			Payload jsontext.Value    `json:"payload"`
		} `json:"request"`
	}
	if _, err := l.read(ctx, item.detail, &delivery); err != nil {
		return item, err
	}
	body := delivery.Request.Payload
	if body.Kind() != '{' || body.Compact() != nil {
		return item, fmt.Errorf("GitHub has no payload for delivery %s", shown(item.key))
	}
	headers := item.Request.Headers
	for _, name := range slices.Sorted(maps.Keys(delivery.Request.Headers)) {
		// The signatures were of the original bytes.
		if key := http.CanonicalHeaderKey(name); !strings.HasPrefix(key, "X-Hub-Signature") && key != "Content-Length" {
			headers = headers.With(key, delivery.Request.Headers[name])
		}
	}
	if payload.IsForm(headers) {
		body = []byte(url.Values{"payload": {string(body)}}.Encode())
	}
	item.Request.Headers, item.Request.Body, item.Partial = headers, body, false
	return item, nil
}
