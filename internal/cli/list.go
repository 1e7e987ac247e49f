package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) listCommand() *cobra.Command {
	var last int
	var group string
	cmd := &cobra.Command{
		Use:   "list [QUERY]",
		Short: "List the captures that match a query, oldest first",
		Long: `List the captures that match a query, oldest first. All of its conditions must hold.

  word, "two words"   anywhere in the request or note, in any case or escaping
  field:a,b  field:a* either value; * is any text
  -condition          it must not hold (put -- before a -word, or it is read as flags)
  body.a.b=1          also header.NAME and query.NAME, with != < <= > >=

Fields: id provider type event object endpoint verdict state status answered attempts
method path size via source tag note reason since until is`,
		Example: `  hookdrill list
  hookdrill list provider:stripe 'type:invoice.*' since:2h
  hookdrill list body.data.object.id=pi_1 --group object
  hookdrill list --last 20 --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if group != "" {
				return a.listGroups(cmd.Context(), strings.Join(args, " "), engine.Grouping(group), last)
			}
			return a.list(cmd, strings.Join(args, " "), last)
		},
	}
	cmd.Flags().IntVarP(&last, "last", "n", 0, "only the newest `N` matches")
	cmd.Flags().StringVar(&group, "group", "", "list the captures of each event or object together; the `id` is event or object")
	return cmd
}

func (a *app) list(cmd *cobra.Command, query string, last int) error {
	archive, err := a.session.Archive(cmd.Context())
	if err != nil {
		return err
	}
	var page engine.Page
	if last > 0 {
		newest, err := archive.List(cmd.Context(), query, engine.Page{Newest: true, Limit: last})
		if err != nil {
			return err
		}
		if slices.Reverse(newest); len(newest) > 0 {
			page = engine.Page{After: newest[0].ID - 1, Limit: last}
		}
	}
	found := 0
	for s, err := range archive.Find(cmd.Context(), query, page) {
		if err != nil {
			return err
		}
		if found++; found == 1 && !a.json {
			a.printSummaryHeading()
		}
		if a.printSummary(&s); found <= 20 {
			a.flush() // a long search shows its first hits as it finds them
		}
	}
	switch {
	case found > 0 || a.json:
	case query == "":
		a.say("No captures yet. Start `hookdrill listen`, then try `hookdrill send stripe`.")
	default:
		a.say("No capture matches.")
	}
	return nil
}
