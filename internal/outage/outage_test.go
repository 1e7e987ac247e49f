package outage_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/outage"
	"github.com/hookdrill/hookdrill/internal/servertest"
	"github.com/hookdrill/hookdrill/internal/sqlitefile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, spec outage.Spec, dir string) *outage.Outage {
	t.Helper()
	o, err := outage.Open(spec, dir, []string{"LOG=log"})
	must(t, err)
	t.Cleanup(func() { must(t, o.Close()) })
	return o
}

func TestWriteLock(t *testing.T) {
	for _, journal := range []string{"delete", "wal"} {
		dir := t.TempDir()
		o := open(t, outage.Spec{SQLite: "app.db"}, dir)
		err := o.Break(t.Context())
		if files, _ := os.ReadDir(dir); err == nil || len(files) != 0 {
			t.Fatalf("with no database: %v, files %v", err, files)
		}
		app, err := sqlitefile.Open(filepath.Join(dir, "app.db"), "_pragma=journal_mode("+journal+")")
		must(t, err)
		defer app.Close()
		run := func(statement string) error {
			_, err := app.Exec(statement)
			return err
		}
		must(t, run("create table t (n)"))
		for _, mend := range []func() error{func() error { return o.Mend(t.Context()) }, o.Close} {
			ctx, cancel := context.WithCancel(t.Context())
			must(t, o.Break(ctx))
			cancel()
			must(t, run("select * from t"))
			if err := run("insert into t values (1)"); err == nil || !strings.Contains(err.Error(), "locked") {
				t.Errorf("%s: a write during the outage gave %v", journal, err)
			}
			must(t, mend())
			must(t, run("insert into t values (1)"))
		}
	}
}

func ping(conn net.Conn) bool {
	_, _ = io.WriteString(conn, "PING\r\n")
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return line == "+PONG\r\n"
}

func TestProxyCutsOldAndNewConnections(t *testing.T) {
	o := open(t, outage.Spec{Listen: "127.0.0.1:0", To: servertest.Redis(t).Addr}, "")
	connect := func() (net.Conn, bool) {
		conn, err := net.Dial("tcp", o.Addr())
		if err != nil {
			return nil, false
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn, ping(conn)
	}
	if !o.Bypassed() {
		t.Error("an unused proxy counts as used")
	}
	for range 3 {
		old, ok := connect()
		if !ok || o.Bypassed() {
			t.Fatal("no answer through the proxy")
		}
		must(t, o.Break(t.Context()))
		if _, ok := connect(); ok || ping(old) {
			t.Error("an answer came during the outage")
		}
		must(t, o.Mend(t.Context()))
	}

	conn, _ := connect()
	_, _ = io.WriteString(conn, "PING\r\n")
	must(t, conn.(*net.TCPConn).CloseWrite())
	if got, err := io.ReadAll(conn); string(got) != "+PONG\r\n" || err != nil {
		t.Errorf("after a half close: %q, %v", got, err)
	}
	must(t, o.Close())
	if servertest.Listening(o.Addr()) {
		t.Error("still listening")
	}
}

func TestCommandsAreAlwaysMended(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	dir := t.TempDir()
	o := open(t, outage.Spec{Break: "printf b >>$LOG", Mend: "printf m >>$LOG"}, dir)
	ctx, cancel := context.WithCancel(t.Context())
	must(t, o.Mend(ctx))
	must(t, o.Break(ctx))
	must(t, o.Break(ctx))
	cancel()
	must(t, o.Mend(ctx))
	must(t, o.Break(t.Context()))
	must(t, o.Close())
	half := open(t, outage.Spec{Break: "printf B >>$LOG; echo denied; false", Mend: "printf M >>$LOG"}, dir)
	if err := half.Break(t.Context()); err == nil || !strings.Contains(err.Error(), "denied") {
		t.Errorf("a failed break gave %v", err)
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "log")); string(got) != "bmbmBM" {
		t.Errorf("ran %s", got)
	}
}

func TestValidate(t *testing.T) {
	for want, spec := range map[string]outage.Spec{
		"needs sqlite":         {},
		"only one of":          {SQLite: "a", Break: "b"},
		"break and mend go":    {Break: "b"},
		"listen and to go":     {To: "127.0.0.1:1"},
		"must differ":          {Listen: "127.0.0.1:1", To: "127.0.0.1:1"},
		"listen must be HOST:": {Listen: ":1", To: "127.0.0.1:2"},
	} {
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
}
