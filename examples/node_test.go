package examples_test

import (
	"crypto/rand"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/hookdrill/hookdrill/examples/shop"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/servertest"
)

func TestNodeShop(t *testing.T) {
	if _, err := exec.LookPath("npm"); err != nil {
		t.Skip("npm is not installed")
	}
	t.Parallel()
	postgres, redis := servertest.Postgres(t), servertest.Redis(t)
	dir := installNodeShop(t)

	drillRounds(t, func(t *testing.T, bugs ...shop.Bug) drill.Setup {
		file, err := config.Load(filepath.Join(dir, config.DefaultName))
		if err != nil {
			t.Fatal(err)
		}
		addr := freeAddr(t)
		file.Endpoints[0].Forward = "http://" + addr + "/webhooks/stripe"
		file.Processes[0].Ready = "tcp://" + addr
		storage, queue := file.Drill.Storage, file.Drill.Queue
		storage.Listen, storage.To = freeAddr(t), postgres.Addr
		queue.Listen, queue.To = freeAddr(t), redis.Addr

		name, direct := newDatabase(t, postgres.URL)
		_, port, _ := net.SplitHostPort(addr)
		env := []string{
			"PORT=" + port, "STRIPE_WEBHOOK_SECRET=", "SHOP_BUGS=",
			"PROBE_DATABASE_URL=" + direct, "DATABASE_URL=" + strings.Replace(direct, postgres.Addr, storage.Listen, 1),
			"REDIS_URL=redis://" + queue.Listen, "QUEUE_NAME=" + name,
		}
		for _, bug := range bugs {
			env = append(env, "SHOP_BUGS="+string(bug))
		}
		return drill.Setup{File: file, Env: env}
	}, allBugs())
}

// installNodeShop installs and type-checks a copy, so that the tree stays clean.
func installNodeShop(t *testing.T) string {
	dir := t.TempDir()
	entries, err := os.ReadDir("node-shop")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		text, err := os.ReadFile(filepath.Join("node-shop", entry.Name()))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, entry.Name()), text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range [][]string{{"ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"}, {"run", "check"}} {
		npm := exec.CommandContext(t.Context(), "npm", args...)
		npm.Dir = dir
		if out, err := npm.CombinedOutput(); err != nil {
			t.Fatalf("npm %s: %v\n%s", args[0], err, out)
		}
	}
	return dir
}

func newDatabase(t *testing.T, server string) (name, address string) {
	name = "shop_" + strings.ToLower(rand.Text())
	conn, err := pgx.Connect(t.Context(), server)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), "create database "+name); err != nil {
		t.Fatal(err)
	}
	u, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	u.Path = "/" + name
	return name, u.String()
}

func freeAddr(t *testing.T) string {
	addr, err := demo.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	return addr
}
