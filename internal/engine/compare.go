package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diff"
	"github.com/hookdrill/hookdrill/internal/query"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// DiffCaptures compares two captures' requests.
func (a *Archive) DiffCaptures(first, second int64) (diff.Result, error) {
	x, errX := a.reader.Capture(first)
	y, errY := a.reader.Capture(second)
	if err := errors.Join(errX, errY); err != nil {
		return diff.Result{}, err
	}
	return a.masked(diff.Requests(&x.Request, &y.Request))
}

// An AttemptRef names one attempt of a capture.
type AttemptRef struct {
	Capture int64
	Number  int // from 1
}

// DiffReplies compares what came back from two attempts.
func (a *Archive) DiffReplies(first, second AttemptRef) (diff.Result, error) {
	x, errX := a.attempt(first)
	y, errY := a.attempt(second)
	if err := errors.Join(errX, errY); err != nil {
		return diff.Result{}, err
	}
	result := diff.Replies(x.Reply, y.Reply)
	if x.Outcome != y.Outcome {
		outcome := diff.Change{Path: "outcome", Kind: diff.Changed, Old: string(x.Outcome), New: string(y.Outcome)}
		result.Changes = append([]diff.Change{outcome}, result.Changes...)
	}
	return a.masked(result)
}

func (a *Archive) attempt(ref AttemptRef) (capture.Attempt, error) {
	r, err := a.Record(ref.Capture)
	if err != nil {
		return capture.Attempt{}, err
	}
	for _, attempt := range r.Attempts {
		if attempt.Number == ref.Number {
			return attempt, nil
		}
	}
	return capture.Attempt{}, fmt.Errorf("capture %d has no attempt %d: it has %s", ref.Capture, ref.Number, capture.Count(len(r.Attempts), "attempt"))
}

// masked says that a credential header differs without showing it.
func (a *Archive) masked(result diff.Result) (diff.Result, error) {
	catalog, err := a.Catalog()
	if err != nil {
		return diff.Result{}, err
	}
	tokens := catalog.Credentials().Headers
	for i, c := range result.Changes {
		if name, ok := strings.CutPrefix(c.Path, "header."); !ok || !scrub.IsCredential(name, tokens...) {
			continue
		}
		for _, value := range []*string{&result.Changes[i].Old, &result.Changes[i].New} {
			if *value != "" {
				*value = "(hidden)"
			}
		}
	}
	return result, nil
}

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
