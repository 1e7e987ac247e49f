package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/process"
)

func (a *app) processCommand() *cobra.Command {
	list := func(cmd *cobra.Command, _ []string) error {
		all, err := a.session.Process(cmd.Context(), engine.ProcessRequest{Action: engine.List})
		a.printProcesses(all)
		return err
	}
	cmd := &cobra.Command{
		Use:   "process",
		Short: "Start, stop, pause and kill your handler and worker",
		Long: `Act on the [[process]] entries of the running listener's hookdrill.toml. Each action
covers the whole process tree. With no NAME it applies to every entry.`,
		Example: `  hookdrill listen -f hookdrill.toml &
  hookdrill process kill worker
  hookdrill process logs app`,
		Args: cobra.NoArgs,
		RunE: list,
	}
	cmd.AddCommand(&cobra.Command{Use: "list", Short: "List the processes with their state", Args: cobra.NoArgs, RunE: list}, a.processLogsCommand())
	for _, action := range [][2]string{
		{engine.Start, "Start it and wait until it is ready"},
		{engine.Stop, "Ask it to finish, and kill it after five seconds"},
		{engine.Kill, "End it with no warning, as a crash would"},
		{engine.Pause, "Freeze it, as a breakpoint would"},
		{engine.Resume, "Let a paused one go on"},
		{engine.Restart, "Stop it, then start it"},
	} {
		cmd.AddCommand(&cobra.Command{
			Use: action[0] + " [NAME]", Short: action[1], Args: optionalName,
			RunE: func(cmd *cobra.Command, args []string) error {
				all, err := a.session.Process(cmd.Context(), engine.ProcessRequest{Action: action[0], Name: append(args, "")[0]})
				a.printProcesses(all)
				return err
			},
		})
	}
	return cmd
}

// optionalName keeps a script's unset variable from meaning every process.
func optionalName(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && args[0] == "" {
		return errors.New("the name is empty; leave it out to mean every process")
	}
	return cobra.MaximumNArgs(1)(cmd, args)
}

type processJSON struct {
	Name    string        `json:"name"`
	Role    string        `json:"role"`
	Run     string        `json:"run"`
	State   process.State `json:"state"`
	Since   time.Time     `json:"since,omitzero"`
	PID     int           `json:"pid,omitzero"`
	Starts  int           `json:"starts"`
	Message string        `json:"message,omitzero"`
}

func (a *app) printProcesses(all []process.Status) {
	width := 0
	for _, p := range all {
		width = max(width, len(p.Name))
	}
	for _, p := range all {
		if a.json {
			a.printJSON(processJSON(p))
			continue
		}
		detail := "never started"
		if !p.Since.IsZero() {
			detail = "since " + p.Since.Format(time.TimeOnly)
		}
		if p.PID != 0 {
			detail += fmt.Sprintf(", pid %d", p.PID)
		}
		if p.Message != "" {
			detail += ": " + p.Message
		}
		a.print("%-*s  %-7s  %-8s  %s", width, p.Name, p.Role, string(p.State), detail)
	}
}

func (a *app) processLogsCommand() *cobra.Command {
	var tail uint
	cmd := &cobra.Command{
		Use: "logs [NAME]", Short: "Print its output, with times", Args: optionalName,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Logs alone would answer "nothing" where no process can exist.
			if _, err := a.session.Process(cmd.Context(), engine.ProcessRequest{Action: engine.List}); err != nil {
				return err
			}
			lines, err := a.session.Logs(cmd.Context(), engine.LogsRequest{Name: append(args, "")[0]})
			if tail > 0 && tail < uint(len(lines)) {
				lines = lines[len(lines)-int(tail):]
			}
			for _, l := range lines {
				if a.json {
					a.printJSON(lineJSON(l))
				} else {
					a.print("%s", describeLine(l, preciseTime))
				}
			}
			return err
		},
	}
	cmd.Flags().UintVarP(&tail, "tail", "n", 0, "print only the last `number` of lines")
	return cmd
}

type lineJSON struct {
	At      time.Time `json:"at"`
	Process string    `json:"process"`
	Text    string    `json:"text"`
	Event   bool      `json:"event,omitzero"`
}

// describeLine sets Hookdrill's own lines, such as "killed", apart from the process's.
func describeLine(l process.Line, timeLayout string) string {
	separator := "|"
	if l.Event {
		separator = "*"
	}
	return fmt.Sprintf("%s %s %s %s", l.At.Format(timeLayout), l.Process, separator, l.Text)
}
