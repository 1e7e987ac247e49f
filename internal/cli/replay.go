package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) replayCommand() *cobra.Command {
	var req engine.ReplayRequest
	var o sendingFlags
	cmd := &cobra.Command{
		Use:   "replay (ID... | --all | --query Q | --file F)",
		Short: "Send captures again; with a secret, signed afresh",
		Long: `Send captures again, and record each attempt with its reply.

Without a secret the bytes are the captured ones. --all, --query and --file
leave out what an endpoint refused, because signing it afresh would turn a
forgery into a valid event. Exits 1 unless every request is acknowledged by its
provider's own rule.`,
		Example: `  hookdrill replay 12 --to localhost:3000 --secret-env STRIPE_WEBHOOK_SECRET
  hookdrill replay --query 'type:invoice.* since:1h' --to localhost:3000/webhook --speed 10
  hookdrill replay 12 --to localhost:3000 --fault drop-response,attempt=1 --as-provider
  hookdrill replay --file incident.hookdrill --to localhost:3000 --secret-env TEST_SECRET`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.IDs, err = parseIDs(args); err != nil {
				return err
			}
			if many := req.All || req.Query != "" || req.File != ""; many == (len(args) > 0) {
				return errors.New("name the captures in one way: by id, or with --all, --query or --file")
			}
			if err := o.resolve(); err != nil {
				return err
			}
			req.File, req.Destination, req.Edit, req.Sending = absolute(req.File), o.Destination, o.Edit, o.Sending
			printer := a.newReplayPrinter(o.quiet)
			return printer.finish(a.session.Replay(cmd.Context(), req, printer.progress))
		},
	}
	f := cmd.Flags()
	f.BoolVar(&req.All, "all", false, "every capture")
	f.StringVar(&req.Query, "query", "", "the captures that a `query` selects; it can also narrow --file")
	f.StringVar(&req.File, "file", "", "the captures in a `file`, without importing them")
	o.register(cmd, "your app's `URL`: an origin keeps the captured path, a URL with a path replaces it (default: the endpoint's target)")
	f.BoolVar(&o.Sign, "sign", false, "sign with the endpoint's saved secret, or for a public-key scheme the local test key")
	f.Float64Var(&o.Speed, "speed", 0, "keep the recorded pace, this many times as fast (default: no waiting)")
	a.providerFlag(cmd, &req.Provider, "treat every capture as this provider's")
	return cmd
}
