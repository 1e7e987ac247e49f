package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// sendingFlags are what replay and send share.
type sendingFlags struct {
	engine.Destination
	engine.Edit
	engine.Sending
	secretEnv, bodyFile string
	quiet               bool
}

func (o *sendingFlags) register(cmd *cobra.Command, toUsage string) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.To, "to", "", toUsage)
	f.StringVar(&o.secretEnv, "secret-env", "", "sign with the secret in this environment `variable`")
	faultFlag(cmd, &o.Faults)
	f.StringArrayVar(&o.Set, "set", nil, "change one `path=value` of a JSON or form body before signing")
	f.StringArrayVarP(&o.Headers, "header", "H", nil, "set a header, as \"`Name: value`\"; \"Name:\" removes it")
	f.StringVar(&o.bodyFile, "body-file", "", "send this `file` as the body")
	f.IntVar(&o.Times, "times", 1, "send everything this many times")
	f.IntVar(&o.Concurrency, "concurrency", 1, "requests at once; 1 keeps the order")
	f.BoolVar(&o.AsProvider, "as-provider", false, "follow the provider's timeout and retries, on a compressed clock")
	f.StringVar(&o.SignURL, "sign-url", "", "the `URL` that the app checks a signature against, or \"captured\" (default: --to)")
	paramFlag(cmd, &o.Params)
	connectionFlags(cmd, &o.Host, &o.CAFile, &o.Insecure, &o.Timeout)
	f.StringVar(&o.Who, "who", "", "who is recorded as sending (default: the system's user)")
	f.StringVar(&o.Why, "why", "", "a reason to record")
	f.BoolVarP(&o.quiet, "quiet", "q", false, "print only failures and the totals")
}

func (o *sendingFlags) resolve() error {
	if o.Times < 1 || o.Concurrency < 1 {
		return errors.New("--times and --concurrency must be 1 or more")
	}
	secret, err := secretFrom(o.secretEnv)
	if o.Secret, o.CAFile = secret.Value, absolute(o.CAFile); err != nil || o.bodyFile == "" {
		return err
	}
	file, err := os.Open(o.bodyFile)
	if err != nil {
		return err
	}
	defer file.Close()
	o.ReplaceBody = true
	o.Body, err = io.ReadAll(io.LimitReader(file, capture.MaxBody+1))
	return err
}

type replayedJSON struct {
	ID        int64  `json:"id,omitzero"`
	Position  int    `json:"position"`
	Provider  string `json:"provider"`
	EventType string `json:"event_type"`
	EventID   string `json:"event_id"`
	attemptJSON
	RetryInMS float64        `json:"retry_in_ms,omitzero"`
	Warning   string         `json:"warning,omitzero"`
	Hint      *diagnose.Hint `json:"hint,omitzero"`
}

// A replayPrinter shows a run's progress. It says each distinct warning and hint once.
type replayPrinter struct {
	*app
	quiet   bool
	warned  map[string]bool
	flushed time.Time
}

func (a *app) newReplayPrinter(quiet bool) *replayPrinter {
	return &replayPrinter{app: a, quiet: quiet, warned: map[string]bool{}}
}

func (p *replayPrinter) progress(r engine.Replayed) {
	name := fmt.Sprintf("capture %d", r.CaptureID)
	if r.CaptureID == 0 && r.Attempt.Kind == capture.KindSend {
		name = "sample"
	} else if r.CaptureID == 0 {
		name = fmt.Sprintf("request %d", r.Position)
	}
	if r.LeftOut != "" {
		p.say("Left out %s: %s.", name, r.LeftOut)
		return
	}
	switch at := &r.Attempt; {
	case p.quiet && at.Failure() == "" && r.Hint == nil:
	case p.json:
		p.printJSON(replayedJSON{r.CaptureID, r.Position, r.Provider, r.EventType, r.EventID, attemptAsJSON(at), milliseconds(r.RetryIn), r.Warning, r.Hint})
	default:
		line := describeAttempt(at)
		if !r.Final {
			line += " · the provider retries after " + r.RetryIn.String()
		}
		count := ""
		if r.Total > 1 {
			count = fmt.Sprintf("[%d/%d] ", r.Done, r.Total)
		}
		p.print("%s%s → %s: %s", count, strings.TrimSpace(name+" "+r.EventType), at.URL, line)
		if !at.Acknowledged && r.Total == 1 {
			p.printReply(at.Reply)
		}
		if r.Hint != nil && !p.warned[r.Hint.Cause] && len(p.warned) < 3 {
			p.warned[r.Hint.Cause] = true
			p.print("  Hint: %s %s", r.Hint.Cause, r.Hint.Advice)
		}
	}
	if r.Warning != "" && !p.warned[r.Warning] && len(p.warned) < 3 {
		p.warned[r.Warning] = true
		p.say("Warning: %s: %s.", name, r.Warning)
	}
	if r.Attempt.Took > 10*time.Millisecond || r.Done < 100 || time.Since(p.flushed) > 100*time.Millisecond {
		p.flushed = time.Now()
		p.flush()
	}
}

// finish says the totals and turns them into an exit status.
func (p *replayPrinter) finish(s engine.ReplaySummary, err error) error {
	if err != nil {
		return err
	}
	for _, f := range s.Faults {
		if f.Fired == 0 {
			p.say("The fault %s never fired.", f.Spec)
		} else if strings.Contains(f.Spec, "seed=") {
			p.say("Fault %s fired %s.", f.Spec, capture.Count(f.Fired, "time"))
		}
	}
	if s.Sent+s.LeftOut > 1 || s.Cancelled {
		p.say("Sent %d: %d acknowledged, %d failed. Left out %d.", s.Sent, s.Acknowledged, s.Failed, s.LeftOut)
	}
	switch {
	case s.Cancelled:
		p.say("Cancelled before the end.")
		return errCannotTell
	case s.Sent == 0:
		p.say("Nothing was sent.")
		return errCannotTell
	case s.Failed > 0:
		return errFailed
	}
	return nil
}
