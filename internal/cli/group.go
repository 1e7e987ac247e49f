package cli

import (
	"cmp"
	"context"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
)

type groupJSON struct {
	By       engine.Grouping `json:"group"`
	Provider string          `json:"provider"`
	Key      string          `json:"key"`
	Captures []summaryJSON   `json:"captures"`
}

// listGroups prints the captures of each event or object together; with last, only the last groups.
func (a *app) listGroups(ctx context.Context, query string, by engine.Grouping, last int) error {
	archive, err := a.session.Archive(ctx)
	if err != nil {
		return err
	}
	groups, err := archive.LastGroups(ctx, query, by, last)
	if err != nil {
		return err
	}
	if len(groups) == 0 && !a.json {
		a.say("No capture matches.")
	} else if !a.json {
		a.printSummaryHeading()
	}
	for _, g := range groups {
		summaries, err := archive.Summaries(g.IDs)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		a.printGroup(by, g, summaries)
	}
	return nil
}

func (a *app) printGroup(by engine.Grouping, g engine.Group, summaries []capture.Summary) {
	if a.json {
		j := groupJSON{By: by, Provider: g.Provider, Key: g.Key}
		for i := range summaries {
			j.Captures = append(j.Captures, summaryAsJSON(&summaries[i]))
		}
		a.printJSON(j)
		return
	}
	a.print("\n%s %s (%s)", string(by), cmp.Or(g.Key, "not known"), capture.Count(len(summaries), "capture"))
	for i := range summaries {
		a.printSummary(&summaries[i])
	}
}
