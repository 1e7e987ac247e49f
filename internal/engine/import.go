package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// importTurn is the longest that an import keeps an arriving request waiting.
const importTurn = 50 * time.Millisecond

// An ImportRequest gives captures in any format that capturefile reads.
type ImportRequest struct {
	Path string // absolute
	Text string // pasted, when there is no Path
}

// Imported says what an import did.
type Imported struct {
	Added   int   `json:"added"`
	Known   int   `json:"known"` // here already
	FirstID int64 `json:"first_id,omitzero"`
	LastID  int64 `json:"last_id,omitzero"`
	// Rebuilt and Incomplete count those of the file's captures.
	Rebuilt    int `json:"rebuilt"`
	Incomplete int `json:"incomplete"`
}

// Summary says it in a sentence or two.
func (i Imported) Summary() string {
	text := "Imported " + capture.Count(i.Added, "capture")
	switch {
	case i.Added == 1:
		text += fmt.Sprintf(" (id %d)", i.FirstID)
	case i.Added > 1:
		text += fmt.Sprintf(" (ids %d to %d)", i.FirstID, i.LastID)
	}
	if i.Known > 0 {
		text += fmt.Sprintf("; %d already here", i.Known)
	}
	if i.Rebuilt > 0 {
		text += fmt.Sprintf(". %d with a rebuilt body, whose signature cannot be judged", i.Rebuilt)
	}
	if i.Incomplete > 0 {
		text += fmt.Sprintf(". %d with an incomplete body, which is never sent", i.Incomplete)
	}
	return text + "."
}

// Import adds the captures that are not here yet: all of them, or on an error
// none. It delivers nothing, and leaves verdicts as the file gives them.
func (e *Engine) Import(ctx context.Context, req ImportRequest) (Imported, error) {
	var source io.Reader = strings.NewReader(req.Text)
	if req.Path != "" {
		file, err := os.Open(req.Path)
		if err != nil {
			return Imported{}, err
		}
		defer file.Close()
		source = file
	}
	var result Imported
	var turn time.Duration
	if e.Listening() {
		turn = importTurn
	}
	stored, err := e.writer.Import(ctx, readAhead(func(yield func(*capture.Record, error) bool) {
		for r, err := range capturefile.Read(source) {
			if err == nil {
				e.admit(r, &result)
			}
			if !yield(r, err) {
				return
			}
		}
	}), turn)
	if err != nil {
		return Imported{}, fmt.Errorf("%w; nothing was imported", err)
	}
	result.Added, result.Known, result.FirstID, result.LastID = stored.Added, stored.Known, stored.FirstID, stored.LastID
	e.watchers.changed()
	return result, nil
}

// admit recognises a capture that another tool saved.
func (e *Engine) admit(r *capture.Record, result *Imported) {
	r.Via = capture.ViaImport
	if r.Provider == "" {
		r.Event = e.catalog.Load().Examine(provider.Input{Request: &r.Request, URL: r.URL(), At: r.ReceivedAt}).Event
	}
	r.Event = boundedEvent(r.Event)
	if r.Rebuilt {
		result.Rebuilt++
	}
	if r.Incomplete {
		result.Incomplete++
	}
}
