package providerapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	shop      = "100500:test_s3cret"
	paymentID = "22d6d597-000f-5000-9000-145f6df21d6f"
)

func payment(status, value string) string {
	return fmt.Sprintf(`{"id":%q,"status":%q,"amount":{"value":%q,"currency":"RUB"},"metadata":{"order":"7"},"test":true}`, paymentID, status, value)
}

func notify(event, object string) *capture.Request {
	return &capture.Request{Body: fmt.Appendf(nil, `{"type":"notification","event":%q,"object":%s}`, event, object)}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestRecheckVerdicts(t *testing.T) {
	paid, held := payment("succeeded", "2.00"), payment("waiting_for_capture", "2.00")
	for _, c := range []struct {
		name, event, claimed, actual string
		want                         capture.Verdict
		words                        string
	}{
		{"confirmed", "succeeded", paid, payment("succeeded", "2.0"), capture.Valid, "confirms"},
		{"captured since", "waiting_for_capture", held, paid, capture.Valid, "stale"},
		{"partly captured since", "waiting_for_capture", held, payment("succeeded", "1.50"), capture.Valid, "stale"},
		{"cancelled since", "waiting_for_capture", held, payment("canceled", "2.00"), capture.Valid, "stale"},
		{"not yet paid", "succeeded", paid, payment("pending", "2.00"), capture.Invalid, "cannot follow"},
		{"never paid", "succeeded", paid, payment("canceled", "2.00"), capture.Invalid, "cannot follow"},
		{"more than was paid", "succeeded", payment("succeeded", "2000.00"), paid, capture.Invalid, "amount"},
		{"other currency", "succeeded", strings.Replace(paid, "RUB", "USD", 1), paid, capture.Invalid, "currency"},
		{"an order that the payment never had", "succeeded", paid, strings.Replace(paid, `"metadata":{"order":"7"},`, "", 1), capture.Invalid, "metadata.order"},
		{"another order", "succeeded", strings.Replace(paid, `"7"`, `"8"`, 1), paid, capture.Invalid, "metadata.order"},
		{"test passed off as live", "succeeded", strings.Replace(paid, "true", "false", 1), paid, capture.Invalid, "test flag"},
		{"event and object disagree", "succeeded", held, held, capture.Invalid, "object's status"},
		{"two objects", "succeeded", paid + `,"object":` + paid, paid, capture.Invalid, "duplicate"},
		{"two objects by case", "succeeded", paid + `,"Object":` + paid, paid, capture.Invalid, "duplicate"},
		{"path in the id", "succeeded", strings.Replace(paid, paymentID, "../me", 1), paid, capture.Invalid, "not the id"},
		{"nested very deep", "succeeded", strings.Repeat("[", 3_000_000), paid, capture.Invalid, "not a YooKassa notification"},
		{"no such event", "pending", payment("pending", "2.00"), paid, capture.Unchecked, "not an event"},
	} {
		t.Run(c.name, func(t *testing.T) {
			base := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if user, key, _ := r.BasicAuth(); r.Method+" "+r.RequestURI != "GET /v3/payments/"+paymentID || user+":"+key != shop {
					t.Errorf("call %s %s as %s", r.Method, r.RequestURI, user)
				}
				_, _ = io.WriteString(w, c.actual)
			})
			got, err := Recheck(t.Context(), base+"/v3/", shop+"\n", notify("payment."+c.event, c.claimed))
			if err != nil || got.Verdict != c.want || !strings.Contains(got.Reason, c.words) {
				t.Errorf("got %+v, %v; want %s with %q", got, err, c.want, c.words)
			}
		})
	}
}

func TestRecheckFailuresAreNoVerdict(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another origin was followed") })
	for words, handler := range map[string]http.HandlerFunc{
		"401: check the API credentials": answering(401, ""),
		"403: check the API credentials": answering(403, ""),
		"500: no [secret] today":         answering(500, `{"description":"no test_s3cret today"}`),
		"302":                            answering(302, "", "Location", elsewhere),
		"cannot be read":                 answering(200, "<html>"),
		"something other than":           answering(200, "{}"),
		"did not answer":                 func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		got, err := Recheck(t.Context(), serve(t, handler), shop, notify("payment.succeeded", payment("succeeded", "2.00")))
		if err == nil || got != (capture.Check{}) || !strings.Contains(err.Error(), words) || errors.Is(err, ErrCredentials) != strings.Contains(words, "credentials") {
			t.Errorf("got %+v, %v; want an error with %q", got, err, words)
		}
	}
}

func TestCredentialsNeedHTTPSOrLoopback(t *testing.T) {
	for base, allowed := range map[string]bool{
		"": true, "https://api.test/v3": true, "http://127.0.0.1:1": true, "http://[::1]:1": true, "http://localhost:1": true,
		"http://api.test": false, "http://127.0.0.1.api.test": false, "http://192.0.2.1": false, "ftp://127.0.0.1": false, "api.test": false,
	} {
		if _, err := yooKassaAPI(base, shop); (err == nil) != allowed {
			t.Errorf("%q: %v", base, err)
		}
	}
	if _, err := yooKassaAPI("", "whsec_other"); !errors.Is(err, ErrCredentials) || strings.Contains(err.Error(), "whsec_other") {
		t.Errorf("another provider's secret: %v", err)
	}
}
