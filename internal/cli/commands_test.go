package cli_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
)

func TestASecretReadsTheSameHoweverItsFileWasSaved(t *testing.T) {
	for _, saved := range []string{"whsec_k", "\ufeff\r\nwhsec_k\r\n", "\xff\xfew\x00h\x00s\x00e\x00c\x00_\x00k\x00\n\x00"} {
		c := newColleague(t)
		url, _ := c.listen(nil)
		apptest.Send(t, url, apptest.Post("/", "{}", apptest.StripeSignature("whsec_k", "{}", time.Now())))
		c.stdin = saved
		if got := c.column("now_valid", "secret", "add"); got != "1" {
			t.Errorf("%q made %q captures valid", saved, got)
		}
	}
}

func TestCommandsRefuseWhatTheyCannotDo(t *testing.T) {
	c, app := newColleague(t), apptest.Start(t, nil)
	c.listen(nil)
	for want, args := range map[string][]string{
		"no armed fault":           {"fault", "clear", "9"},
		"usage: hookdrill show ID": {"show"},
		"only one of them":         {"queue", "retry", "1", "--all"},
		"not a plain file":         {"replay", "--file", t.TempDir(), "--to", app.URL()},
		"must not be negative":     {"send", "stripe", "--to", app.URL(), "--timeout", "-1s"},
	} {
		_, said := c.want(2, args...)
		mentions(t, said, want)
	}
}

func TestClearingAndRetryingSayHowMany(t *testing.T) {
	c := newTalker(t)
	app := apptest.Start(t, func(apptest.Request) string { return apptest.Reply(400, "") })
	c.runListen("--forward", app.URL(), "--mode", "queue")
	c.want(0, "send", "stripe")
	apptest.Eventually(t, "it is a dead letter", func() bool { return c.column("dead", "queue") == "1" })
	c.want(0, "fault", "arm", "truncate", "reorder")
	if cleared, requeued := c.column("cleared", "fault", "clear"), c.column("requeued", "queue", "retry", "-provider:github"); cleared != "2" || requeued != "1" {
		t.Errorf("cleared %q and requeued %q", cleared, requeued)
	}
}

func TestListShowsPinsAndTags(t *testing.T) {
	c := withPayments(t)
	c.want(0, "pin", "1")
	c.want(0, "tag", "1", "bug")
	out, _ := c.want(0, "list")
	mentions(t, out, "pinned · tags bug")
}

func TestASampleIsSignedForThePublicURLOfAProxy(t *testing.T) {
	c := newTalker(t)
	t.Setenv("AUTH_TOKEN", "12345")
	c.runListen("--public-url", "https://hooks.localhost", "--provider", "twilio", "--secret-env", "AUTH_TOKEN")
	c.await("Public URL: ")
	c.want(0, "send", "twilio")
	if verdict := c.column("verdict", "list"); verdict != "valid" {
		t.Errorf("the sample is %s", verdict)
	}
}

func TestSigningARefusedCaptureAfreshWarns(t *testing.T) {
	c, app := newTalker(t), apptest.Start(t, nil)
	t.Setenv("SECRET", "whsec_k")
	url := c.runListen("--secret-env", "SECRET")
	for i, secret := range []string{"whsec_k", "whsec_other"} {
		apptest.Send(t, url, apptest.StripeEvent(secret, "/", "evt_1"))
		_, said := c.want(0, "replay", strconv.Itoa(i+1), "--to", app.URL(), "--secret-env", "SECRET")
		if strings.Contains(said, "may be a forgery") != (i == 1) {
			t.Errorf("replaying what %s signed said %q", secret, said)
		}
	}
}
