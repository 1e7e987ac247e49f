package probe

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/outage"
	"github.com/hookdrill/hookdrill/internal/servertest"
	"github.com/hookdrill/hookdrill/internal/sqlitefile"
)

// awkward ids must reach every source unchanged.
var awkward = IDs{EventID: "evt_1", ObjectID: `ж' or 1=1; $(x) a/b?c&d+e%#`}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, spec Spec, dir string, env ...string) *Probe {
	t.Helper()
	p, err := Open(spec, dir, env)
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	return p
}

// wantCount compares the count, or else looks for want in the error.
func wantCount(t *testing.T, p *Probe, want string) {
	t.Helper()
	n, err := p.Count(t.Context(), awkward)
	if err == nil && fmt.Sprint(n) != want || err != nil && (len(want) < 3 || !strings.Contains(err.Error(), want)) {
		t.Errorf("got %d, %v; want %s", n, err, want)
	}
}

func fill(t *testing.T, db *sql.DB) {
	t.Helper()
	id := strings.ReplaceAll(awkward.ObjectID, "'", "''")
	for _, statement := range []string{
		"create table shipments (event varchar(99), payment varchar(99), n int)",
		"insert into shipments values ('evt_1', '" + id + "', 1), ('evt_2', '" + id + "', 2), ('evt_3', '42', 4)",
	} {
		_, err := db.Exec(statement)
		must(t, err)
	}
}

func checkSQL(t *testing.T, probe func(query string) *Probe) {
	for _, c := range [][2]string{
		{"delete from shipments", "probe: "},
		{"select count(*) from shipments where payment = :object_id", "2"},
		{"select count(*) from shipments where payment = :object_id and event = :event_id and event >= :event_id;\r\n", "1"},
		{"select sum(n) from shipments where payment = :object_id", "3"},
		{"select sum(n) from shipments where payment = :event_id", "0"},
		{"select n from shipments where payment = :event_id", "0"},
		{"select exists(select 1 from shipments)", "1"},
		{"select n from shipments", "one whole number"},
		{"select count(*) from shipmnets", "shipmnets"},
	} {
		t.Run(c[0], func(t *testing.T) { wantCount(t, probe(c[0]), c[1]) })
	}
	p := probe("select event, n from shipments where payment = :object_id order by n")
	if got, err := p.Text(t.Context(), awkward); got != "evt_1\t1\nevt_2\t2" || err != nil {
		t.Errorf("text %q, %v", got, err)
	}
	if _, err := p.Text(t.Context(), IDs{EventID: "e"}); err == nil || !strings.Contains(err.Error(), "needs :object_id") {
		t.Errorf("with no object id: %v", err)
	}
	if n, err := probe("select count(*) from shipments where n = :object_id").Count(t.Context(), IDs{ObjectID: "4"}); n != 1 || err != nil {
		t.Errorf("against a number column: %d, %v", n, err)
	}
}

func checkCommits(t *testing.T, p *Probe, db *sql.DB) {
	commits, err := p.WatchCommits(t.Context())
	must(t, err)
	defer commits.Close()
	for want := range 3 {
		if got := commits.Seen(t.Context()); got != want {
			t.Errorf("saw %d commits, want %d", got, want)
		}
		_, err := db.Exec("update shipments set n = n + 1")
		must(t, err)
	}
}

func TestSQLite(t *testing.T) {
	dir, name := t.TempDir(), "my app #1 100%.db"
	early := open(t, Spec{SQLite: name, Query: "select count(*) from shipments"}, dir)
	wantCount(t, early, name)
	if files, _ := os.ReadDir(dir); len(files) != 0 {
		t.Fatalf("the probe made %v", files)
	}
	db, err := sqlitefile.Open(filepath.Join(dir, name), "_pragma=journal_mode(wal)")
	must(t, err)
	fill(t, db)
	checkSQL(t, func(query string) *Probe { return open(t, Spec{SQLite: name, Query: query}, dir) })
	checkCommits(t, early, db)
	must(t, db.Close())
	wantCount(t, early, "3")
}

