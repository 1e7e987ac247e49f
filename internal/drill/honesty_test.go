package drill_test

import (
	"database/sql"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/sqlitefile"
)

type honestyCase struct {
	handle      func(*app, hook) int
	file, drill string
	want        drill.Verdict
	words       string
}

func runCases(t *testing.T, providerName string, cases map[string]honestyCase) {
	tests := map[string]func(*testing.T){}
	for name, c := range cases {
		tests[name] = func(t *testing.T) {
			expect(t, run(t, newApp(t, c.handle).setup(providerName, c.file, c.drill)), c.drill, c.want, c.words)
		}
	}
	each(t, tests)
}

func answer(status int) func(*app, hook) int { return func(*app, hook) int { return status } }

func TestVerdictsRestOnEvidence(t *testing.T) {
	t.Parallel()
	const both = effectsProbe + storedProbe
	runCases(t, "stripe", map[string]honestyCase{
		"a 200 that writes nothing":         {answer(200), both, "deliver", drill.Fail, "neither stored nor acted on"},
		"no effect and no stored probe":     {answer(200), effectsProbe, "deliver", drill.Inconclusive, "showed nothing"},
		"no effect proves no forgery safe":  {answer(200), effectsProbe, "forged", drill.Inconclusive, "no sound baseline"},
		"an app that refuses everything":    {answer(400), effectsProbe, "stale", drill.Inconclusive, "no sound baseline"},
		"a redirect":                        {answer(302), effectsProbe, "deliver", drill.Fail, "302"},
		"a probe that errs":                 {sound, "[drill.effects]\nrun = 'exit 3'", "lost-reply", drill.Inconclusive, "effects probe failed"},
		"a probe that always says 1":        {sound, "[drill.effects]\nrun = 'echo 1'", "lost-reply", drill.Inconclusive, "has not been sent"},
		"a probe that counts every event":   {sound, "[drill.effects]\nhttp = 'APP/all'", "deliver", drill.Inconclusive, "has not been sent"},
		"a stored probe that finds nothing": {sound, effectsProbe + "[drill.stored]\nrun = 'echo 0'", "deliver", drill.Inconclusive, "does not find it"},
		"a prepare that fails":              {sound, "prepare = 'exit 1'" + effectsProbe, "deliver", drill.Inconclusive, "could not run prepare"},
		"an outage that misses the store":   {sound, both + storageFlag, "storage-down", drill.Inconclusive, "did not fire"},
		"an outage that misses the broker":  {sound, both + "[drill.queue]\nbreak = 'true'\nmend = 'true'", "undispatched", drill.Inconclusive, "did not fire"},
		"a break that fails":                {sound, both + "[drill.storage]\nbreak = 'exit 1'\nmend = 'true'", "storage-down", drill.Inconclusive, "could not break"},
		"a state that never changes":        {sound, effectsProbe + "[drill.state]\nrun = 'echo paid'", "out-of-order", drill.Inconclusive, "both before and after"},
		"two effects from one delivery": {func(a *app, h hook) int {
			a.ship(h)
			a.ship(h)
			return 200
		}, effectsProbe, "lost-reply", drill.Inconclusive, "no sound baseline"},
		"a late second effect": {func(a *app, h hook) int {
			if h.repeat {
				a.shipAfter(h, time.Second)
			} else {
				a.ship(h)
			}
			return 200
		}, "settle = '4s'" + effectsProbe, "lost-reply", drill.Fail, "took effect twice"},
		"a forgery that takes effect late": {func(a *app, h hook) int {
			if sound(a, h) != 200 {
				a.shipAfter(h, time.Second)
			}
			return 200
		}, "settle = '4s'" + effectsProbe, "forged", drill.Fail, "took effect"},
		"only a signature that is present is checked": {func(a *app, h hook) int {
			if h.Header.Get("Stripe-Signature") == "" {
				a.ship(h)
			}
			return sound(a, h)
		}, effectsProbe, "forged", drill.Fail, "no signature took effect"},
		"a comparison that an empty signature passes": {func(a *app, h hook) int {
			if strings.HasSuffix(h.Header.Get("Stripe-Signature"), ",v1=") {
				a.ship(h)
			}
			return sound(a, h)
		}, effectsProbe, "forged", drill.Fail, "empty signature took effect"},
		"a loop over no signatures that finds no mismatch": {func(a *app, h hook) int {
			if header := h.Header.Get("Stripe-Signature"); strings.HasPrefix(header, "t=") && !strings.Contains(header, ",") {
				a.ship(h)
			}
			return sound(a, h)
		}, effectsProbe, "forged", drill.Fail, "holds no signature took effect"},
		"a forgery's id is remembered": {func(a *app, h hook) int {
			if h.repeat {
				return 200
			}
			return sound(a, h)
		}, effectsProbe, "forged", drill.Fail, "take the real event for a repeat"},
		"repeats told by their signature": {func(a *app, h hook) int {
			if a.add(h.Header.Get("Stripe-Signature"), 1) == 1 {
				a.ship(h)
			}
			return 200
		}, effectsProbe, "lost-reply", drill.Fail, "twice"},
		"only the newest event is remembered": {func(a *app, h hook) int {
			if newest := a.add("/effects/"+h.object, 0) > 0 && a.add("/place/"+h.event, 0) == a.add("/all", 0); !newest {
				a.ship(h)
				a.add("/place/"+h.event, a.add("/all", 0))
			}
			return 200
		}, effectsProbe, "lost-reply", drill.Fail, "twice"},
		"a conflict for every repeat": {func(a *app, h hook) int {
			if h.repeat {
				return http.StatusConflict
			}
			return sound(a, h)
		}, effectsProbe, "lost-reply", drill.Fail, "409"},
		"seen before it is stored": {func(a *app, h hook) int {
			if a.has("down") {
				return 500
			}
			if !h.repeat {
				a.ship(h)
			}
			return 200
		}, effectsProbe + storageFlag, "storage-down", drill.Fail, "never shipped"},
		"a swallowed error with no stored probe": {func(a *app, h hook) int {
			if a.has("down") {
				return 200
			}
			return sound(a, h)
		}, effectsProbe + storageFlag, "storage-down", drill.Fail, "acknowledged and forgotten"},
		"no reconnection after an outage": {func(a *app, h hook) int {
			if a.has("down") || a.add("/broken", 0) > 0 {
				a.add("/broken", 1)
				return 500
			}
			return sound(a, h)
		}, effectsProbe + storageFlag, "storage-down", drill.Fail, "until someone restarts it"},

		"background work slower than settle": {func(a *app, h hook) int {
			if !h.repeat {
				a.shipAfter(h, 500*time.Millisecond)
			}
			return 200
		}, "settle = '50ms'" + effectsProbe, "lost-reply", drill.Pass, ""},
		"a queue that takes far longer than settle to drain": {func(a *app, h hook) int {
			a.shipAfter(h, time.Duration(a.add("/queued", 1))*60*time.Millisecond)
			return 200
		}, "settle = '200ms'" + effectsProbe, "burst", drill.Pass, ""},
		"load that is refused until the retry": {func(a *app, h hook) int {
			if a.add("/requests", 1) > 10 && !h.repeat {
				return http.StatusTooManyRequests
			}
			return sound(a, h)
		}, effectsProbe, "burst", drill.Pass, "on retry"},
		"a rate limit that outlasts the drill": {func(a *app, h hook) int {
			if a.add("/requests", 1) > 10 {
				return http.StatusTooManyRequests
			}
			return sound(a, h)
		}, effectsProbe, "burst", drill.Inconclusive, "rate limit"},
		"a first request that fails while the app warms up": {func(a *app, h hook) int {
			if a.add("/requests", 1) == 1 {
				return 502
			}
			return sound(a, h)
		}, both, "deliver", drill.Pass, "stored; one effect"},
	})
}

