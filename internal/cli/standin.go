package cli

import (
	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) standInCommand() *cobra.Command {
	var req engine.StandInRequest
	cmd := &cobra.Command{
		Use:   "stand-in",
		Short: "Serve YooKassa's and Stripe's GET-object calls from what was captured or sent",
		Long: `Serve YooKassa's (/v3) and Stripe's (/v1) GET-object calls on loopback, from what
was captured or sent, so that a handler which re-reads the object works offline.

Beside a running listener or window, this starts or changes its stand-in and
returns. Otherwise it serves until interrupted.`,
		Example: `  hookdrill stand-in
  hookdrill stand-in --fail 500
  hookdrill stand-in --stop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.session.StandIn(cmd.Context(), req)
			switch {
			case err != nil || req.Stop:
				return err
			case a.json:
				a.printJSON(map[string]string{"url": s.URL, "failure": s.Failure})
			default:
				a.print("%s", s.URL)
			}
			if a.session.IsOwner() {
				a.say("Serving until interrupted.")
				<-cmd.Context().Done()
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&req.Addr, "addr", engine.DefaultStandInAddr, "loopback `address`")
	cmd.Flags().StringVar(&req.Failure, "fail", "", "fail every call: 500, timeout, moved-on or unknown")
	cmd.Flags().BoolVar(&req.Stop, "stop", false, "stop the running one")
	return cmd
}
