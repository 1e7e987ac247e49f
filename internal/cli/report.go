package cli

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) reportCommand() *cobra.Command {
	var (
		req            engine.ReportRequest
		runbook        bool
		output, format string
	)
	cmd := &cobra.Command{
		Use:   "report (ID | --runbook)",
		Short: "Write up one incident, or an integration's runbook, with no secrets",
		Example: `  hookdrill report 12 -f hookdrill.toml -o incident.html
  hookdrill report --runbook -f hookdrill.toml > RUNBOOK.md`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch {
			case runbook == (len(args) == 1):
				return errors.New("give either a capture's id or --runbook")
			case !runbook && req.Endpoint != "":
				return errors.New("--endpoint goes with --runbook")
			case !runbook:
				if req.ID, err = parseID(args[0]); err != nil {
					return err
				}
			}
			if req.Format, err = diagnose.ParseFormat(cmp.Or(format, filepath.Ext(output))); err != nil {
				return err
			}
			text, err := a.session.Report(cmd.Context(), req)
			switch {
			case err != nil:
			case output != "" && output != "-":
				if err = datadir.WriteFile(output, []byte(text)); err == nil {
					a.say("Wrote %s.", output)
				}
			case a.json:
				a.printJSON(map[string]string{"format": string(req.Format), "report": text})
			default:
				_, err = a.stdout.WriteString(text)
			}
			return err
		},
	}
	f := cmd.Flags()
	f.BoolVar(&runbook, "runbook", false, "write the runbook: events, URL, source check, acknowledgement, retries and recovery")
	f.StringVar(&req.Endpoint, "endpoint", "", "the runbook's only endpoint, by `name`")
	f.StringVarP(&req.File, "file", "f", "", "a hookdrill.toml `file` to take probes and endpoints from (default: the running listener's)")
	f.StringVarP(&output, "output", "o", "", "write to this .md or .html `file`")
	f.StringVar(&format, "format", "", "markdown or html (default: by the file's ending, or markdown)")
	return cmd
}