func TestRefusingAnUnsignedEventIsNoFailure(t *testing.T) {
	t.Parallel()
	setup := newApp(t, sound).setup("stripe", effectsProbe, "deliver")
	setup.File.Endpoints[0].SecretEnv = ""
	expect(t, run(t, setup), "deliver", drill.Inconclusive, "secret_env")
}

func TestAGapOfMicrosecondsBetweenLookingAndInsertingIsFound(t *testing.T) {
	t.Parallel()
	var db *sql.DB
	a := newApp(t, func(a *app, h hook) int {
		var seen bool
		if db.QueryRow(`select count(*) from events where id = ?`, h.event).Scan(&seen) != nil {
			return 500
		}
		if !seen {
			if _, err := db.Exec(`insert into events values (?)`, h.event); err != nil {
				return 500
			}
			a.ship(h)
		}
		return 200
	})
	db, err := sqlitefile.Open(filepath.Join(a.dir, "app.db"), "_pragma=busy_timeout(60000)&_pragma=synchronous(off)")
	if err == nil {
		defer db.Close()
		_, err = db.Exec(`pragma journal_mode = wal; create table events (id text)`)
	}
	if err != nil {
		t.Fatal(err)
	}
	expect(t, run(t, a.setup("stripe", effectsProbe+"[drill.storage]\nsqlite = 'app.db'", "duplicates")), "duplicates", drill.Fail, "shipped more than once")
}

