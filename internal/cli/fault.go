package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/fault"
)

type faultJSON struct {
	ID        int        `json:"id"`
	Kind      fault.Kind `json:"fault"`
	Spec      string     `json:"spec"`
	Fired     int        `json:"fired"`
	Remaining int        `json:"remaining,omitzero"`
}

func faultHelp() string {
	var b strings.Builder
	b.WriteString("List, arm and clear the running listener's faults. They act on live requests and on\nreplays, and end with the run.\n\n")
	for _, entry := range fault.Catalog() {
		fmt.Fprintf(&b, "  %-16s %s\n", entry.Example, entry.Effect)
	}
	return b.String() + `
A fault fires every time until it is cleared, unless conditions follow it:

  ,next=3          the next three requests
  ,attempt=2       the second attempt at an event
  ,probability=0.2 at random; add ,seed=7 to repeat a run
  ,for=5s          bring a killed or paused process back after this long
  ,query=QUERY     requests that match; it must come last`
}

func (a *app) faultCommand() *cobra.Command {
	list := func(cmd *cobra.Command, _ []string) error {
		s, err := a.session.Status(cmd.Context(), engine.StatusRequest{})
		if a.printFaults(s.Faults); err == nil && len(s.Faults) == 0 {
			a.say("No fault is armed.")
		}
		return err
	}
	cmd := &cobra.Command{
		Use:   "fault",
		Short: "List, arm and clear faults",
		Long:  faultHelp(),
		Example: `  hookdrill fault arm drop-response,next=1
  hookdrill fault arm 'status=503,query=type:invoice.*' kill=worker@acked,for=2s
  hookdrill fault clear`,
		Args: cobra.NoArgs,
		RunE: list,
	}
	cmd.AddCommand(&cobra.Command{Use: "list", Short: "List the armed faults", Args: cobra.NoArgs, RunE: list}, &cobra.Command{
		Use:               "arm SPEC...",
		Aliases:           []string{"add"},
		Short:             "Arm faults",
		Long:              faultHelp(),
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFaults,
		RunE: func(cmd *cobra.Command, args []string) error {
			armed, err := a.session.ArmFaults(cmd.Context(), args)
			a.printFaults(armed)
			return err
		},
	}, &cobra.Command{
		Use:   "clear [ID...]",
		Short: "Clear these faults; with none, clear all and resume the processes that they paused",
		RunE:  a.clearFaults,
	})
	return cmd
}

func (a *app) clearFaults(cmd *cobra.Command, args []string) error {
	var ids []int
	for _, arg := range args {
		id, err := strconv.Atoi(arg)
		if err != nil {
			return fmt.Errorf("%q is not a fault's id; `hookdrill fault` shows them", arg)
		}
		ids = append(ids, id)
	}
	n, err := a.session.ClearFaults(cmd.Context(), ids)
	switch {
	case err != nil:
	case n == 0 && len(ids) > 0:
		err = errors.New("no armed fault has that id; `hookdrill fault` shows them")
	case a.json:
		a.printJSON(map[string]int{"cleared": n})
	default:
		a.say("Cleared %s.", capture.Count(n, "fault"))
	}
	return err
}

func (a *app) printFaults(faults []fault.Armed) {
	for _, f := range faults {
		if a.json {
			a.printJSON(faultJSON(f))
			continue
		}
		left := "until cleared"
		if f.Remaining > 0 {
			left = strconv.Itoa(f.Remaining) + " to go"
		}
		a.print("%3d  %s  (fired %d, %s)", f.ID, f.Spec, f.Fired, left)
	}
}
