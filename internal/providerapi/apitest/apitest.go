// Package apitest serves the listing calls of Stripe's, YooKassa's and GitHub's
// APIs on loopback, for tests.
package apitest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The credentials that the server accepts, and the repository that it has.
const (
	StripeKey   = "rk_test_apitest"
	YooKassaKey = "100500:test_apitest"
	GitHubToken = "github_pat_apitest"
	Repository  = "acme/shop"
)

type object = map[string]any

// An entry is one member of a list.
type entry struct {
	id     string
	times  map[string]time.Time
	fields object
}

// A Server holds what has been added, and lists it with the latest addition first.
type Server struct {
	URL string

	mu     sync.Mutex
	lists  map[string][]entry
	before []http.HandlerFunc
	calls  []string
}

// Start runs a server until the test ends. A call that is not a GET fails the test.
func Start(t testing.TB) *Server {
	s := &Server{lists: map[string][]entry{}}
	const hooks = "/repos/" + Repository + "/hooks"
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/events", s.stripe)
	mux.HandleFunc("/v3/{list}", s.yooKassa)
	mux.HandleFunc(hooks, func(w http.ResponseWriter, _ *http.Request) { send(w, []object{{"id": 7}}) })
	mux.HandleFunc(hooks+"/7/deliveries", s.deliveries)
	mux.HandleFunc(hooks+"/7/deliveries/{id}", s.delivery)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls = append(s.calls, r.URL.Path)
		switch {
		case r.Method != http.MethodGet:
			t.Errorf("%s %s: the API must only be read", r.Method, r.URL)
		case !authorised(r):
			http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
		case len(s.before) > 0:
			s.before[0](w, r)
			s.before = s.before[1:]
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func authorised(r *http.Request) bool {
	if strings.HasPrefix(r.URL.Path, "/v3/") {
		shop, key, _ := r.BasicAuth()
		return shop+":"+key == YooKassaKey
	}
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		return r.Header.Get("Authorization") == "Bearer "+StripeKey
	}
	return r.Header.Get("Authorization") == "Bearer "+GitHubToken
}

// Next has the next calls answered by these handlers, one each.
func (s *Server) Next(handlers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = append(s.before, handlers...)
}

// Calls returns the paths called so far.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Server) add(list string, e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists[list] = slices.Insert(s.lists[list], 0, e)
}

// AddStripe adds an event about a payment intent, and returns its JSON.
func (s *Server) AddStripe(id, eventType, objectID string, at time.Time) []byte {
	fields := object{
		"id": id, "object": "event", "type": eventType, "created": at.Unix(), "pending_webhooks": 1,
		"data": object{"object": object{"id": objectID, "object": "payment_intent", "status": "succeeded"}},
	}
	s.add("events", entry{id, map[string]time.Time{"created": at}, fields})
	body, _ := json.Marshal(fields)
	return body
}

// AddYooKassa adds a "payment" or a "refund". The time of capture may be zero.
func (s *Server) AddYooKassa(kind, id, status string, created, captured time.Time) {
	e := entry{id, map[string]time.Time{"created_at": created, "captured_at": captured}, object{
		"id": id, "status": status, "amount": object{"value": "2.00", "currency": "RUB"}, "created_at": created,
	}}
	if !captured.IsZero() {
		e.fields["captured_at"] = captured
	}
	s.add(kind+"s", e)
}

// AddGitHub adds a delivery of an opened issue, which got this status.
func (s *Server) AddGitHub(guid string, status int, at time.Time) {
	id := at.UnixNano()
	s.add("deliveries", entry{id: strconv.FormatInt(id, 10), fields: object{
		"id": id, "guid": guid, "delivered_at": at, "status": http.StatusText(status), "status_code": status, "event": "issues", "action": "opened",
	}})
}

// page returns the entries after a cursor, and the next cursor if more follow.
func (s *Server) page(list, after, limit string, keep func(entry) bool) (items []object, next string) {
	entries := s.lists[list]
	entries = entries[slices.IndexFunc(entries, func(e entry) bool { return e.id == after })+1:]
	size, err := strconv.Atoi(limit)
	if err != nil || size > 100 {
		size = 10
	}
	items = []object{}
	for _, e := range entries {
		if !keep(e) {
			continue
		}
		if len(items) == size {
			return items, after
		}
		items, after = append(items, e.fields), e.id
	}
	return items, ""
}

func (s *Server) stripe(w http.ResponseWriter, r *http.Request) {
	from, _ := strconv.ParseInt(r.FormValue("created[gte]"), 10, 64)
	to, _ := strconv.ParseInt(r.FormValue("created[lt]"), 10, 64)
	items, next := s.page("events", r.FormValue("starting_after"), r.FormValue("limit"), func(e entry) bool {
		return e.times["created"].Unix() >= from && e.times["created"].Unix() < to
	})
	send(w, object{"object": "list", "data": items, "has_more": next != ""})
}

func (s *Server) yooKassa(w http.ResponseWriter, r *http.Request) {
	items, next := s.page(r.PathValue("list"), r.FormValue("cursor"), r.FormValue("limit"), func(e entry) bool {
		for name, at := range e.times {
			if from, err := time.Parse(time.RFC3339, r.FormValue(name+".gte")); err == nil && at.Before(from) {
				return false
			}
			if to, err := time.Parse(time.RFC3339, r.FormValue(name+".lt")); err == nil && !at.Before(to) {
				return false
			}
		}
		return true
	})
	list := object{"type": "list", "items": items}
	if next != "" {
		list["next_cursor"] = next
	}
	send(w, list)
}

func (s *Server) deliveries(w http.ResponseWriter, r *http.Request) {
	items, next := s.page("deliveries", r.FormValue("cursor"), r.FormValue("per_page"), func(entry) bool { return true })
	if next != "" {
		w.Header().Set("Link", fmt.Sprintf(`<%[1]s>; rel="prev", <%[1]s?per_page=%s&cursor=%s>; rel="next"`, s.URL+r.URL.Path, r.FormValue("per_page"), next))
	}
	send(w, items)
}

func (s *Server) delivery(w http.ResponseWriter, r *http.Request) {
	for _, e := range s.lists["deliveries"] {
		if e.id == r.PathValue("id") {
			send(w, object{"request": object{
				"headers": object{
					"X-GitHub-Delivery": e.fields["guid"], "X-GitHub-Event": "issues", "content-type": "application/json",
					"User-Agent": "GitHub-Hookshot/0000000", "X-Hub-Signature-256": "sha256=00",
				},
				"payload": object{"action": "opened", "issue": object{"id": 11, "number": 1}},
			}})
			return
		}
	}
	http.NotFound(w, r)
}

func send(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v)
}
