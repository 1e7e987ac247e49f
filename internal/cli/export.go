package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/engine"
)

type exportFlags struct {
	engine.ExportRequest
	path        string
	variables   []string
	dryRun, yes bool
}

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export [QUERY | ID...] -o FILE",
		Short: "Write captures to a file to share, without credentials",
		Long: `Write captures to a file to share. The format follows the file's ending:
.hookdrill, .har, .sh (curl commands) or .http (raw HTTP).

Credentials and configured secrets are always dropped. Personal data stays unless you
give --redact. What the file holds is listed first; on a terminal you are asked before
personal data is written.`,
		Example: `  hookdrill export object:pi_1 -o incident.hookdrill --redact
  hookdrill export since:2h --dry-run
  hookdrill export 12 --format curl --to localhost:3000 -o -`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if f.Selection, err = selection(args, f.Selection); err != nil {
				return err
			}
			f.All = true
			return a.export(cmd.Context(), f)
		},
	}
	selectionFlags(cmd, &f.Selection)
	flags := cmd.Flags()
	flags.StringVarP(&f.path, "output", "o", "", "the `file` to write; - is standard output")
	flags.StringVar((*string)(&f.Format), "format", "", "hookdrill, har, curl or http, whatever the file's ending")
	flags.BoolVar(&f.Redact, "redact", false, "replace personal data with pseudonyms of the same shape")
	flags.StringArrayVar(&f.RedactPaths, "redact-path", nil, "replace the body field at this `path`, such as data.object.metadata")
	flags.StringArrayVar(&f.variables, "secret-env", nil, "also drop the secret in this environment `variable`")
	flags.StringVar(&f.To, "to", "", "the `URL` that curl commands send to (default: the captured one)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only list what would be written")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"hookdrill", "har", "curl", "http"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) export(ctx context.Context, f exportFlags) (err error) {
	toFile := f.path != "" && f.path != "-"
	if f.path == "" && !f.dryRun {
		return errors.New("name the file to write with -o, such as -o incident.hookdrill")
	}
	if toFile && f.Format == "" {
		if f.Format, err = capturefile.FormatOf(f.path); err != nil {
			return err
		}
	}
	for _, variable := range f.variables {
		secret, err := secretFrom(variable)
		if err != nil {
			return err
		}
		f.Secrets = append(f.Secrets, secret.Value)
	}
	archive, err := a.session.Archive(ctx)
	if err != nil {
		return err
	}
	review := func(p engine.Preview) error {
		if !a.json || f.path == "-" {
			a.sayPreview(p)
		}
		if f.yes || f.dryRun || !toFile || !p.HoldsPersonalData() {
			return nil
		}
		return a.confirm(ctx, "Write it with the personal data?")
	}
	var p engine.Preview
	if toFile && !f.dryRun {
		p, err = archive.Export(ctx, f.ExportRequest, f.path, review)
	} else if p, err = archive.PreviewExport(ctx, f.ExportRequest); err == nil {
		err = review(p)
	}
	switch {
	case err != nil:
	case f.path == "-" && !f.dryRun:
		f.LastID = p.LastID
		err = a.exportToStdout(ctx, archive, f.ExportRequest)
	case a.json:
		a.printJSON(p)
	case !f.dryRun:
		a.say("Wrote %s.", f.path)
	}
	return err
}

func (a *app) exportToStdout(ctx context.Context, archive *engine.Archive, req engine.ExportRequest) error {
	if a.terminal && (req.Format == capturefile.HTTP || req.Format == capturefile.HAR) {
		return errors.New("this format holds captured bytes that a terminal would obey; write it to a file or a pipe")
	}
	_, err := archive.ExportTo(ctx, req, a.stdout)
	return err
}

func (a *app) sayPreview(p engine.Preview) {
	a.say("The export holds %s.", p.Summary())
	heading := ""
	for _, f := range p.Findings {
		if f.Heading() != heading {
			heading = f.Heading()
			a.say("%s:", heading)
		}
		a.say("  %-16s %s (%s)", string(f.Kind), f.Where, capture.Count(f.Captures, "capture"))
	}
	for _, warning := range p.Warnings() {
		a.say("%s", warning)
	}
	if p.HoldsPersonalData() {
		a.say("--redact replaces the personal data with pseudonyms.")
	}
}
