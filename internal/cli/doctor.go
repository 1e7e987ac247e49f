package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) doctorCommand() *cobra.Command {
	var req engine.DoctorRequest
	cmd := &cobra.Command{
		Use:   "doctor [URL]",
		Short: "Check an address as a provider would meet it",
		Long: `Check an address as a provider would meet it: name, port, TLS, redirects, timing
and the acknowledgement. It sends one GET and one marked POST that is not an event.

With no URL it makes a round trip through the running listener's tunnel, and lists
what to check when nothing has arrived.

Exits 0 if the route works, 1 if it does not, and 2 if that cannot be told.`,
		Example: `  hookdrill doctor https://shop.example/webhooks/yookassa --provider yookassa
  hookdrill doctor`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if req.URL = args[0]; req.URL == "" {
					return errors.New("the URL is empty")
				}
			}
			req.CAFile = absolute(req.CAFile)
			checkup, err := a.session.Doctor(cmd.Context(), req)
			if err == nil {
				err = a.printCheckup(checkup)
			}
			if req.URL == "" && cmd.Context().Err() == nil {
				if failed := a.printSilence(cmd.Context()); failed != nil {
					return failed
				}
			}
			return err
		},
	}
	a.providerFlag(cmd, &req.Provider, "apply the rules of the provider with this `name`")
	cmd.Flags().StringVar(&req.CAFile, "ca-file", "", "PEM `file` of a private CA that the provider trusts")
	return cmd
}

func (a *app) printCheckup(c diagnose.Checkup) error {
	if a.json {
		for _, check := range c.Checks {
			a.printJSON(check)
		}
		result := map[diagnose.State]string{diagnose.Confirmed: diagnose.Pass, diagnose.Failed: diagnose.Fail, diagnose.Unknown: diagnose.Untold}
		a.printJSON(diagnose.Check{Name: "route", Result: result[c.Route], Detail: c.Summary()})
	} else {
		a.print("%s", c.URL)
		for _, check := range c.Checks {
			if a.print("  %-7s  %-15s  %s", check.Result, check.Name, check.Detail); check.Advice != "" {
				a.print("%28s%s", "", check.Advice)
			}
		}
		a.print("\n%s\n", c.Summary())
	}
	return map[diagnose.State]error{diagnose.Failed: errFailed, diagnose.Unknown: errCannotTell}[c.Route]
}

func (a *app) printSilence(ctx context.Context) error {
	archive, err := a.session.Archive(ctx)
	if err != nil {
		return err
	}
	silence, err := archive.Silence()
	if err != nil {
		return err
	}
	if a.json {
		a.printJSON(silence)
		return nil
	}
	for _, p := range silence.Periods {
		a.print("Tunnel %s", p.String())
	}
	a.print("If nothing has arrived, go through these:")
	for _, check := range silence.Checks {
		a.print("  - %s", check)
	}
	return nil
}
