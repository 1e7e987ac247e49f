package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/scrub"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
)

type listenOptions struct {
	request   engine.ListenRequest
	endpoint  config.Endpoint
	secretEnv []string
	tunnel    kinds.Spec
	standIn   string
	noStart   bool
	quiet     bool
}

func (a *app) listenCommand() *cobra.Command {
	var o listenOptions
	cmd := &cobra.Command{
		Use:   "listen",
		Short: "Capture, verify and forward requests; local only unless asked",
		Long: `Capture, verify and forward requests until interrupted.

The endpoints come from the flags, else from the file named with -f, else from
what was set up in the window. With -f, the file's processes are started too.
Nothing is public without --tunnel or --public-url.`,
		Example: `  hookdrill listen
  hookdrill listen --tunnel ngrok --provider stripe --secret-env STRIPE_WEBHOOK_SECRET --forward localhost:3000/webhook
  hookdrill listen -f hookdrill.toml --fault drop-response,next=1`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if slices.ContainsFunc(strings.Fields("forward provider secret-env mode host ca-file insecure timeout once max-attempts param api-url"), cmd.Flags().Changed) {
				o.request.Override = o.override
			}
			return a.listen(cmd.Context(), &o)
		},
	}
	f, ep := cmd.Flags(), &o.endpoint
	f.SortFlags = false
	f.StringVar(&o.request.Addr, "addr", "", "local `address` (default "+engine.DefaultAddr+")")
	f.StringVarP(&o.request.File, "file", "f", "", "a hookdrill.toml `file` with endpoints and processes")
	f.StringVar(&ep.Forward, "forward", "", "`URL` of your app")
	a.providerFlag(cmd, &ep.Provider, "the provider's `name` (default: recognise each request)")
	f.StringArrayVar(&o.secretEnv, "secret-env", nil, "environment `variable` that holds the secret; repeat it during a rotation")
	f.StringVar(&ep.Mode, "mode", "", "relay: the provider gets the app's reply (default); queue: it is acknowledged at once and Hookdrill retries")
	faultFlag(cmd, &o.request.Faults)
	f.StringVar(&o.tunnel.Kind, "tunnel", "", "get a public URL: ngrok, cloudflare or ssh")
	tunnelFlags(cmd, &o.tunnel)
	connectionFlags(cmd, &ep.Host, &ep.CAFile, &ep.Insecure, &ep.Timeout.Duration)
	f.BoolVar(&ep.Once, "once", false, "deliver each event id once")
	f.IntVar(&ep.MaxAttempts, "max-attempts", 0, "failed deliveries before a capture is a dead letter (default 10)")
	paramFlag(cmd, &ep.Params)
	f.StringVar(&ep.APIURL, "api-url", "", "`URL` at which to re-read objects, in place of the provider's API")
	f.StringVar(&o.standIn, "stand-in", "", "serve the provider API stand-in on this loopback `address`")
	f.StringVar(&o.request.Metrics, "metrics", "", "serve Prometheus metrics on this loopback `address`")
	f.DurationVar(&o.request.Thresholds.Age, "alert-age", 0, "alert when a capture has waited this long (default 2m)")
	f.IntVar(&o.request.Thresholds.Percent5xx, "alert-5xx", 0, "alert when more than this `percent` of replies are 5xx (default 20)")
	f.BoolVar(&o.noStart, "no-start", false, "do not start the file's processes")
	f.BoolVarP(&o.quiet, "quiet", "q", false, "print no line for each capture")
	return cmd
}

func (o *listenOptions) override(ep *config.Endpoint) {
	given := &o.endpoint
	ep.Forward, ep.Provider, ep.Mode = cmp.Or(given.Forward, ep.Forward), cmp.Or(given.Provider, ep.Provider), cmp.Or(given.Mode, ep.Mode)
	ep.Host, ep.CAFile, ep.APIURL = cmp.Or(given.Host, ep.Host), cmp.Or(absolute(given.CAFile), ep.CAFile), cmp.Or(given.APIURL, ep.APIURL)
	ep.Timeout, ep.MaxAttempts = cmp.Or(given.Timeout, ep.Timeout), cmp.Or(given.MaxAttempts, ep.MaxAttempts)
	ep.Insecure, ep.Once = given.Insecure || ep.Insecure, given.Once || ep.Once
	if len(o.secretEnv) > 0 {
		ep.SecretEnv, ep.OtherSecretEnv = o.secretEnv[0], o.secretEnv[1:]
	}
	if given.Params != nil {
		ep.Params = given.Params
	}
}

func (a *app) listen(ctx context.Context, o *listenOptions) error {
	for _, variable := range o.secretEnv {
		if _, err := secretFrom(variable); err != nil {
			return err
		}
	}
	public := o.tunnel.Kind != "" || o.tunnel.URL != ""
	if o.tunnel.Kind != "" && !slices.Contains(kinds.Names(), o.tunnel.Kind) {
		return errors.New("--tunnel must be ngrok, cloudflare or ssh")
	}
	if err := o.tunnel.Check(); err != nil {
		return err
	}
	e, err := a.session.Own(ctx, func(pid int) { a.say("Waiting for another Hookdrill (process %d) to finish its command.", pid) })
	if err != nil {
		return err
	}
	watch := e.Subscribe(a.followed(o.quiet))
	if err := e.Listen(o.request); err != nil {
		return err
	}
	if o.standIn != "" {
		if _, err := a.session.StandIn(ctx, engine.StandInRequest{Addr: o.standIn}); err != nil {
			return err
		}
	}
	status, err := a.session.Status(ctx, engine.StatusRequest{})
	if err != nil {
		return err
	}
	a.describeStatus(a.say, &status, public)

	var starting sync.WaitGroup
	defer starting.Wait()
	if public {
		starting.Go(func() {
			// A tunnel that was tried has announced its own failure.
			if tried, err := a.session.OpenTunnel(ctx, engine.TunnelRequest{Spec: o.tunnel}); tried.State == "" {
				e.Report(err)
			}
		})
	}
	if len(status.Processes) > 0 && o.request.File != "" && !o.noStart {
		starting.Go(func() {
			_, err := a.session.Process(ctx, engine.ProcessRequest{Action: engine.Start})
			e.Report(err)
		})
	}
	// What it prints often ends up in a log, and many providers put a token in the URL.
	mask := scrub.NewMask()
	watch(ctx, func(c engine.Change) {
		for i := 0; i < len(c.Captures) && !a.json; i++ {
			c.Captures[i].Target = mask.URL(c.Captures[i].Target)
		}
		a.printChange(c)
	})
	return nil
}

// followed says what listen prints as it happens.
func (a *app) followed(quiet bool) engine.WatchRequest {
	switch {
	case quiet:
		return engine.WatchRequest{}
	case a.json:
		return engine.WatchRequest{Captures: 20_000, Lines: true}
	}
	return engine.WatchRequest{Captures: 50, Lines: true} // a terminal shows no more than 1,000 lines a second
}

func (a *app) printChange(c engine.Change) {
	for _, n := range c.Notices {
		label := map[engine.Level]string{engine.Alert: "ALERT: ", engine.Failure: "Error: "}[n.Level]
		a.say("%s %s%s", n.At.Format(time.TimeOnly), label, n.Text)
	}
	for _, l := range c.Lines {
		a.say("%s", describeLine(l, time.TimeOnly))
	}
	for i := range c.Captures {
		a.printSummary(&c.Captures[i])
	}
	if c.Skipped > 0 {
		a.say("… and %d more; `hookdrill list` has them all", c.Skipped)
	}
	a.flush()
}
