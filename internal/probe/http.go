package probe

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
)

var urlPlaceholder = regexp.MustCompile(`(` + eventID + `|` + objectID + `)\b`)

// A page answers with its body, or with one value in it.
type page struct {
	url, path     string
	authorization string
	transport     *http.Transport
}

func openHTTP(spec Spec, env []string) (*page, error) {
	p := &page{url: spec.HTTP, path: strings.TrimPrefix(spec.Path, "$."), transport: &http.Transport{DisableKeepAlives: true}}
	// A placeholder before the path fails here, so an event can never choose the host.
	if u, err := url.Parse(p.url); err != nil || u.Hostname() == "" || urlPlaceholder.MatchString(u.Host) {
		return nil, errors.New("http is not a valid URL; placeholders may be in its path and query")
	}
	var err error
	if spec.AuthorizationEnv != "" {
		p.authorization, err = lookup(spec.AuthorizationEnv, env)
	}
	return p, err
}

func (p *page) request(ctx context.Context, ids IDs) (*http.Request, error) {
	var missing error
	address := urlPlaceholder.ReplaceAllStringFunc(p.url, func(placeholder string) string {
		id, err := ids.value(placeholder)
		if id == "." || id == ".." {
			err = fmt.Errorf("the id %q cannot be put in a URL", id)
		}
		missing = errors.Join(missing, err)
		return strings.ReplaceAll(url.QueryEscape(id), "+", "%20") // right in both a path and a query
	})
	if missing != nil {
		return nil, missing
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil { // which quotes the URL
		return nil, errors.New("http is not a valid URL")
	}
	req.Header.Set("Accept", "application/json")
	if p.authorization != "" {
		req.Header.Set("Authorization", p.authorization)
	} else if user := req.URL.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return req, nil
}

func (p *page) ask(ctx context.Context, ids IDs) (answer, error) {
	req, err := p.request(ctx, ids)
	if err != nil {
		return answer{}, err
	}
	reply, err := p.transport.RoundTrip(req)
	if err != nil {
		return answer{}, err
	}
	defer reply.Body.Close()
	// A 404 is not taken for zero: a mistyped URL gives the same.
	if reply.StatusCode/100 != 2 {
		return answer{}, fmt.Errorf("%s answered %d; it must answer 200, with 0 or [] for an id that it does not know",
			capture.Printable(req.URL.EscapedPath()), reply.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxAnswer+1))
	if err != nil {
		return answer{}, err
	}
	if len(body) > maxAnswer {
		return answer{}, errTooLong
	}
	return p.pick(bytes.TrimPrefix(body, []byte("\ufeff")))
}

func (p *page) pick(body []byte) (answer, error) {
	if !json.Valid(body) { // which also bounds nesting
		if p.path != "" {
			return answer{}, fmt.Errorf("the reply is not JSON: %q", capture.Shorten(string(body), 60))
		}
		return answer{text: string(body)}, nil
	}
	value := gjson.ParseBytes(body)
	if p.path != "" {
		if value = value.Get(p.path); !value.Exists() {
			return answer{}, fmt.Errorf("the reply has nothing at the path %q", p.path)
		}
	}
	a := answer{text: value.String(), absent: value.Type == gjson.Null, isArray: value.IsArray()}
	if a.isArray {
		a.items = int(value.Get("#").Int())
	}
	return a, nil
}

func (*page) close() {}
