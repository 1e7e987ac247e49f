package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func TestTheLastGroupsAreTheEndOfAllGroups(t *testing.T) {
	r, rng, file := openRig(t, datadir.Dir(t.TempDir())), rand.New(rand.NewPCG(1, 1)), "hookdrill 1\n"
	for i := range 300 {
		// Every event has come before by the end, and some captures have no object.
		file += fmt.Sprintf("capture\nreceived 2020-01-01T00:00:00Z\nprovider stripe\nevent evt_%d\nmethod POST\ntarget /%d\n", i%150, rng.IntN(2))
		if n := rng.IntN(60); n > 5 {
			file += fmt.Sprintf("object pi*%d\n", n)
		}
		file += fmt.Sprintf("body %d\nend\n", i)
	}
	must(r.Import(t.Context(), engine.ImportRequest{Text: file}))(t)
	for _, by := range []engine.Grouping{engine.ByEvent, engine.ByObject} {
		for _, text := range []string{"", "path:/1"} {
			all := must(r.Archive().Groups(t.Context(), text, by))(t)
			for _, last := range []int{1, 7, 1000} {
				got := must(r.Archive().LastGroups(t.Context(), text, by, last))(t)
				if diff := cmp.Diff(all[max(len(all)-last, 0):], got); diff != "" || len(got) == 0 {
					t.Errorf("the last %d of %q by %s: %s", last, text, by, diff)
				}
			}
		}
	}
}
