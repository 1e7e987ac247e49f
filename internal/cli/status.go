package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/scrub"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Say what is listening, whether it is public, and what waits",
		Long:    "Say what is listening, whether it is public, and what waits. Exits 1 if nothing listens.",
		Example: "  hookdrill status --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.session.Status(cmd.Context(), engine.StatusRequest{})
			if err != nil {
				return err
			}
			if a.json {
				a.printJSON(statusAsJSON(&s))
			} else {
				a.describeStatus(a.print, &s, false)
				a.print("Stored: %s, %s, in %s", capture.Count(s.Stored.Count, "capture"), capture.ByteSize(s.Stored.Bytes), string(a.session.Dir()))
			}
			if !s.Listening {
				return errFailed
			}
			return nil
		},
	}
}

func (a *app) describeStatus(line func(string, ...any), s *engine.Status, goingPublic bool) {
	switch {
	case !s.Listening:
		line("Nothing is listening.")
	case goingPublic || s.Tunnel.State == tunnel.Off && s.NetworkAddr != "":
		line("Listening on %s", s.LocalURL)
	case s.Tunnel.State == tunnel.Off:
		line("Listening on %s (local only; nothing is public)", s.LocalURL)
	default:
		line("Listening on %s\nTunnel %s is %s: %s", s.LocalURL, s.Tunnel.Kind, string(s.Tunnel.State), strings.TrimSpace(s.Tunnel.URL+" "+s.Tunnel.Message))
	}
	if s.NetworkAddr != "" {
		line("Other machines on the network can reach it, at %s.", s.NetworkAddr)
	}
	mask := scrub.NewMask() // these lines often end up in a log
	for _, ep := range s.Endpoints {
		secrets, target := "no secret", "no target"
		if len(ep.Secrets) > 0 {
			secrets = "secret " + strings.Join(ep.Secrets, ", ")
		}
		if ep.Forward != "" {
			target = ep.Mode + " to " + mask.URL(ep.Forward)
		}
		if ep.Health != engine.HealthUnknown {
			target += " (" + string(ep.Health) + ")"
		}
		line("  %s %s: %s, %s, %s", ep.Name, mask.URL(ep.Path), cmp.Or(ep.Provider, "any provider"), cmp.Or(ep.Problem, secrets), target)
	}
	if s.MetricsURL != "" {
		line("Metrics: %s", s.MetricsURL)
	}
	if s.StandIn.URL != "" {
		line("Provider API stand-in: %s", s.StandIn.URL)
	}
	for _, f := range s.Faults {
		line("Fault armed: %s", f.Spec)
	}
	if s.Paused || s.Backlog.Waiting+s.Backlog.Dead > 0 {
		line("%s", describeQueue(s))
	}
	for _, alert := range s.Alerts {
		line("ALERT: %s", alert.Text)
	}
}

type statusJSON struct {
	Listening  bool           `json:"listening"`
	LocalURL   string         `json:"local_url,omitzero"`
	Tunnel     tunnelJSON     `json:"tunnel"`
	MetricsURL string         `json:"metrics_url,omitzero"`
	StandInURL string         `json:"stand_in_url,omitzero"`
	Endpoints  []endpointJSON `json:"endpoints"`
	Faults     []faultJSON    `json:"faults"`
	Queue      queueJSON      `json:"queue"`
	Alerts     []string       `json:"alerts"`
	Captures   int64          `json:"captures"`
}

type endpointJSON struct {
	Name     string        `json:"name"`
	Path     string        `json:"path"`
	Provider string        `json:"provider"`
	Forward  string        `json:"forward"`
	Mode     string        `json:"mode"`
	Secrets  []string      `json:"secret_labels"`
	Health   engine.Health `json:"health"`
}

func statusAsJSON(s *engine.Status) statusJSON {
	j := statusJSON{
		Listening: s.Listening, LocalURL: s.LocalURL, Tunnel: tunnelAsJSON(s.Tunnel), MetricsURL: s.MetricsURL,
		StandInURL: s.StandIn.URL, Queue: queueAsJSON(s), Captures: s.Stored.Count,
	}
	for _, ep := range s.Endpoints {
		j.Endpoints = append(j.Endpoints, endpointJSON{ep.Name, ep.Path, ep.Provider, ep.Forward, ep.Mode, ep.Secrets, ep.Health})
	}
	for _, f := range s.Faults {
		j.Faults = append(j.Faults, faultJSON(f))
	}
	for _, alert := range s.Alerts {
		j.Alerts = append(j.Alerts, alert.Text)
	}
	return j
}
