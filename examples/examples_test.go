// Package examples_test drills the example apps: the correct one must pass every
// drill, and each planted bug must fail its own. HOOKDRILL_ROUNDS=N repeats that N times.
package examples_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hookdrill/hookdrill/examples/shop"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/provider"
)

func TestMain(m *testing.M) {
	if status, ok := demo.Child(os.Args[1:]); ok {
		os.Exit(status)
	}
	os.Exit(m.Run())
}

// An app sets up a fresh copy of an example with some bugs.
type app func(t *testing.T, bugs ...shop.Bug) drill.Setup

// drillRounds runs the correct app and each bug. The runs mostly wait, so several go at once.
func drillRounds(t *testing.T, setUp app, bugs []shop.Bug, skipped ...string) {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("HOOKDRILL_ROUNDS"), "1"))
	if err != nil || rounds < 1 {
		t.Fatal("HOOKDRILL_ROUNDS must be a number from 1")
	}
	catalog, err := provider.Load("")
	if err != nil {
		t.Fatal(err)
	}
	run := func(t *testing.T, setup drill.Setup, want func(name string) drill.Verdict, count int) {
		setup.Catalog = catalog
		report, err := drill.Run(t.Context(), setup, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Log(report.Summary())
		if len(report.Results) != count || slices.ContainsFunc(report.Results, func(r drill.Result) bool { return r.Verdict != want(r.Drill) }) {
			var text strings.Builder
			_ = drill.WriteTable(&text, &report, drill.Problems)
			t.Errorf("unexpected results:\n%s", &text)
		}
	}

	var running sync.WaitGroup
	slots := make(chan struct{}, 4)
	start := func(name string, test func(*testing.T)) {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name, test)
		})
	}
	for round := 1; round <= rounds; round++ {
		start(fmt.Sprint("correct/", round), func(t *testing.T) {
			run(t, setUp(t), func(name string) drill.Verdict {
				if slices.Contains(skipped, name) {
					return drill.Skipped
				}
				return drill.Pass
			}, 13)
		})
		for _, bug := range bugs {
			start(fmt.Sprint(bug, "/", round), func(t *testing.T) {
				setup := setUp(t, bug)
				setup.Names = []string{shop.Catchers()[bug]}
				run(t, setup, func(string) drill.Verdict { return drill.Fail }, 1)
			})
		}
	}
	running.Wait()
}

func allBugs() []shop.Bug { return slices.Sorted(maps.Keys(shop.Catchers())) }

func goShop(provider string) app {
	return func(t *testing.T, bugs ...shop.Bug) drill.Setup {
		setup, err := demo.Shop(t.TempDir(), provider, bugs...)
		if err != nil {
			t.Fatal(err)
		}
		// A race-detecting build would otherwise linger for a second at each exit.
		setup.Env = append(setup.Env, "GORACE=atexit_sleep_ms=0")
		return setup
	}
}

func TestShopWithStripe(t *testing.T) {
	t.Parallel()
	drillRounds(t, goShop("stripe"), allBugs())
}

// The other bugs are in code that both providers share.
func TestShopWithYooKassa(t *testing.T) {
	t.Parallel()
	bugs := []shop.Bug{shop.WrongReply, shop.NoVerify, shop.NoDedupe, shop.LastWriteWins, shop.BlockOnError}
	drillRounds(t, goShop("yookassa"), bugs, "stale")
}

func TestEveryDrillHasABug(t *testing.T) {
	caught := slices.Collect(maps.Values(shop.Catchers()))
	for _, info := range drill.All() {
		if !slices.Contains(caught, info.Name) {
			t.Errorf("no bug is planted for %s", info.Name)
		}
	}
}
