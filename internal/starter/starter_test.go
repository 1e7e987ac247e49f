package starter_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/starter"
)

func write(t *testing.T, form starter.Form) (path string, err error) {
	t.Helper()
	catalog, err := provider.Load("")
	if err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(t.TempDir(), config.DefaultName)
	return path, starter.Write(path, form, catalog, false)
}

func load(t *testing.T, path string, err error) *config.File {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	file, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAnEmptyFormLoadsAndSoDoItsCommentedExamples(t *testing.T) {
	path, err := write(t, starter.Form{})
	if file := load(t, path, err); file.Endpoints[0].SecretEnv != "STRIPE_WEBHOOK_SECRET" || file.Drill.Effects == nil || len(file.Processes) != 0 {
		t.Errorf("got %+v", file)
	}
	text, _ := os.ReadFile(path)
	text = regexp.MustCompile(`(?m)^# (\[|\w+ = )`).ReplaceAll(text, []byte("$1"))
	if file := load(t, path, os.WriteFile(path, text, 0o600)); len(file.Processes) != 2 || file.Drill.State == nil || file.Drill.Queue == nil {
		t.Errorf("uncommented:\n%s", text)
	}
}

func TestAnswersArriveAsTyped(t *testing.T) {
	form := starter.Form{
		Provider: "yookassa", Forward: "localhost:3000/kassa", Handler: `sh -c 'echo "\ #"'`, Worker: "a\n[b]",
		PostgresEnv: "DATABASE_URL", StoredQuery: "select count(*)\nfrom inbox where id = :event_id and state <> 'x'",
	}
	path, err := write(t, form)
	file := load(t, path, err)
	if p := file.Processes; p[0].Run != form.Handler || p[1].Run != form.Worker || p[0].Ready != "tcp://localhost:3000" {
		t.Errorf("processes: %+v", p)
	}
	if d := file.Drill; d.Stored.Query != form.StoredQuery || d.Effects.PostgresEnv != form.PostgresEnv || d.Storage != nil {
		t.Errorf("drill: %+v", d)
	}
}

func TestMistakesWriteNothing(t *testing.T) {
	for _, form := range []starter.Form{
		{Provider: "stripey"}, {Event: "no.such"}, {Forward: "ftp://x"}, {SecretEnv: "whsec_pasted"},
		{SQLite: "a.db", MySQLEnv: "B"}, {PostgresEnv: "postgres://user:pasted@host"},
	} {
		path, err := write(t, form)
		if _, statErr := os.Stat(path); err == nil || statErr == nil || strings.Contains(err.Error(), "pasted") {
			t.Errorf("%+v: %v", form, err)
		}
	}
}

func TestAnExistingFileIsKept(t *testing.T) {
	catalog, _ := provider.Load("")
	path, err := write(t, starter.Form{})
	if starter.Write(path, starter.Form{Provider: "github"}, catalog, false) == nil || load(t, path, err).Endpoints[0].Provider != "stripe" {
		t.Error("the file was replaced")
	}
	if load(t, path, starter.Write(path, starter.Form{Provider: "github"}, catalog, true)).Endpoints[0].Provider != "github" {
		t.Error("the file was not replaced when asked")
	}
}
