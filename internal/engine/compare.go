package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diff"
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

// masked says that a credential in a head differs without showing it.
func (a *Archive) masked(result diff.Result) (diff.Result, error) {
	catalog, err := a.Catalog()
	if err != nil {
		return diff.Result{}, err
	}
	places, mask := catalog.Credentials(), scrub.NewMask()
	tokens := map[string][]string{"header": places.Headers, "trailer": places.Headers, "query": places.Query}
	for i, c := range result.Changes {
		part, name, _ := strings.Cut(c.Path, ".")
		own, named := tokens[part]
		for _, value := range []*string{&result.Changes[i].Old, &result.Changes[i].New} {
			if part == "path" || part == "target" {
				*value = mask.URL(*value)
			} else if named && *value != "" && scrub.IsCredential(name, own...) {
				*value = "(hidden)"
			}
		}
	}
	return result, nil
}
