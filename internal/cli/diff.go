package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/diff"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) diffCommand() *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "diff (ID ID | ID/ATTEMPT ID/ATTEMPT)",
		Short: "Compare two captures, or two attempts' replies, by structure",
		Example: `  hookdrill diff 12 15
  hookdrill diff 12/1 12/2`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			first, errFirst := parseAttempt(args[0])
			second, errSecond := parseAttempt(args[1])
			archive, err := a.session.Archive(cmd.Context())
			var result diff.Result
			switch err = errors.Join(errFirst, errSecond, err); {
			case err != nil:
			case first.Number == 0 && second.Number == 0:
				result, err = archive.DiffCaptures(first.Capture, second.Capture)
			case first.Number == 0 || second.Number == 0:
				err = errors.New("give two captures, such as 12 15, or two attempts, such as 12/1 12/2")
			default:
				result, err = archive.DiffReplies(first, second)
			}
			if err != nil {
				return err
			}
			if a.printDiff(result); exitCode && !result.Same() {
				return errFailed
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with status 1 if they differ")
	return cmd
}

// parseAttempt reads ID/NUMBER, or an ID alone, for which the number is 0.
func parseAttempt(arg string) (ref engine.AttemptRef, err error) {
	id, number, isAttempt := strings.Cut(arg, "/")
	if ref.Capture, err = parseID(id); err != nil || !isAttempt {
		return ref, err
	}
	if ref.Number, err = strconv.Atoi(number); err != nil || ref.Number < 1 {
		return ref, fmt.Errorf("%q is not an attempt; write the capture's id and the attempt's number, as in 12/1", arg)
	}
	return ref, nil
}

func (a *app) printDiff(result diff.Result) {
	for _, c := range result.Changes {
		switch {
		case a.json:
			a.printJSON(c)
		case c.Kind == diff.Added:
			a.print("+ %s: %s", c.Path, c.New)
		case c.Kind == diff.Removed:
			a.print("- %s: %s", c.Path, c.Old)
		default:
			a.print("~ %s: %s → %s", c.Path, c.Old, c.New)
		}
	}
	if remark := result.Remark(); remark != "" {
		a.say("%s", remark)
	}
}
