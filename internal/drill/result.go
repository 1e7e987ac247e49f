// Package drill runs experiments on the user's own app: it sends events, breaks
// and kills things at chosen moments, and counts how often each event took
// effect. Each drill is a short script in a file of its own.
package drill

import "time"

// A Verdict is how a drill ended.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive" // the experiment proved nothing either way
	Skipped      Verdict = "skipped"      // the file or the provider does not allow it
)

// Evidence is what was expected of the app, or seen of it, in three places.
type Evidence struct {
	Reply  string `json:"reply"`  // its HTTP replies
	Record string `json:"record"` // its store of events
	Effect string `json:"effect"` // what the events did
}

// A StepKind says what a line of a timeline is about.
type StepKind string

// The kinds of step.
const (
	StepSend  StepKind = "send"  // a request and its reply
	StepFault StepKind = "fault" // something broken, stopped or killed
	StepMend  StepKind = "mend"  // something mended or restarted
	StepProbe StepKind = "probe" // what a probe showed
	StepLog   StepKind = "log"   // a line that the app wrote
)

// A Step is one line of a drill's timeline. Its text is printable.
type Step struct {
	At   time.Time
	Kind StepKind
	Text string
}

// A Result is what one drill showed. All its text is printable and holds no secret.
type Result struct {
	Drill    string
	Verdict  Verdict
	Does     string
	Expected string
	Observed string
	Want     Evidence
	Got      Evidence
	Meaning  string   // of a failure, for the business
	Advice   string   // how to mend a failure, or what to change so that the drill can tell
	Notes    []string // what is worth knowing but did not decide the verdict
	Started  time.Time
	Took     time.Duration // without the watch for late effects, which drills share
	Timeline []Step        // in order, with the app's log lines
}

// A Report is one run of drills.
type Report struct {
	Label    string // tells the runs of a demo apart
	File     string
	Endpoint string
	Provider string
	Event    string
	Target   string
	Seed     uint64
	Repeat   string // the command that repeats the run
	Named    bool   // the drills were asked for by name
	Notes    []string
	Started  time.Time
	Took     time.Duration
	Results  []Result // in the order of All
}

// Count returns how many drills ended with a verdict.
func (r *Report) Count(v Verdict) int {
	n := 0
	for i := range r.Results {
		if r.Results[i].Verdict == v {
			n++
		}
	}
	return n
}

// Verdict sums up the run. It is Pass only if something passed, nothing was
// left in doubt, and every drill that was asked for by name did run.
func (r *Report) Verdict() Verdict {
	switch {
	case r.Count(Fail) > 0:
		return Fail
	case r.Count(Inconclusive) > 0, r.Count(Pass) == 0, r.Named && r.Count(Skipped) > 0:
		return Inconclusive
	}
	return Pass
}

// A Stage is how far a drill has got.
type Stage string

// The stages, in order.
const (
	Waiting  Stage = "waiting"
	Running  Stage = "running"
	Watching Stage = "watching" // the script has ended, but a late effect may still change the verdict
	Done     Stage = "done"
)

// Progress is news from a run. Each chosen drill is first announced as Waiting.
type Progress struct {
	Drill  string // "" for news about the whole run, which is in Text
	Stage  Stage
	Text   string  // the latest step, if any
	Result *Result // set with Done, and final
}
