// Package cli is the command line: flags in, text or JSON out. It decides
// nothing that the window would have to decide again.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// A command that has already said why returns one of these. Any other error is
// printed and gives status 2.
var (
	errFailed     = errors.New("it ran and something failed") // status 1
	errCannotTell = errors.New("it could not tell")           // status 2
)

// An app is one run of the program.
type app struct {
	stdin  io.Reader
	stdout *bufio.Writer // flushed at exit, and by say and flush
	stderr io.Writer

	terminal bool // standard output is one

	data    string // --data
	json    bool   // --json
	session *control.Session
}

// Run carries out one command line and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: bufio.NewWriterSize(stdout, 64<<10), stderr: stderr}
	if file, ok := stdout.(*os.File); ok {
		a.terminal = term.IsTerminal(int(file.Fd()))
	}
	root := a.root()
	root.SetArgs(keepNegations(args))
	root.SetOut(a.stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	after := a.stdout.Flush()
	if a.session != nil {
		after = errors.Join(after, a.session.Close())
	}
	switch {
	case after != nil:
		err = after
	case err == nil:
		return 0
	case errors.Is(err, errFailed):
		return 1
	case errors.Is(err, errCannotTell):
		return 2
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "hookdrill:", capture.PrintableLines(err.Error()))
	return 2
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "hookdrill",
		Short: "Capture, verify and replay webhooks, and prove that a handler survives a crash and a retry",
		Long: `Hookdrill captures, verifies and replays webhooks, and proves that a handler
survives a crash and a retry.

Exit status: 0 done; 1 it ran and something failed; 2 it could not run, or could not tell.`,
		Example: `  hookdrill listen --forward localhost:3000/webhook
  hookdrill send stripe --to localhost:4242
  hookdrill list
  hookdrill demo`,
		Version:       engine.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			dir, err := datadir.Locate(a.data)
			a.session = control.Open(dir)
			return err
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVar(&a.data, "data", "", "data `folder` (default $"+datadir.Variable+", or the user's own)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object a line")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	group("Receive",
		a.listenCommand(),
		a.statusCommand(),
		a.tunnelCommand(),
		a.secretCommand(),
		a.providersCommand(),
	)
	group("Inspect",
		a.listCommand(),
		frugal(a.showCommand()),
		frugal(a.verifyCommand()),
		frugal(a.diffCommand()),
		a.reconcileCommand(),
	)
	group("Send",
		a.replayCommand(),
		a.sendCommand(),
		a.queueCommand(),
		a.standInCommand(),
	)
	group("Share and keep",
		frugal(a.exportCommand()),
		frugal(a.importCommand()),
		a.noteCommand(),
		a.tagCommand(),
		a.pinCommand(),
		a.deleteCommand(),
		a.retentionCommand(),
	)
	group("Diagnose",
		a.doctorCommand(),
		frugal(a.reportCommand()),
	)
	group("Break and prove",
		a.drillCommand(),
		a.initCommand(),
		a.demoCommand(),
		a.faultCommand(),
		a.processCommand(),
	)
	showUsageOnMisuse(root)
	return root
}

// showUsageOnMisuse adds a command's form to any complaint about its arguments.
func showUsageOnMisuse(cmd *cobra.Command) {
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return fmt.Errorf("%w; usage: %s", err, cmd.UseLine())
			}
			return nil
		}
	}
	for _, child := range cmd.Commands() {
		showUsageOnMisuse(child)
	}
}
