package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/config"
)

func loadDrill(t *testing.T, table string) (*config.File, error) {
	path := filepath.Join(t.TempDir(), config.DefaultName)
	if err := os.WriteFile(path, []byte("[[endpoint]]\nname = 'payments'\n[drill]\n"+table), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func TestDrillDefaults(t *testing.T) {
	file, err := loadDrill(t, "settle = '2s'")
	if err != nil {
		t.Fatal(err)
	}
	endpoint, err := file.DrillEndpoint()
	if err != nil || endpoint.Name != "payments" || file.Drill.Watch.Duration != 2*time.Second || file.Drill.Copies < 2 {
		t.Errorf("got %+v, %v", file.Drill, err)
	}
}

func TestDrillMistakes(t *testing.T) {
	for table, words := range map[string]string{
		"endpoint = 'orders'":             "one of: payments",
		"copies = 1":                      "from 2 to 100",
		"burst = 1000000":                 "from 2 to 1000",
		"api = '4343'":                    "HOST:PORT",
		"api_url_env = 'http://x'":        "name of an environment variable",
		"[drill.state]\nsqlite = 'a.db'":  "[drill.state]: sqlite needs a query",
		"[drill.queue]\nbreak = 'stop'":   "[drill.queue]: break and mend",
		"[drill.effects]\nqueri = 'what'": "line 5",
	} {
		if _, err := loadDrill(t, table); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: want an error about %q, got %v", table, words, err)
		}
	}
}
