//go:build linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/apptest"
)

var (
	seconds = flag.Int("seconds", 5, "length of one load run")
	rounds  = flag.Int("rounds", 3, "runs of each measurement; the median is reported")
	stored  = flag.Int("stored", 1_000_000, "captures in the large store")
	peer    = flag.String("peer", "", "loopback URL of a running peer to measure as well")
	soak    = flag.Duration("soak", 0, "length of BenchmarkSoak; 0 skips it")
)

const secret = "whsec_bench_Zk3v9Qw1"

// scratch holds what benchmarks share: the program and the filled stores.
var scratch, program string

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		fmt.Fprintln(os.Stderr, serveLimit(role))
		os.Exit(1)
	}
	m.Run()
	if scratch != "" {
		_ = os.RemoveAll(scratch)
	}
}

func check(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func newCLI(b *testing.B) *apptest.CLI {
	if program == "" {
		var err error
		scratch, err = os.MkdirTemp("", "hookdrill-bench-")
		check(b, err)
		program, err = apptest.BuildCLI(scratch)
		check(b, err)
	}
	return apptest.NewCLI(b, program, "SECRET="+secret)
}

// medians takes the measurements in turn, round after round, so that each meets the same machine.
func medians(measurements ...func() float64) []float64 {
	samples := make([][]float64, len(measurements))
	for range *rounds {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	results := make([]float64, len(samples))
	for i, s := range samples {
		slices.Sort(s)
		results[i] = s[len(s)/2]
	}
	return results
}

// A target is a bound on a figure. The zero target only reports.
type target struct{ least, most float64 }

func report(work string, figure float64, t target, detail string, args ...any) {
	verdict := ""
	switch {
	case t.least > 0:
		verdict = fmt.Sprintf("at least %g: %s", t.least, met(figure >= t.least))
	case t.most > 0:
		verdict = fmt.Sprintf("at most %g: %s", t.most, met(figure <= t.most))
	}
	fmt.Printf("%-58s %8.3g  %-24s %s\n", work, figure, verdict, fmt.Sprintf(detail, args...))
}

func met(ok bool) string {
	if ok {
		return "met"
	}
	return "NOT MET"
}

func milliseconds(run func()) float64 {
	start := time.Now()
	run()
	return time.Since(start).Seconds() * 1000
}

// memory reads a figure such as VmHWM (the peak) or VmRSS of a running process, in MiB.
func memory(b *testing.B, pid int, name string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(b, err)
	return statusMiB(status, name)
}

func statusMiB(status []byte, name string) float64 {
	_, rest, _ := strings.Cut(string(status), name+":")
	kib, _ := strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64)
	return kib / 1024
}
