package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/query"
	"github.com/hookdrill/hookdrill/internal/store"
)

const (
	mostArrivals = 50              // of one event that its chain looks at, the latest
	afterReply   = 2 * time.Second // for which a process's lines still belong to an attempt
	shownLines   = 60
)

// A DiagnoseRequest names a capture.
type DiagnoseRequest struct {
	ID   int64
	File string // a hookdrill.toml whose probes to ask, in place of the owner's
}

// A Diagnosis is what is known of one capture's event.
type Diagnosis struct {
	Chain diagnose.Chain
	Logs  []process.Line // see RelevantLines
}

// evidence gathers a capture and the other arrivals of its event.
func (a *Archive) evidence(ctx context.Context, id int64, readings Readings) (diagnose.Evidence, error) {
	r, err := a.Record(id)
	e := diagnose.Evidence{Record: r, Stored: readings.Stored, Effects: readings.Effects, Settle: readings.Settle}
	if err != nil || r.EventID == "" || r.Refused {
		return e, err
	}
	first := cmp.Or(r.DuplicateOf, r.ID)
	for s, err := range a.Find(ctx, "event:"+query.Quote(r.EventID), Page{Limit: mostArrivals, Newest: true}) {
		if err != nil {
			return e, err
		}
		if s.ID == r.ID || s.Refused || cmp.Or(s.DuplicateOf, s.ID) != first {
			continue
		}
		other, err := a.reader.Outline(s)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return e, err
		}
		e.Others = append(e.Others, other)
	}
	return e, nil
}

// Diagnose traces a capture's event, given what the probes said and what the processes printed.
func (a *Archive) Diagnose(ctx context.Context, id int64, readings Readings, lines []process.Line) (Diagnosis, error) {
	e, err := a.evidence(ctx, id, readings)
	if err != nil {
		return Diagnosis{}, err
	}
	return Diagnosis{diagnose.Trace(e), RelevantLines(e.Record, lines)}, nil
}

// RelevantLines keeps the latest of the lines that were written during or just
// after one of a capture's attempts, or that name its event or object.
func RelevantLines(r *capture.Record, lines []process.Line) []process.Line {
	const distinctive = 6 // an id shorter than this would match unrelated numbers
	names := func(text, id string) bool { return len(id) >= distinctive && strings.Contains(text, id) }
	attempts := r.Attempts[max(0, len(r.Attempts)-shownLines):]
	lines = slices.DeleteFunc(slices.Clone(lines), func(l process.Line) bool {
		return !names(l.Text, r.EventID) && !names(l.Text, r.ObjectID) && !slices.ContainsFunc(attempts, func(a capture.Attempt) bool {
			return !l.At.Before(a.StartedAt) && (a.Outcome == capture.InFlight || l.At.Sub(a.StartedAt) <= a.Took+afterReply)
		})
	})
	return lines[max(0, len(lines)-shownLines):]
}
