package cli

import (
	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) sendCommand() *cobra.Command {
	var req engine.SendRequest
	var o sendingFlags
	cmd := &cobra.Command{
		Use:   "send PROVIDER [EVENT]",
		Short: "Send a sample event, signed as that provider would",
		Long: `Send a sample event with new ids, signed as that provider would.

With no --to it goes to the running listener, signed with its endpoint's secret.
"hookdrill providers NAME" lists a provider's sample events.`,
		Example: `  hookdrill send stripe
  hookdrill send stripe invoice.paid --to localhost:3000/webhook --secret-env STRIPE_WEBHOOK_SECRET
  hookdrill send yookassa payment.succeeded --to localhost:8000/yookassa --set object.metadata.order_id=42`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeSample,
		RunE: func(cmd *cobra.Command, args []string) error {
			if req.Provider = args[0]; len(args) > 1 {
				req.Event = args[1]
			}
			if err := o.resolve(); err != nil {
				return err
			}
			req.Destination, req.Edit, req.Sending = o.Destination, o.Edit, o.Sending
			printer := a.newReplayPrinter(o.quiet)
			return printer.finish(a.session.Send(cmd.Context(), req, printer.progress))
		},
	}
	o.register(cmd, "`URL` to send it to (default: the running listener)")
	cmd.Flags().StringVar(&req.Endpoint, "endpoint", "", "with no --to: the `name` of the listener's endpoint that gets it")
	return cmd
}

func (a *app) completeSample(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.completeProviders(cmd, args, typed)
	}
	if catalog, err := a.session.Catalog(); err == nil && len(args) == 1 {
		if p, err := catalog.Get(args[0]); err == nil {
			return p.Events(), cobra.ShellCompDirectiveNoFileComp
		}
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}
