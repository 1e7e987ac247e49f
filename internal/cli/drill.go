package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) drillCommand() *cobra.Command {
	var req engine.DrillRequest
	var junit, html string
	var verbose bool
	var list strings.Builder
	var names []string
	for _, d := range drill.All() {
		fmt.Fprintf(&list, "  %-15s %s\n", d.Name, d.Expects)
		names = append(names, d.Name+"\t"+d.Expects)
	}
	cmd := &cobra.Command{
		Use:   "drill [NAME...]",
		Short: "Prove that your handler survives crashes, outages and retries",
		Long: `Send events to your own app, break and kill things at chosen moments, and count
how often each event took effect. With no name, run all that the file allows.
"hookdrill init" writes that file.

The drills, and what each expects:
` + list.String() + `
Exit status: 1 if a drill failed; 2 if one was inconclusive, none ran, or a named one was skipped.`,
		Example: `  hookdrill drill
  hookdrill drill lost-reply kill-sweep --verbose
  hookdrill drill -f ci/hookdrill.toml --junit drills.xml --html drills.html`,
		ValidArgsFunction: cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.File, err = filepath.Abs(req.File); err != nil {
				return err
			}
			req.Names, req.Env = args, os.Environ()
			report, err := a.session.Drill(cmd.Context(), req, a.drillProgress)
			if len(report.Results) == 0 {
				return err
			}
			detail := drill.Problems
			if verbose {
				detail = drill.Everything
			}
			return cmp.Or(errors.Join(
				err, a.printReport(&report, detail),
				saveReport(junit, func(w io.Writer) error { return drill.WriteJUnit(w, &report) }),
				saveReport(html, func(w io.Writer) error { return drill.WriteHTML(w, &report) }),
			), map[drill.Verdict]error{drill.Fail: errFailed, drill.Inconclusive: errCannotTell}[report.Verdict()])
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&req.File, "file", "f", config.DefaultName, "the `file` with the [drill] table")
	flags.StringVar(&junit, "junit", "", "also write JUnit XML to this `file`")
	flags.StringVar(&html, "html", "", "also write a self-contained HTML report to this `file`")
	flags.Uint64Var(&req.Seed, "seed", 0, "repeat the run that printed this `number`")
	flags.BoolVar(&req.AllowRemote, "allow-remote", false, "allow a target that is not on this machine")
	flags.BoolVarP(&verbose, "verbose", "v", false, "show every drill's whole timeline")
	return cmd
}

// drillProgress says what is under way. A verdict is shown only once it is final.
func (a *app) drillProgress(p drill.Progress) {
	switch {
	case p.Drill == "":
		a.say("%s", p.Text)
	case p.Stage == drill.Running && p.Text == "":
		a.say("running %s", p.Drill)
	}
}

func (a *app) printReport(report *drill.Report, detail drill.Detail) error {
	if !a.json {
		a.say("")
		return drill.WriteTable(a.stdout, report, detail)
	}
	err := drill.WriteJSON(a.stdout, report)
	a.say("%s.", report.Summary())
	if report.Repeat != "" {
		a.say("Seed %d. To repeat: %s", report.Seed, report.Repeat)
	}
	return err
}

// saveReport does nothing for an empty path.
func saveReport(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var text bytes.Buffer
	if err := cmp.Or(write(&text), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}
