package cli_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stripe/stripe-go/v87/webhook"

	"github.com/hookdrill/hookdrill/internal/providerapi/apitest"
	"github.com/hookdrill/hookdrill/internal/tunnel/tunneltest"
)

const reconciledShop = `[[endpoint]]
name = "payments"
path = "/stripe"
provider = "stripe"
secret_env = "SIGNING_SECRET"
forward = %q

[drill]
event = "payment_intent.succeeded"

[drill.effects]
sqlite = "shop.sqlite"
query = "select count(*) from shipments where payment = :object_id"
`

func wantRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// shippingShop serves a handler that ships what a properly signed event pays
// for, except pi_ignored. It returns its hookdrill.toml and its database.
func shippingShop(t *testing.T, secret string) (string, *sql.DB) {
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.sqlite")+"?_pragma=busy_timeout(30000)") // the probe reads it meanwhile
	if err == nil {
		_, err = db.Exec("create table shipments (payment text); insert into shipments values ('pi_direct')")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		event, err := webhook.ConstructEventWithOptions(body, r.Header.Get("Stripe-Signature"), secret, webhook.ConstructEventOptions{IgnoreAPIVersionMismatch: true})
		if err == nil {
			_, err = db.Exec("insert into shipments select ?1 where ?1 != 'pi_ignored'", event.GetObjectValue("id"))
		}
		if err != nil {
			t.Logf("the shop refuses: %v", err)
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}))
	t.Cleanup(app.Close)
	return tunneltest.Write(t, filepath.Join(dir, "hookdrill.toml"), fmt.Sprintf(reconciledShop, app.URL)), db
}

func TestReconcileFindsRecoversAndReplays(t *testing.T) {
	const secret, paid = "whsec_reconcile", "payment_intent.succeeded"
	t.Setenv("SIGNING_SECRET", secret)
	t.Setenv("API_KEY", apitest.StripeKey)
	api, c := apitest.Start(t), newTalker(t)
	file, db := shippingShop(t, secret)
	local, at := c.runListen("-f", file), time.Now().Add(-time.Hour)
	deliver := func(secret string, body []byte) {
		request, _ := http.NewRequest(http.MethodPost, local+"/stripe", bytes.NewReader(body))
		request.Header.Set("Stripe-Signature", webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: body, Secret: secret}).Header)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
	}
	api.AddStripe("evt_old", paid, "pi_old", at.AddDate(0, 0, -4))
	deliver(secret, api.AddStripe("evt_fine", paid, "pi_fine", at))
	deliver(secret, api.AddStripe("evt_ignored", paid, "pi_ignored", at))
	deliver("whsec_wrong", api.AddStripe("evt_refused", paid, "pi_refused", at))
	api.AddStripe("evt_lost", paid, "pi_lost", at)
	api.AddStripe("evt_direct", paid, "pi_direct", at)
	api.AddStripe("evt_other", "payment_intent.created", "pi_other", at)

	const members = "event_id arrival effect missing"
	reconcile := []string{"reconcile", "-f", file, "--key-env", "API_KEY", "--api-url", api.URL}
	wantRows(t, c.rows(1, members, reconcile...),
		"evt_fine captured done false",
		"evt_ignored captured none false",
		"evt_refused refused none true",
		"evt_lost never-captured none true",
		"evt_direct never-captured done false",
		"evt_other never-captured unknown true")
	out, said := c.want(1, reconcile...)
	if strings.Contains(out, "evt_fine") || !strings.Contains(out, "evt_lost  never captured; no effect; Stripe has not delivered it to 1 endpoint; Stripe may still retry it") ||
		!strings.Contains(said, "3 missing, 3 without effect, 1 whose effect is unknown.") || strings.Contains(out+said, apitest.StripeKey) {
		t.Errorf("%s%s", out, said)
	}

	reconcile = append(reconcile, "--type", "*.succeeded")
	if _, said := c.want(2, slices.Concat(reconcile, []string{"--recover", "evt_lost,evt_typo"})...); !strings.Contains(said, `no event "evt_typo"`) {
		t.Error(said)
	}
	var runs sync.WaitGroup
	for range 3 {
		other := *c
		runs.Go(func() { other.want(1, slices.Concat(reconcile, []string{"--recover-all"})...) })
	}
	runs.Wait()
	c.want(1, slices.Concat(reconcile, []string{"--recover-all"})...) // there is nothing left to recover
	wantRows(t, c.rows(0, "event_id verdict rebuilt target endpoint attempt_count", "list", "via:reconcile"),
		"evt_refused unchecked true /stripe payments 0",
		"evt_lost unchecked true /stripe payments 0")

	wantRows(t, c.rows(0, "spared", "delete", "--all", "--dry-run"), "2")
	wantRows(t, c.rows(0, "deleted spared", "delete", "--query", "via:reconcile"), "0 2")
	c.want(0, "replay", "--query", "via:reconcile id:4..5", "--secret-env", "SIGNING_SECRET")
	wantRows(t, c.rows(0, "spared", "delete", "--all", "--dry-run"), "0")
	wantRows(t, c.rows(1, "event_id arrival effect times", reconcile...)[2:4], "evt_refused recovered done 1", "evt_lost recovered done 1")

	if _, err := db.Exec("drop table shipments"); err != nil {
		t.Fatal(err)
	}
	wantRows(t, c.rows(1, "effect times", reconcile...), slices.Repeat([]string{"unknown"}, 5)...)
}

