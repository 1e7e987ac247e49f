package drill

import (
	"fmt"
	"io"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// briefTimeline is how many steps of a drill the terminal shows unless asked for all.
const briefTimeline = 24

// Summary counts the verdicts in a sentence, such as "12 passed, 1 failed in 6.2 s".
func (r *Report) Summary() string {
	parts := []string{fmt.Sprintf("%d passed", r.Count(Pass))}
	for _, kind := range []struct {
		verdict Verdict
		word    string
	}{{Fail, "failed"}, {Inconclusive, "inconclusive"}, {Skipped, "skipped"}} {
		if n := r.Count(kind.verdict); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, kind.word))
		}
	}
	return strings.Join(parts, ", ") + " in " + capture.Elapsed(r.Took)
}

// Offset says when a step came, counted from the start of its drill.
func (r *Result) Offset(s Step) string {
	return fmt.Sprintf("%+.3fs", s.At.Sub(r.Timeline[0].At).Seconds())
}

// A Detail is how much WriteTable says below its table.
type Detail int

// The amounts of detail.
const (
	Problems Detail = iota // what failed or is in doubt, with the end of its timeline
	Meanings               // only what each failure means and how to mend it
	Everything
)

// WriteTable writes a report for a terminal: a line for each drill, then the details.
func WriteTable(w io.Writer, r *Report, detail Detail) error {
	var b strings.Builder
	if r.Label != "" {
		fmt.Fprintf(&b, "The %s shop: ", r.Label)
	}
	fmt.Fprintf(&b, "%s %s to %s\n\n", r.Provider, r.Event, r.Target)
	const row = "%-15s %-13s %6s  %s\n"
	fmt.Fprintf(&b, row, "DRILL", "RESULT", "TIME", "OBSERVED")
	for i := range r.Results {
		result := &r.Results[i]
		took := ""
		if result.Verdict != Skipped {
			took = fmt.Sprintf("%.1fs", result.Took.Seconds())
		}
		fmt.Fprintf(&b, row, result.Drill, result.Verdict, took, result.Observed)
	}

	// Drills that lack a baseline all have the same cause, which is told once.
	told := map[string]bool{}
	for i := range r.Results {
		result := &r.Results[i]
		cause := strings.TrimPrefix(result.Observed, noBaseline) + result.Advice
		if told[cause] && result.Verdict != Pass {
			continue
		}
		told[cause] = true
		if text := result.details(detail); text != "" {
			fmt.Fprintf(&b, "\n%s: %s\n%s", result.Drill, result.Verdict, text)
		}
	}

	b.WriteString("\n")
	for _, note := range r.Notes {
		b.WriteString(note + "\n")
	}
	fmt.Fprintf(&b, "%s.\n", r.Summary())
	if r.Repeat != "" {
		fmt.Fprintf(&b, "Seed %d. To repeat: %s\n", r.Seed, capture.Printable(r.Repeat))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (r *Result) details(detail Detail) string {
	var b strings.Builder
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-9s %s\n", label, text)
		}
	}
	full := detail == Everything || detail == Problems && (r.Verdict == Fail || r.Verdict == Inconclusive)
	line("Meaning", r.Meaning)
	line("To do", r.Advice)
	for _, note := range r.Notes {
		line("Note", note)
	}
	if !full || r.Verdict == Skipped {
		return b.String()
	}
	line("Expected", r.Expected)
	line("Observed", r.Observed)
	for _, place := range r.Places() {
		line(place.Name, "expected: "+place.Want+"; observed: "+place.Got)
	}
	steps := r.Timeline
	if extra := len(steps) - briefTimeline; extra > 0 && detail != Everything {
		line("", "("+capture.Count(extra, "earlier step")+"; --verbose shows all)")
		steps = steps[extra:]
	}
	for _, s := range steps {
		fmt.Fprintf(&b, "  %9s %-5s %s\n", r.Offset(s), s.Kind, s.Text)
	}
	return b.String()
}

// A Place is one row of a result's evidence.
type Place struct{ Name, Want, Got string }

// Places sets what was expected beside what was observed. It is empty for a drill that sent nothing.
func (r *Result) Places() []Place {
	if r.Got == (Evidence{}) {
		return nil
	}
	return []Place{{"Reply", r.Want.Reply, r.Got.Reply}, {"Record", r.Want.Record, r.Got.Record}, {"Effect", r.Want.Effect, r.Got.Effect}}
}
