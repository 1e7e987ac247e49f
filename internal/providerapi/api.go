// Package providerapi reads from the providers' own APIs, and stands in for
// them offline. It only ever sends GET requests.
package providerapi

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// The providers that this package knows, by their names in the catalogue.
const (
	YooKassa = "yookassa"
	Stripe   = "stripe"
	GitHub   = "github"
)

const (
	callTimeout = 30 * time.Second
	maxAnswer   = 2 * capture.MaxBody
)

// ErrCredentials means that the API's credentials are malformed or were refused.
var ErrCredentials = errors.New("check the API credentials")

// An api is one provider's API, called with one set of credentials.
type api struct {
	title   string
	base    *url.URL
	headers http.Header
	secret  string // kept out of messages
}

// newAPI refuses an address to which credentials would travel in the clear.
func newAPI(title, baseURL, authorization, secret string) (*api, error) {
	base, err := url.Parse(strings.TrimRight(baseURL, "/"))
	if err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" {
		return nil, fmt.Errorf("the address of %s's API must be a URL such as https://api.example.com/v1", title)
	}
	if base.Scheme != "https" && (base.Scheme != "http" || !loopback(base.Hostname())) {
		return nil, fmt.Errorf("credentials are sent only over HTTPS or to loopback, not to %s", base)
	}
	return &api{title: title, base: base, secret: secret, headers: http.Header{
		"Authorization": {authorization},
		"Accept":        {"application/json"},
		"User-Agent":    {"Hookdrill"},
	}}, nil
}

func loopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || host == "localhost"
}

// at returns the URL of a path under the API's base.
func (a *api) at(query url.Values, path ...string) *url.URL {
	u := a.base.JoinPath(path...)
	u.RawQuery = query.Encode()
	return u
}

func (a *api) owns(u *url.URL) bool { return u.Scheme == a.base.Scheme && u.Host == a.base.Host }

type answer struct {
	status int
	header http.Header
	body   []byte
}

// get makes one call. Any status is an answer.
func (a *api) get(ctx context.Context, u *url.URL) (answer, error) {
	if !a.owns(u) {
		return answer{}, fmt.Errorf("%s's API points to another host, %q, which must not get the credentials", a.title, u.Host)
	}
	client := &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !a.owns(next.URL) || len(via) > 3 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	got, err := fetch(ctx, client, u.String(), a.headers, maxAnswer)
	if err != nil {
		return answer{}, fmt.Errorf("%s's API did not answer: %w", a.title, err)
	}
	return got, nil
}

func fetch(ctx context.Context, client *http.Client, address string, headers http.Header, limit int64) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return answer{}, err
	}
	request.Header = headers.Clone()
	reply, err := client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, limit+1))
	if err == nil && int64(len(body)) > limit {
		err = fmt.Errorf("the answer is larger than %s", capture.ByteSize(limit))
	}
	return answer{reply.StatusCode, reply.Header, body}, err
}

// decode reads a 200 into v, and turns any other status into an error.
func (a *api) decode(got answer, v any) error {
	if got.status == http.StatusOK {
		if err := json.Unmarshal(got.body, v); err != nil {
			return fmt.Errorf("%s's API gave an answer that cannot be read: %w", a.title, err)
		}
		return nil
	}
	if got.status == http.StatusUnauthorized || got.status == http.StatusForbidden {
		return fmt.Errorf("%s's API answered %d: %w", a.title, got.status, ErrCredentials)
	}
	var failure struct {
		Description string `json:"description"`
		Message     string `json:"message"`
		Error       struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	_ = json.Unmarshal(got.body, &failure) // a gateway's page has no words to quote
	words := cmp.Or(failure.Description, failure.Message, failure.Error.Message, http.StatusText(got.status))
	return fmt.Errorf("%s's API answered %d: %s", a.title, got.status, shown(strings.ReplaceAll(words, a.secret, "[secret]")))
}

// shown makes remote text fit for a message.
func shown(text string) string { return capture.Printable(capture.Shorten(text, 200)) }

// post returns a webhook request with a JSON body and no target.
func post(body []byte, headers ...capture.Header) capture.Request {
	return capture.Request{
		Method:  http.MethodPost,
		Proto:   "HTTP/1.1",
		Headers: append(capture.Headers{{Name: "Content-Type", Value: "application/json"}}, headers...),
		Body:    body,
	}
}
