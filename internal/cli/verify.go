package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/provider"
)

func (a *app) verifyCommand() *cobra.Command {
	var req engine.VerifyRequest
	var variable string
	cmd := &cobra.Command{
		Use:   "verify ID",
		Short: "Check a capture again, and say why it fails",
		Long: `Check a capture again as of its arrival, and show the signed string with the
received and computed signatures. On a mismatch, try the likely mistakes and
name the one that makes it match. A capture that proves valid is stored as such.

Exit status: 0 valid; 1 invalid; 2 it cannot be told.`,
		Example: `  hookdrill verify 12
  hookdrill verify 12 --secret-env STRIPE_WEBHOOK_SECRET`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.ID, err = parseID(args[0]); err != nil {
				return err
			}
			if req.Secret, err = secretFrom(variable); err != nil {
				return err
			}
			v, err := a.session.Verify(cmd.Context(), req)
			if err != nil {
				return err
			}
			a.printVerified(req.ID, &v)
			switch v.Verdict {
			case capture.Valid:
				return nil
			case capture.Invalid:
				return errFailed
			}
			return errCannotTell
		},
	}
	cmd.Flags().StringVar(&variable, "secret-env", "", "environment `variable` that holds a secret to try in place of the endpoint's")
	a.providerFlag(cmd, &req.Provider, "judge it as a request from the provider of this `name`")
	return cmd
}

func (a *app) printVerified(id int64, v *engine.Verified) {
	if v.Kept {
		defer a.say("No secret is at hand, so this is the stored verdict. Give one with --secret-env to check again.")
	}
	if a.json {
		a.printJSON(struct {
			ID int64 `json:"id"`
			provider.Explanation
			Before capture.Verdict `json:"stored_verdict"`
		}{id, v.Explanation, v.Before.Verdict})
		return
	}
	a.print("#%d %s: %s", id, string(v.Verdict), v.Reason)
	facts := [][2]string{{"Provider", v.Provider}, {"Proof", v.Scheme}}
	if v.Before.Verdict != v.Verdict {
		facts = append(facts, [2]string{"Was", string(v.Before.Verdict) + ": " + v.Before.Reason})
	}
	signed := capture.Shorten(v.Signed, 400)
	if signed != v.Signed {
		signed += " (" + capture.ByteSize(int64(v.SignedSize)) + " in all)"
	}
	facts = append(facts, [2]string{"Signed string", strings.NewReplacer("\r", `\r`, "\n", `\n`).Replace(signed)})
	for _, signature := range v.Received {
		facts = append(facts, [2]string{"Received", signature})
	}
	if v.Computed != "" {
		facts = append(facts, [2]string{"Computed", v.Computed + " (with " + cmp.Or(v.Secret, "the secret") + ")"})
	}
	a.printFacts(append(facts, [2]string{"Not covered", strings.Join(v.Uncovered, "; ")}, [2]string{"Cause", v.Finding}))
}

// printFacts prints labelled lines, leaving out the empty ones.
func (a *app) printFacts(facts [][2]string) {
	width := 0
	for _, fact := range facts {
		width = max(width, len(fact[0]))
	}
	for _, fact := range facts {
		if fact[1] != "" {
			a.print("  %-*s  %s", width, fact[0], fact[1])
		}
	}
}
