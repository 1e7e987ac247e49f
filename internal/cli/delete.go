package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) deleteCommand() *cobra.Command {
	var req engine.DeleteRequest
	var dryRun, yes bool
	cmd := &cobra.Command{
		Use:   "delete (ID... | QUERY | --all)",
		Short: "Delete captures for good",
		Long: `Delete captures with their attempts, for good. Those that are pinned or undelivered
(waiting, dead letters, recovered and not yet replayed) are spared unless you give --force.`,
		Example: `  hookdrill delete 12 15
  hookdrill delete verdict:invalid until:7d --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.Selection, err = selection(args, req.Selection); err != nil {
				return err
			}
			return a.delete(cmd.Context(), req, dryRun, !yes && len(req.IDs) == 0 && a.interactive())
		},
	}
	selectionFlags(cmd, &req.Selection)
	cmd.Flags().BoolVar(&req.Force, "force", false, "also those that are pinned or undelivered")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only count them")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) delete(ctx context.Context, req engine.DeleteRequest, dryRun, ask bool) (err error) {
	var result engine.Deleted
	verb := "Would delete"
	if dryRun || ask {
		archive, err := a.session.Archive(ctx)
		if err != nil {
			return err
		}
		if result, err = archive.PreviewDelete(ctx, req); err != nil {
			return err
		}
	}
	if !dryRun {
		if result.Deleted > 0 {
			err = a.confirm(ctx, fmt.Sprintf("Delete %s for good?", capture.Count(result.Deleted, "capture")))
		}
		if err != nil {
			return err
		}
		verb = "Deleted"
		result, err = a.session.Delete(ctx, req) // one that is cut short says how far it got
	}
	switch {
	case err != nil && result.Deleted == 0:
	case a.json:
		a.printJSON(map[string]any{"deleted": result.Deleted, "spared": result.Spared, "dry_run": dryRun})
	case result.Spared > 0:
		a.say("%s %s, sparing %d pinned or undelivered; --force deletes those too.", verb, capture.Count(result.Deleted, "capture"), result.Spared)
	default:
		a.say("%s %s.", verb, capture.Count(result.Deleted, "capture"))
	}
	return err
}
