package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hookdrill/hookdrill/internal/config"
)

const twoEndpoints = `[[endpoint]]
name = "payments"
secret_env = "STRIPE_WEBHOOK_SECRET"
forward = "https://127.0.0.1:8000/webhooks/stripe"
ca_file = "ca.pem"
timeout = "10m"

[[endpoint]]
name = "ci"
path = "/github/"
mode = "queue"
`

func loadText(t testing.TB, dir, text string) (*config.File, error) {
	path := filepath.Join(dir, config.DefaultName)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func TestFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	dir := t.TempDir()
	want := []config.Endpoint{
		{
			Name: "payments", Path: "/", Mode: config.Relay, SecretEnv: "STRIPE_WEBHOOK_SECRET", Forward: "https://127.0.0.1:8000/webhooks/stripe",
			CAFile: filepath.Join(dir, "ca.pem"), Timeout: config.Duration{Duration: 10 * time.Minute},
		},
		{Name: "ci", Path: "/github/", Mode: config.Queue},
	}
	utf16 := "\xff\xfe" + strings.Join(strings.Split(twoEndpoints, ""), "\x00") + "\x00"
	for _, text := range []string{twoEndpoints, "\ufeff" + twoEndpoints, "\r\n" + strings.ReplaceAll(twoEndpoints, "\n", "\r\n\r\n"), utf16} {
		f, err := loadText(t, dir, text)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, f.Endpoints); diff != "" {
			t.Error(diff)
		}
	}
}

func TestACommandOfSeveralLinesGetsNoCarriageReturns(t *testing.T) {
	f, err := loadText(t, t.TempDir(), "[[process]]\r\nname = 'app'\r\nrun = '''\r\ncd web\r\nnpm start\r\n'''\r\n")
	if err != nil || f.Processes[0].Run != "cd web\nnpm start\n" {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	t.Setenv("SHOP_KEY", "sk_live_hunter2")
	for addition, want := range map[string]string{
		`target = "x"`:                                           `line 12: unknown key "endpoint.target"`,
		`secret = "whsec_hunter2"`:                               "secret_env",
		`secret_env = "whsec_hunter2"`:                           "not the secret itself",
		`timeout = 5`:                                            `line 12: "5" is not a duration`,
		`host = "http://app.test"`:                               "a name such as",
		"[[endpoint]]\nname='a'\npath='/é'":                      "sends it: /%C3%A9",
		`secret_env = "sk_live_hunter2"`:                         "not the secret itself",
		"[[endpoint]]\nname = '" + strings.Repeat("n", 65) + "'": "up to 64",
		`timeout = "soon"`:                                       "not a duration",
		`forward = "ftp://x"`:                                    "not an http",
		"[[endpoint]]\nname = \"ci\"":                            `two endpoints are named "ci"`,
		"[[endpoint]]\nname = \"third\"":                         "the same path",
		"[[endpoint]]\npath = \"/x\"":                            "endpoint 3 needs a name",
		"[[endpoint]]\nname='a'\nmode='async'":                   "relay or queue",
		"[[process]]\nname = \"app\"":                            "run must",
		"a = " + strings.Repeat("[", 500_000):                    "line 12",
		"# " + strings.Repeat("long ", 300_000):                  "larger than 1 MiB",
	} {
		if _, err := loadText(t, t.TempDir(), twoEndpoints+addition); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%.40q gave %.200v, want %q", addition, err, want)
		}
	}
}