func TestServers(t *testing.T) {
	for name, c := range map[string]struct {
		start   func(testing.TB) servertest.Server
		connect func(string, []string, string) (*database, error)
		spec    Spec
	}{
		"PostgreSQL": {servertest.Postgres, openPostgres, Spec{PostgresEnv: "DB"}},
		"MariaDB":    {servertest.MariaDB, openMySQL, Spec{MySQLEnv: "DB"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := c.start(t)
			link, err := outage.Open(outage.Spec{Listen: "127.0.0.1:0", To: server.Addr}, "", nil)
			must(t, err)
			defer link.Close()
			env := "DB=" + strings.Replace(server.URL, server.Addr, link.Addr(), 1)
			admin, err := c.connect("DB", []string{env}, "")
			must(t, err)
			defer admin.close()
			fill(t, admin.db)
			probe := func(query string) *Probe {
				c.spec.Query = query
				return open(t, c.spec, "", env)
			}
			checkSQL(t, probe)

			p := probe("select count(*) from shipments")
			wantCount(t, p, "3")
			if c.spec.PostgresEnv != "" {
				checkCommits(t, p, admin.db)
			}
			must(t, link.Break(t.Context()))
			must(t, link.Mend(t.Context()))
			wantCount(t, p, "3") // on a pool whose connection was cut
			must(t, link.Break(t.Context()))
			wantCount(t, p, "probe: ")
		})
	}
}

func TestErrorsHoldNoConnectionString(t *testing.T) {
	addr := apptest.FreeAddr(t)
	for _, value := range []string{
		"postgres://u:hunter2@" + addr + "/db", "mysql://u:hunter2@" + addr + "/db", "u:hunter2@tcp(" + addr + ")/db",
		"postgres://u:hunter2%zz@" + addr, "mysql://u:hunter2/x@" + addr, "hunter2",
	} {
		for _, spec := range []Spec{{PostgresEnv: "DB", Query: "select 1"}, {MySQLEnv: "DB", Query: "select 1"}} {
			p, err := Open(spec, "", []string{"DB=" + value})
			if err == nil {
				_, err = p.Count(t.Context(), awkward)
				must(t, p.Close())
			}
			if err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: %v", value, err)
			}
		}
	}
}

func TestHTTP(t *testing.T) {
	var body string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/orders/"+awkward.ObjectID || r.URL.Query().Get("o") != awkward.ObjectID || r.Header.Get("Authorization") != "Bearer t" {
			http.Redirect(w, r, "/login", http.StatusFound)
		}
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	for _, c := range [][3]string{
		{"\ufeff2\r\n", "", "2"},
		{`[{},{},{}]`, "", "3"},
		{`{"data":{"n":"4"}}`, "$.data.n", "4"},
		{`{"rows":[{"s":"paid"},{"s":"new"}]}`, `rows.#(s=="paid")#`, "1"},
		{`{"shipped":true}`, "shipped", "1"},
		{`{"shipped":null}`, "shipped", "0"},
		{`{"shipped":1}`, "sent", "nothing at the path"},
		{`{"n":1.5}`, "n", "whole number"},
		{``, "", "whole number"},
		{`<html>`, "n", "not JSON"},
		{strings.Repeat("[", 500_000), "n", "not JSON"},
		{strings.Repeat("1", maxAnswer+1), "", "longer than"},
	} {
		body = c[0]
		wantCount(t, open(t, Spec{HTTP: server.URL + "/orders/:object_id?o=:object_id", Path: c[1], AuthorizationEnv: "A"}, "", "A=Bearer t"), c[2])
	}
	wantCount(t, open(t, Spec{HTTP: server.URL + "/other"}, ""), "/other answered 302")
}

func TestCommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "log"), []byte("evt_1 "+awkward.ObjectID+" x\nother\n"), 0o600))
	wantCount(t, open(t, Spec{Run: `grep -F "$HOOKDRILL_EVENT_ID $HOOKDRILL_OBJECT_ID $X" log | wc -l`}, dir, "X=x"), "1")
	wantCount(t, open(t, Spec{Run: "echo 1; echo broke >&2; exit 1"}, dir), "| broke")
	wantCount(t, open(t, Spec{Run: "true"}, dir), "whole number")
}

func TestOpenRefuses(t *testing.T) {
	for want, spec := range map[string]Spec{
		"needs one of":           {},
		"has sqlite and run":     {SQLite: "a", Run: "b"},
		"sqlite needs a query":   {SQLite: "a"},
		"query is for SQL":       {Run: "a", Query: "b"},
		"are for http":           {Run: "a", Path: "b"},
		"starts with http":       {HTTP: "localhost/a"},
		"in its path and query":  {HTTP: "http://:event_id/a"},
		"not its value":          {PostgresEnv: "postgres://u:p@localhost", Query: "q"},
		"NO_SUCH_URL is not set": {MySQLEnv: "NO_SUCH_URL", Query: "q"},
	} {
		if _, err := Open(spec, "", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
}