func TestARefusalMustBeOneThatTheProviderRetries(t *testing.T) {
	t.Parallel()
	refusing := func(status int, want drill.Verdict, words string) map[string]honestyCase {
		return map[string]honestyCase{words: {func(a *app, h hook) int {
			if a.has("down") {
				return status
			}
			a.add("/effects/"+h.Header.Get("Drill-Id"), 1)
			return 200
		}, `set = { "header:Drill-Id" = "{object_id}" }` + effectsProbe + storageFlag, "storage-down", want, words}}
	}
	runCases(t, "standard-webhooks", refusing(http.StatusGone, drill.Fail, "does not retry"))
	runCases(t, "github", refusing(http.StatusServiceUnavailable, drill.Pass, "someone has to ask for"))
}

func TestYooKassaHandlers(t *testing.T) {
	t.Parallel()
	hop := func(h hook, first bool) string {
		hops := strings.Split(h.Header.Get("X-Forwarded-For"), ", ")
		if first {
			return hops[0]
		}
		return hops[len(hops)-1]
	}
	trusting := func(trust func(hook) bool) func(*app, hook) int {
		return func(a *app, h hook) int {
			if trust(h) {
				a.ship(h)
			} else if !h.repeat {
				return http.StatusForbidden
			}
			return 200
		}
	}
	byAddress := func(first bool) func(*app, hook) int {
		return trusting(func(h hook) bool { return strings.HasPrefix(hop(h, first), "185.71.7") })
	}
	rereading := func(trust func(code int, status string) bool, want drill.Verdict, words string) honestyCase {
		api, err := demo.FreeAddr()
		if err != nil {
			t.Fatal(err)
		}
		return honestyCase{trusting(func(h hook) bool {
			req, _ := http.NewRequest(http.MethodGet, "http://"+api+"/v3/payments/"+h.object, nil)
			req.SetBasicAuth("1", "key")
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				return false
			}
			defer resp.Body.Close()
			var payment struct{ Status string }
			_ = json.NewDecoder(resp.Body).Decode(&payment)
			return trust(resp.StatusCode, payment.Status)
		}), "api = '" + api + "'" + effectsProbe, "forged", want, words}
	}
	runCases(t, "yookassa", map[string]honestyCase{
		"204":                  {answer(204), effectsProbe, "deliver", drill.Fail, "204"},
		"no check":             {trusting(func(hook) bool { return true }), effectsProbe, "forged", drill.Fail, "wrong address"},
		"the proxy's hop":      {byAddress(false), effectsProbe, "forged", drill.Pass, "only its check of the address"},
		"the caller's own hop": {byAddress(true), effectsProbe, "forged", drill.Fail, "claims the provider's address"},
		"the id noted before the check": {trusting(func(h hook) bool { return !h.repeat && strings.HasPrefix(hop(h, false), "185.71.7") }),
			effectsProbe, "forged", drill.Fail, "take the real event for a repeat"},
		"the API alone": rereading(func(_ int, status string) bool { return status == "succeeded" }, drill.Pass, "none of 6"),
		"the API, not its status": rereading(func(code int, _ string) bool { return code == http.StatusOK },
			drill.Fail, "shows as pending"),
		"the API, and anything but pending": rereading(func(code int, status string) bool { return code == http.StatusOK && status != "pending" },
			drill.Fail, "shows as waiting_for_capture"),
	})
}
