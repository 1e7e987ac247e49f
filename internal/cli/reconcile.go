package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) reconcileCommand() *cobra.Command {
	var req engine.ReconcileRequest
	var keyEnv string
	var all bool
	cmd := &cobra.Command{
		Use:   "reconcile",
		Short: "Find events that Stripe, YooKassa or GitHub has and that never arrived or never took effect",
		Long: `List the provider's events for a period, read-only, and show those that were never
captured or never took effect. Effects are known only from the [drill.effects]
probe of a hookdrill.toml.

Recovering an event stores it as a capture marked as rebuilt; replay sends it.
Exits 1 if an event is missing or did not take effect exactly once.`,
		Example: `  hookdrill reconcile --provider stripe --key-env STRIPE_API_KEY --since 7d --type 'payment_intent.*'
  hookdrill reconcile -f hookdrill.toml --endpoint payments --key-env YOOKASSA_SHOP --recover-all
  hookdrill reconcile --provider github --key-env GITHUB_TOKEN --hook acme/shop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			key, err := secretFrom(keyEnv)
			if err != nil {
				return fmt.Errorf("--key-env: %s", strings.TrimPrefix(err.Error(), "--secret-env: "))
			}
			req.Credentials, req.File, req.Env = key.Value, absolute(req.File), os.Environ()
			result, err := a.session.Reconcile(cmd.Context(), req, func(p engine.ReconcileProgress) {
				if p.Wait > 0 {
					a.say("The API asks for a pause; waiting %s.", p.Wait.Round(time.Second))
				} else if p.Listed%1000 == 0 {
					a.say("%d events so far.", p.Listed)
				}
			})
			if err != nil {
				return err
			}
			return a.printReconciliation(&result, all)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	a.providerFlag(cmd, &req.Provider, "stripe, yookassa or github (default: the endpoint's)")
	f.StringVar(&keyEnv, "key-env", "", "environment `variable` with the API's credentials: Stripe's key, YooKassa's SHOP_ID:SECRET_KEY or a GitHub token")
	f.StringVar(&req.Hook, "hook", "", "GitHub's webhook: `OWNER/REPO` or ORG, then :ID if there are several")
	f.StringVar(&req.Since, "since", "", "start of the period: an age such as 12h, or a `time` such as 2026-05-31 (default 3d)")
	f.StringVar(&req.Until, "until", "", "end of the period, as an age or a `time` (default: now)")
	f.StringSliceVar(&req.Types, "type", nil, "only these event `types`; * stands for any text")
	f.StringVarP(&req.File, "file", "f", "", "a hookdrill.toml `file` with the endpoint and the [drill.effects] probe")
	f.StringVar(&req.Endpoint, "endpoint", "", "the endpoint's `name`, if several fit")
	f.BoolVar(&all, "all", false, "also show the events with nothing wrong, as --json does")
	f.StringSliceVar(&req.Recover, "recover", nil, "store the events with these `ids` as rebuilt captures")
	f.BoolVar(&req.RecoverAll, "recover-all", false, "store every missing event as a rebuilt capture")
	f.StringVar(&req.APIURL, "api-url", "", "`URL` of the API, such as GitHub Enterprise Server's (default: the provider's own)")
	return cmd
}

type reconciledJSON struct {
	EventID   string         `json:"event_id"`
	EventType string         `json:"event_type"`
	ObjectID  string         `json:"object_id"`
	At        time.Time      `json:"at"`
	Arrival   engine.Arrival `json:"arrival"`
	CaptureID int64          `json:"capture_id,omitzero"`
	Missing   bool           `json:"missing"`
	Effect    engine.Effect  `json:"effect"`
	Times     *int64         `json:"times"` // null when unknown
	Notes     []string       `json:"notes"`
}

func (a *app) printReconciliation(r *engine.Reconciliation, all bool) (status error) {
	var missing bool
	for i := range r.Events {
		event := &r.Events[i]
		if missing = missing || event.Missing(); event.Wrong() {
			status = errFailed
		}
		if a.json {
			line := reconciledJSON{event.EventID, event.EventType, event.ObjectID, event.At, event.Arrival, event.CaptureID, event.Missing(), event.Effect, &event.Times, event.Notes}
			if event.Effect == engine.EffectUnknown {
				line.Times = nil
			}
			a.printJSON(line)
		} else if all || event.Wrong() || len(event.Notes) > 0 && event.Effect != engine.EffectDone {
			a.print("%s  %s  %s  %s", event.At.Local().Format(time.DateTime), event.EventType, event.EventID, event.Words())
		}
	}
	a.say("%s", r.Summary())
	for _, note := range r.Notes {
		a.say("%s", note)
	}
	if missing {
		a.say("To store the missing ones as captures, add --recover ID or --recover-all.")
	}
	if len(r.Recovered) > 0 {
		a.say("To send the %s, run: hookdrill replay --query 'via:reconcile id:%d..%d' --to URL --secret-env VAR",
			capture.Count(len(r.Recovered), "recovered event"), r.Recovered[0], r.Recovered[len(r.Recovered)-1])
	}
	if r.ProbeFailure != "" {
		a.say("%s", r.ProbeFailure)
	}
	if r.ProbeFailure != "" || r.Partial {
		return cmp.Or(status, errCannotTell)
	}
	return status
}
