package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
)

type queueJSON struct {
	Waiting int64     `json:"waiting"`
	Dead    int64     `json:"dead"`
	Oldest  time.Time `json:"oldest_waiting,omitzero"`
	Paused  bool      `json:"paused"`
}

func queueAsJSON(s *engine.Status) queueJSON {
	return queueJSON{s.Backlog.Waiting, s.Backlog.Dead, s.Backlog.Oldest, s.Paused}
}

func describeQueue(s *engine.Status) string {
	text := fmt.Sprintf("Queue: %d waiting", s.Backlog.Waiting)
	if s.Backlog.Waiting > 0 {
		text += ", the oldest for " + capture.Elapsed(time.Since(s.Backlog.Oldest))
	}
	text += "; " + capture.Count(s.Backlog.Dead, "dead letter")
	if s.Paused {
		text += "; delivery is paused"
	}
	return text
}

func (a *app) queueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queue",
		Short: "Show the backlog and dead letters; pause, resume and retry",
		Example: `  hookdrill queue
  hookdrill queue dead
  hookdrill queue retry --all
  hookdrill queue pause`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.session.Status(cmd.Context(), engine.StatusRequest{})
			switch {
			case err != nil:
				return err
			case a.json:
				a.printJSON(queueAsJSON(&s))
			default:
				a.print("%s", describeQueue(&s))
			}
			return nil
		},
	}
	listing := func(use, short, query string) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return a.list(cmd, query, 0) }}
	}
	pausing := func(use, short string, paused bool) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			err := a.session.PauseDelivery(cmd.Context(), paused)
			if err == nil {
				a.say("Delivery %sd.", use)
			}
			return err
		}}
	}
	cmd.AddCommand(
		listing("list", "List what waits", "state:verifying,ready,delivering,retrying"),
		listing("dead", "List the dead letters", "state:dead"),
		pausing("pause", "Keep storing and acknowledging, but deliver nothing", true),
		pausing("resume", "Deliver again", false),
		a.retryCommand(),
	)
	return cmd
}

func (a *app) retryCommand() *cobra.Command {
	var s engine.Selection
	cmd := &cobra.Command{
		Use:   "retry (ID... | QUERY | --all)",
		Short: "Put dead letters back in the queue",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if s, err = selection(args, s); err != nil {
				return err
			}
			n, err := a.session.Retry(cmd.Context(), s)
			if err != nil {
				return err
			}
			if n == 0 && len(s.IDs) > 0 {
				return errors.New("none of those is a dead letter or being retried; `hookdrill replay` sends any capture")
			}
			if a.json {
				a.printJSON(map[string]int{"requeued": n})
			} else {
				a.say("%s back in the queue.", capture.Count(n, "capture"))
			}
			status, err := a.session.Status(cmd.Context(), engine.StatusRequest{})
			if err == nil && n > 0 && !status.Listening {
				a.say("They go out when `hookdrill listen` or the window next runs.")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&s.All, "all", false, "every dead letter")
	cmd.Flags().StringVar(&s.Query, "query", "", "those that a `query` selects")
	return cmd
}
