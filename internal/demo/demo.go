// Package demo drills the example shop twice, with bugs and mended. It needs no
// network and no toolchain, since the running program is also the shop.
package demo

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/examples/shop"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// The two runs.
const (
	Buggy  = "buggy"
	Mended = "mended"
)

// Progress is news from one of the two runs.
type Progress struct {
	Shop string // Buggy or Mended
	drill.Progress
}

// A Result holds both runs.
type Result struct{ Buggy, Mended drill.Report }

// Bugs lists the mistakes of the buggy shop. None shows in an ordinary test.
func Bugs() []shop.Bug {
	return []shop.Bug{shop.SwallowErrors, shop.NoDedupe, shop.NoSweeper, shop.LastWriteWins}
}

// AsPlanned reports whether each bug was caught and the mended shop passed.
func (r *Result) AsPlanned() bool {
	for _, bug := range Bugs() {
		if !slices.ContainsFunc(r.Buggy.Results, func(result drill.Result) bool {
			return result.Drill == shop.Catchers()[bug] && result.Verdict == drill.Fail
		}) {
			return false
		}
	}
	return r.Mended.Verdict() == drill.Pass
}

// Run drills both shops with one provider's events, Stripe's by default. It
// leaves nothing behind. progress may be nil.
func Run(ctx context.Context, name string, progress func(Progress)) (Result, error) {
	catalog, err := provider.Load("") // the user's own definitions could change the outcome
	if err != nil {
		return Result{}, err
	}
	one := func(label string, names []string, bugs []shop.Bug) (drill.Report, error) {
		dir, err := os.MkdirTemp("", "hookdrill-demo-")
		if err != nil {
			return drill.Report{}, err
		}
		defer os.RemoveAll(dir)
		setup, err := Shop(dir, cmp.Or(name, "stripe"), bugs...)
		if err != nil {
			return drill.Report{}, err
		}
		setup.Catalog, setup.Names = catalog, names
		setup.File.Drill.Settle.Duration = 1500 * time.Millisecond // nobody should wait long to see an order lost
		report, err := drill.Run(ctx, setup, func(news drill.Progress) {
			if progress != nil {
				progress(Progress{Shop: label, Progress: news})
			}
		})
		report.Label, report.File, report.Repeat, report.Notes = label, "", "", nil
		return report, err
	}

	names := []string{"deliver", "forged"}
	for _, bug := range Bugs() {
		names = append(names, shop.Catchers()[bug])
	}
	var r Result
	if r.Buggy, err = one(Buggy, names, Bugs()); err == nil {
		r.Mended, err = one(Mended, nil, nil)
	}
	return r, err
}
