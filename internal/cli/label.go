package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) noteCommand() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:     "note ID [TEXT]",
		Short:   "Set or show a capture's note",
		Example: `  hookdrill note 12 "charged twice"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseID(args[0])
			switch {
			case err != nil:
				return err
			case remove && len(args) > 1:
				return errors.New("--remove takes no text")
			case len(args) == 1 && !remove:
				return a.showNote(cmd.Context(), id)
			}
			req := engine.LabelRequest{IDs: []int64{id}, SetNote: true, Note: strings.Join(args[1:], " ")}
			return a.label(cmd.Context(), req, nil)
		},
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "delete the note")
	return cmd
}

func (a *app) showNote(ctx context.Context, id int64) error {
	archive, err := a.session.Archive(ctx)
	if err != nil {
		return err
	}
	s, err := archive.Summary(id)
	switch {
	case err != nil:
	case a.json:
		a.printJSON(map[string]any{"id": id, "note": s.Note})
	default:
		for line := range strings.Lines(s.Note) {
			a.print("%s", strings.TrimRight(line, "\r\n"))
		}
	}
	return err
}

func (a *app) tagCommand() *cobra.Command {
	var req engine.LabelRequest
	var remove bool
	cmd := &cobra.Command{
		Use:   "tag (ID... | --query Q) TAG...",
		Short: "Add tags to captures, or remove them",
		Example: `  hookdrill tag 12 15 bug
  hookdrill tag --query object:pi_1 incident-7
  hookdrill tag --remove 12 bug`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ids := 0
			for ; req.Query == "" && ids < len(args); ids++ {
				if _, err := parseID(args[ids]); err != nil {
					break
				}
			}
			if ids == len(args) {
				return errors.New("give a tag after the ids; for one that is a number, select with --query id:12")
			}
			if tags := strings.Split(strings.Join(args[ids:], ","), ","); remove {
				req.RemoveTags = tags
			} else {
				req.AddTags = tags
			}
			return a.label(cmd.Context(), req, args[:ids])
		},
	}
	labelFlags(cmd, &req, &remove)
	return cmd
}

func (a *app) pinCommand() *cobra.Command {
	var req engine.LabelRequest
	cmd := &cobra.Command{
		Use:   "pin (ID... | --query Q)",
		Short: "Keep captures from retention and from delete",
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Pin = !req.Unpin
			return a.label(cmd.Context(), req, args)
		},
	}
	labelFlags(cmd, &req, &req.Unpin)
	return cmd
}

func labelFlags(cmd *cobra.Command, req *engine.LabelRequest, remove *bool) {
	cmd.Flags().StringVar(&req.Query, "query", "", "the captures that a `query` selects")
	cmd.Flags().BoolVar(remove, "remove", false, "take it off again")
}

func (a *app) label(ctx context.Context, req engine.LabelRequest, idArgs []string) error {
	ids, err := parseIDs(idArgs)
	if err != nil {
		return err
	}
	if req.IDs = append(req.IDs, ids...); (len(req.IDs) > 0) == (req.Query != "") {
		return errors.New("give either ids or --query")
	}
	n, err := a.session.Label(ctx, req)
	switch {
	case err != nil:
	case a.json:
		a.printJSON(map[string]int{"changed": n})
	default:
		a.say("Changed %s.", capture.Count(n, "capture"))
	}
	return err
}
