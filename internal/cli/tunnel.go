package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
)

func tunnelFlags(cmd *cobra.Command, spec *kinds.Spec) {
	f := cmd.Flags()
	f.StringVar(&spec.URL, "public-url", "", "your reserved ngrok `URL`; or, with no tunnel, the URL of your own proxy")
	f.IntVar(&spec.Hops, "trusted-hops", 0, "how many of your proxies append to X-Forwarded-For (default: trust none)")
	f.StringArrayVar(&spec.Proxies, "trusted-proxy", nil, "a `network` besides loopback that your proxy connects from")
	f.StringVar(&spec.Server, "ssh-server", "", "localhost.run (default), pinggy, or [user@]`host`[:port]")
	f.StringVar(&spec.Remote, "ssh-remote", "", "[host:]`port` to listen on at the SSH server")
	f.StringVar(&spec.KeyFile, "ssh-key", "", "private key `file` (default: the SSH agent's keys and the usual files)")
	f.StringVar(&spec.Program, "cloudflared", "", "the cloudflared `program` (default: the one in PATH)")
}

type tunnelJSON struct {
	Kind    string       `json:"kind,omitzero"`
	State   tunnel.State `json:"state"`
	URL     string       `json:"url,omitzero"`
	Message string       `json:"message,omitzero"`
	Since   time.Time    `json:"since,omitzero"`
}

func tunnelAsJSON(s tunnel.Status) tunnelJSON {
	return tunnelJSON{s.Kind, s.State, s.URL, s.Message, s.Since}
}

func (a *app) tunnelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tunnel",
		Short: "Show when the tunnel was up and down; open or close the running listener's",
		Example: `  hookdrill tunnel
  hookdrill tunnel open ngrok
  hookdrill tunnel close`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.printTunnelLog(cmd) },
	}
	var spec kinds.Spec
	open := &cobra.Command{
		Use:       "open [ngrok|cloudflare|ssh]",
		Short:     "Make the running listener public, and print its URL",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: kinds.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				spec.Kind = args[0]
			}
			if err := spec.Check(); err != nil {
				return err
			}
			resolved, err := spec.Resolve()
			if err != nil {
				return err
			}
			status, err := a.session.OpenTunnel(cmd.Context(), engine.TunnelRequest{Spec: resolved})
			if err != nil {
				return err
			}
			if a.json {
				a.printJSON(tunnelAsJSON(status))
			} else if a.print("%s", status.URL); status.Message != "" {
				a.say("%s", status.Message)
			}
			return nil
		},
	}
	tunnelFlags(open, &spec)
	cmd.AddCommand(open, &cobra.Command{
		Use:   "close",
		Short: "Make the running listener local again",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.session.CloseTunnel(cmd.Context()) },
	})
	return cmd
}

func (a *app) printTunnelLog(cmd *cobra.Command) error {
	archive, err := a.session.Archive(cmd.Context())
	if err != nil {
		return err
	}
	log, err := archive.TunnelLog(50)
	for _, c := range log {
		if a.json {
			a.printJSON(tunnelJSON{c.Kind, tunnel.State(c.State), c.URL, c.Message, c.At})
		} else {
			a.print("%s  %-10s  %-10s  %s  %s", c.At.Format(time.DateTime), c.Kind, c.State, c.URL, c.Message)
		}
	}
	if err == nil && len(log) == 0 {
		a.say("No tunnel has been opened with this data folder.")
	}
	return err
}