func TestReconcileYooKassaWithTheEndpointsCredentials(t *testing.T) {
	t.Setenv("SHOP", apitest.YooKassaKey)
	api, c, at := apitest.Start(t), newColleague(t), time.Now().Add(-48*time.Hour)
	api.AddYooKassa("payment", "p1", "succeeded", at, at)
	api.AddYooKassa("refund", "r1", "succeeded", at.Add(time.Hour), time.Time{})
	file := tunneltest.Write(t, filepath.Join(t.TempDir(), "hookdrill.toml"),
		fmt.Sprintf("[[endpoint]]\nname = 'kassa'\npath = '/'\nprovider = 'yookassa'\nsecret_env = 'SHOP'\napi_url = %q\n", api.URL))

	wantRows(t, c.rows(1, "event_id arrival effect notes", "reconcile", "-f", file, "--recover", "refund.succeeded:r1"),
		"payment.succeeded:p1 never-captured unknown []",
		`refund.succeeded:r1 recovered unknown ["not yet replayed"]`)
	if _, said := c.want(0, "reconcile", "-f", file, "--recover-all"); !strings.Contains(said, "unknown without a [drill.effects] probe") {
		t.Error(said)
	}
	wantRows(t, c.rows(0, "provider event_type object_id", "list"), "yookassa refund.succeeded r1", "yookassa payment.succeeded p1")
}

func TestReconcileGitHubFetchesOnlyWhatItRecovers(t *testing.T) {
	t.Setenv("TOKEN", apitest.GitHubToken)
	api, c := apitest.Start(t), newColleague(t)
	api.AddGitHub("a", 502, time.Now().Add(-2*time.Hour))
	api.AddGitHub("b", 502, time.Now().Add(-time.Hour))
	out, said := c.want(1, "reconcile", "--provider", "github", "--key-env", "TOKEN", "--api-url", api.URL, "--hook", apitest.Repository+":7", "--since", "7d", "--recover", "b")
	if !strings.Contains(out, "issues.opened  a  never captured; effect unknown; GitHub's last try got 502\n") || !strings.Contains(said, "keeps its record for 3 days") || len(api.Calls()) != 2 {
		t.Errorf("%s%safter %v", out, said, api.Calls())
	}
	wantRows(t, c.rows(0, "provider event_type event_id object_id", "list"), "github issues.opened b 11")
}

func TestReconcileThatCannotRun(t *testing.T) {
	t.Setenv("API_KEY", apitest.StripeKey)
	t.Setenv("WRONG_KEY", "sk_test_wrong")
	api, c := apitest.Start(t), newColleague(t)
	for flags, words := range map[string]string{
		"":                                      "name the provider",
		"--provider slack":                      `not for "slack"`,
		"--provider stripe":                     "--key-env",
		"--provider stripe --key-env UNSET_KEY": "--key-env: the environment variable UNSET_KEY is not set",
		"--provider stripe --key-env WRONG_KEY": "401: check the API credentials",
		"--provider stripe --key-env API_KEY --since soon":            "write an age",
		"--provider stripe --key-env API_KEY --since 1h --until 2h":   "ends before it starts",
		"--provider stripe --key-env API_KEY --endpoint other":        `no endpoint "other"`,
		"--provider stripe --key-env API_KEY --since 90d":             "earlier events may be left out",
		"--provider stripe --key-env API_KEY --since 90d --until 60d": "nothing to compare",
		"--provider github --key-env API_KEY":                         "OWNER/REPO",
	} {
		if _, said := c.want(2, append([]string{"reconcile", "--api-url", api.URL}, strings.Fields(flags)...)...); !strings.Contains(said, words) {
			t.Errorf("%s: %s", flags, said)
		}
	}
}
