package engine

import (
	"context"
	"slices"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// LastGroups returns the last so many of Groups, or with 0 all, without reading every capture.
func (a *Archive) LastGroups(ctx context.Context, text string, by Grouping, last int) ([]Group, error) {
	if last <= 0 || by != ByEvent && by != ByObject {
		return a.Groups(ctx, text, by)
	}
	var groups []Group
	met := map[[2]string]Group{}
	for s, err := range a.Find(ctx, text, Page{Newest: true}) {
		if err != nil {
			return nil, err
		}
		key := [2]string{s.Provider, by.key(&s)}
		g, found := met[key]
		switch {
		case key[1] == "":
			g = Group{Provider: key[0], IDs: []int64{s.ID}}
		case found:
		case len(met) > 2*last+100: // so many began long ago that one scan is quicker
			all, err := a.Groups(ctx, text, by)
			return all[max(len(all)-last, 0):], err
		default:
			if g, err = a.groupOf(ctx, text, by, &s); err != nil {
				return nil, err
			}
			met[key] = g
		}
		if len(g.IDs) > 0 && g.IDs[0] == s.ID {
			if groups = append(groups, g); len(groups) == last {
				break
			}
		}
	}
	slices.Reverse(groups)
	return groups, nil
}

// groupOf looks a capture's group up in the index.
func (a *Archive) groupOf(ctx context.Context, text string, by Grouping, s *capture.Summary) (Group, error) {
	g := Group{Provider: s.Provider, Key: by.key(s)}
	for other, err := range a.Find(ctx, by.Query(s)+" "+text, Page{}) {
		if err != nil {
			return g, err
		}
		if other.Provider == g.Provider { // a query ignores its case
			g.IDs = append(g.IDs, other.ID)
		}
	}
	return g, nil
}
