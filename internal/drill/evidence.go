package drill

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	maxLogLines = 200
	unchecked   = "not checked"
)

// finish completes the result and announces it as final.
func (t *trial) finish() {
	if len(t.events) > 0 {
		t.result.Got.Reply = t.clean(tally(t.replies))
		t.result.Got.Effect = t.clean(t.perEvent(func(e *event) string {
			if !e.counted {
				return ""
			}
			return capture.Count(e.effects, "effect")
		}))
		t.addLogs()
	}
	t.watches = nil
	result := t.result
	t.announceFor(t, Progress{Stage: Done, Result: &result})
}

// readRecords asks the probes about each event as the script left it.
func (t *trial) readRecords() {
	for _, e := range t.events {
		if !e.aside && !e.counted {
			if e.effects, e.counted = t.peek(t.effects, e); !e.counted {
				break
			}
		}
	}
	t.result.Got.Record = unchecked + ": no working [drill.stored]"
	if t.stored == nil {
		return
	}
	readable := true
	t.result.Got.Record = t.clean(t.perEvent(func(e *event) string {
		var n int64
		if readable {
			n, readable = t.peek(t.stored, e)
		}
		switch {
		case !readable:
			return ""
		case n == 0:
			return "not stored"
		}
		return "stored " + times(n)
	}))
}

// perEvent describes the events that the drill is about: each by name if they
// are few, or else in a tally. An empty description stands for not checked.
func (t *trial) perEvent(describe func(*event) string) string {
	var plain, named []string
	for _, e := range t.events {
		if e.aside {
			continue
		}
		text := describe(e)
		if text == "" {
			text = unchecked
		}
		plain, named = append(plain, text), append(named, e.name+": "+text)
	}
	if len(plain) > 1 && len(plain) <= 5 && len(slices.Compact(slices.Clone(plain))) > 1 {
		return strings.Join(named, "; ")
	}
	return tally(plain)
}

// tally writes "200 ×3, 503" in order of first appearance.
func tally(items []string) string {
	counts := map[string]int{}
	var distinct []string
	for _, item := range items {
		if counts[item]++; counts[item] == 1 {
			distinct = append(distinct, item)
		}
	}
	for i, item := range distinct {
		if counts[item] > 1 {
			distinct[i] = fmt.Sprintf("%s ×%d", item, counts[item])
		}
	}
	if len(distinct) == 0 {
		return unchecked
	}
	return strings.Join(distinct, ", ")
}

// addLogs merges in what the app wrote during the script. Later lines belong to
// other drills, unless they name one of this drill's events.
func (t *trial) addLogs() {
	ended := t.result.Started.Add(t.result.Took)
	var lines []Step
	for _, line := range t.processes.Logs("", t.result.Started, time.Time{}) {
		mentions := func(e *event) bool {
			return e.about.EventID != "" && strings.Contains(line.Text, e.about.EventID) ||
				e.about.ObjectID != "" && strings.Contains(line.Text, e.about.ObjectID)
		}
		if !line.Event && (!line.At.After(ended) || slices.ContainsFunc(t.events, mentions)) {
			lines = append(lines, Step{At: line.At, Kind: StepLog, Text: t.clean(line.Process + ": " + line.Text)})
		}
	}
	if extra := len(lines) - maxLogLines; extra > 0 {
		gap := Step{At: lines[maxLogLines/2].At, Kind: StepLog, Text: "(" + capture.Count(extra, "log line") + " left out)"}
		lines = slices.Replace(lines, maxLogLines/2, maxLogLines/2+extra, gap)
	}
	t.result.Timeline = append(t.result.Timeline, lines...)
	slices.SortStableFunc(t.result.Timeline, func(a, b Step) int { return a.At.Compare(b.At) })
}
