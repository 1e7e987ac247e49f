package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/query"
)

// A Grouping says which id makes captures belong together.
type Grouping string

// The groupings.
const (
	ByEvent  Grouping = "event"  // an event with its retries
	ByObject Grouping = "object" // everything that happened to one payment or order
)

func (g Grouping) key(s *capture.Summary) string {
	if g == ByEvent {
		return s.EventID
	}
	return s.ObjectID
}

// Query returns the query for all captures in the same group as s.
func (g Grouping) Query(s *capture.Summary) string {
	if g.key(s) == "" {
		return fmt.Sprintf("id:%d", s.ID)
	}
	return fmt.Sprintf("provider:%s %s:%s", query.Quote(s.Provider), g, query.Quote(g.key(s)))
}

// A Group is the captures of one event or object.
type Group struct {
	Provider string
	Key      string  // "" for a capture that has no such id, which stands alone
	IDs      []int64 // oldest first
}

// Groups returns the captures that a query selects, grouped, in the order of each group's first.
func (a *Archive) Groups(ctx context.Context, text string, by Grouping) ([]Group, error) {
	if by != ByEvent && by != ByObject {
		return nil, fmt.Errorf("captures can be grouped by event or by object, not by %q", by)
	}
	var groups []Group
	index := map[[2]string]int{}
	for s, err := range a.Find(ctx, text, Page{}) {
		if err != nil {
			return nil, err
		}
		key := [2]string{s.Provider, by.key(&s)}
		i, found := index[key]
		if !found {
			i, groups = len(groups), append(groups, Group{Provider: key[0], Key: key[1]})
		}
		if key[1] != "" {
			index[key] = i
		}
		groups[i].IDs = append(groups[i].IDs, s.ID)
	}
	return groups, nil
}

// LastGroups returns the last so many of Groups, or with 0 all, without reading every capture.
func (a *Archive) LastGroups(ctx context.Context, text string, by Grouping, last int) ([]Group, error) {
	if last <= 0 || by != ByEvent && by != ByObject {
		return a.Groups(ctx, text, by)
	}
	// Going from the newest back, a group is whole once its first capture is met.
	type growing struct {
		first int64
		ids   []int64
	}
	var groups []Group
	met := map[[2]string]*growing{}
	for s, err := range a.Find(ctx, text, Page{Newest: true}) {
		if err != nil {
			return nil, err
		}
		key := [2]string{s.Provider, by.key(&s)}
		g := met[key]
		switch {
		case key[1] == "":
			g = &growing{first: s.ID}
		case g != nil:
		case len(met) > 2*last+100: // so many began long ago that one scan is quicker
			all, err := a.Groups(ctx, text, by)
			return all[max(len(all)-last, 0):], err
		default:
			g = new(growing)
			if g.first, err = a.firstInGroup(ctx, text, by, &s); err != nil {
				return nil, err
			}
			met[key] = g
		}
		if g.ids = append(g.ids, s.ID); g.first == s.ID {
			slices.Reverse(g.ids)
			if groups = append(groups, Group{key[0], key[1], g.ids}); len(groups) == last {
				break
			}
		}
	}
	slices.Reverse(groups)
	return groups, nil
}

// firstInGroup asks the index for the oldest capture of the group that s is in.
func (a *Archive) firstInGroup(ctx context.Context, text string, by Grouping, s *capture.Summary) (int64, error) {
	for other, err := range a.Find(ctx, by.Query(s)+" "+text, Page{Before: s.ID}) {
		if err != nil || other.Provider == s.Provider { // a query ignores its case
			return other.ID, err
		}
	}
	return s.ID, nil
}
