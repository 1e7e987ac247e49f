package fault_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/fault"
)

func TestMistakesAreNamed(t *testing.T) {
	for spec, want := range map[string]string{
		"drop": "drop-response", "delay": "delay=2s", "delay=2": "duration", "truncate=1": "like truncate", "status=99": "200 to 599",
		"duplicate=1": "2 to 100", "kill=app": "PROCESS@POINT", "kill=app@log:(": "missing closing", "reorder,nxt=1": `"nxt=1" is not one of`,
		"reorder,probability=NaN": "above 0", "reorder,for=1s": "only with kill", "reorder,query=since:x": "column 1", "reorder,next=0": "from 1",
	} {
		if _, err := fault.Parse(spec, time.Now()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", spec, err, want)
		}
	}
}

func TestAProbabilityGetsASeedThatIsShown(t *testing.T) {
	f, err := fault.Parse("drop-request,probability=0.5", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	if armed := new(fault.Set).Arm(f); f.Seed == 0 || !strings.HasSuffix(armed.Spec, fmt.Sprint(",seed=", f.Seed)) {
		t.Errorf("armed as %s", armed.Spec)
	}
}

func TestAFaultIsUsedUpOnlyWhereItActs(t *testing.T) {
	var set fault.Set
	for _, spec := range []string{"duplicate=3", "delay=1s", "delay=2s", "pause=app", "pause=worker", "status=503"} {
		f, err := fault.Parse(spec+",next=1", time.Now())
		if err != nil {
			t.Fatal(err)
		}
		set.Arm(f)
	}
	for i, want := range []string{"status=503", "duplicate=3 delay=1s pause=app pause=worker", "delay=2s", ""} {
		var names []string
		for _, f := range set.Decide(new(capture.Capture), nil, func(fault.Kind) bool { return true }) {
			names = append(names, f.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("request %d met %q, want %q", i+1, got, want)
		}
	}
}

func FuzzSpecReadsBackTheSame(f *testing.F) {
	for _, entry := range fault.Catalog() {
		f.Add(entry.Example)
	}
	f.Add("kill=app@log:a{1,2},for=1s,next=2,attempt=3,probability=0.25,seed=9,query=type:a,b next=1")
	f.Fuzz(func(t *testing.T, spec string) {
		first, err := fault.Parse(spec, time.Now())
		if err != nil {
			return
		}
		new(fault.Set).Arm(first)
		if second, err := fault.Parse(first.String(), time.Now()); err != nil || strings.TrimSpace(first.String()) != second.String() {
			t.Errorf("%q was written as %q and read back as %v, %v", spec, first, second, err)
		}
	})
}
