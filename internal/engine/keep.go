package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// editBatch bounds one transaction, so that captures keep arriving during a large edit.
const editBatch = 1000

// A LabelRequest changes what the user has attached to captures.
type LabelRequest struct {
	Selection
	SetNote             bool
	Note                string
	AddTags, RemoveTags []string
	Pin, Unpin          bool
}

// Label returns how many captures it changed.
func (e *Engine) Label(ctx context.Context, req LabelRequest) (int, error) {
	for _, tag := range req.AddTags {
		if tag == "" || len(tag) > 64 || strings.ContainsFunc(tag, func(r rune) bool { return r == ',' || unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
			return 0, fmt.Errorf("the tag %q must be one word of up to 64 bytes, with no comma", capture.Shorten(tag, 70))
		}
	}
	if len(req.Note) > 64<<10 {
		return 0, errors.New("a note may be 64 KiB long at most")
	}
	has := func(tags []string, tag string) bool {
		return slices.ContainsFunc(tags, func(other string) bool { return strings.EqualFold(other, tag) })
	}
	return e.inBatches(ctx, req.Selection, func(ids []int64) (int, error) {
		return e.writer.Label(ids, func(l *capture.Labels) {
			if req.SetNote {
				l.Note = req.Note
			}
			l.Tags = slices.DeleteFunc(l.Tags, func(tag string) bool { return has(req.RemoveTags, tag) })
			for _, tag := range req.AddTags {
				if !has(l.Tags, tag) {
					l.Tags = append(l.Tags, tag)
				}
			}
			l.Pinned = req.Pin || l.Pinned && !req.Unpin
		})
	})
}

func (e *Engine) inBatches(ctx context.Context, s Selection, edit func([]int64) (int, error)) (total int, err error) {
	ids, err := e.archive.selectedIDs(ctx, s)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(ids, editBatch) {
		if err := ctx.Err(); err != nil {
			return total, err
		}
		n, err := edit(batch)
		if err != nil {
			return total, err
		}
		total += n
		e.watchers.changed()
	}
	return total, nil
}

// A DeleteRequest names captures to delete for good.
type DeleteRequest struct {
	Selection
	Force bool // also those that are pinned or undelivered
}

// Deleted says what a deletion did.
type Deleted struct{ Deleted, Spared int }

// precious reports whether only force deletes a capture.
func precious(s *capture.Summary) bool { return s.Pinned || s.Undelivered() }

// PreviewDelete says what Delete would do now.
func (a *Archive) PreviewDelete(ctx context.Context, req DeleteRequest) (result Deleted, err error) {
	if req.isEverything() {
		return a.previewDeleteAll(ctx, req.Force)
	}
	for s, err := range a.selected(ctx, req.Selection) {
		switch {
		case err != nil:
			return Deleted{}, err
		case !req.Force && precious(&s):
			result.Spared++
		default:
			result.Deleted++
		}
	}
	return result, nil
}

// previewDeleteAll reads only the few captures that may be spared.
func (a *Archive) previewDeleteAll(ctx context.Context, force bool) (Deleted, error) {
	extent, err := a.Extent()
	if err != nil || force {
		return Deleted{Deleted: int(extent.Count)}, err
	}
	spared := 0
	// Between them these name what is precious, each capture once.
	for _, text := range []string{"is:undelivered", "is:pinned -is:undelivered"} {
		n, err := a.Count(ctx, Selection{Query: text})
		if err != nil {
			return Deleted{}, err
		}
		spared += n
	}
	// What has arrived since the count may be among the spared.
	return Deleted{Deleted: max(int(extent.Count)-spared, 0), Spared: spared}, nil
}

// Delete removes captures with their attempts.
func (e *Engine) Delete(ctx context.Context, req DeleteRequest) (result Deleted, err error) {
	result.Deleted, err = e.inBatches(ctx, req.Selection, func(ids []int64) (int, error) {
		return e.writer.Delete(ids, func(s *capture.Summary) bool {
			spare := !req.Force && precious(s)
			if spare {
				result.Spared++
			}
			return spare
		})
	})
	if err == nil && result.Deleted > 0 {
		err = e.writer.Shrink()
	}
	return result, err
}

// Retention says which old captures are deleted. The zero value keeps everything.
type Retention struct {
	MaxAge   time.Duration
	MaxBytes int64 // of the database
}

// SetRetention saves the rule and applies it now and while listening. It returns how many captures went.
func (e *Engine) SetRetention(ctx context.Context, r Retention) (int, error) {
	if r.MaxAge < 0 || r.MaxBytes < 0 || r.MaxBytes > 0 && r.MaxBytes < 1<<20 {
		return 0, errors.New("retention needs an age above zero or a size of at least 1 MiB")
	}
	if err := e.remember(func(s *Settings) { s.Retention = r }); err != nil {
		return 0, err
	}
	n, err := e.prune(ctx)
	if err == nil && n > 0 {
		err = e.writer.Shrink()
	}
	return n, err
}

func (e *Engine) prune(ctx context.Context) (total int, err error) {
	r := e.current().settings.Retention
	if r.MaxAge > 0 {
		old := Selection{Query: "until:" + time.Now().Add(-r.MaxAge).UTC().Format(time.RFC3339)}
		if total, err = e.inBatches(ctx, old, func(ids []int64) (int, error) { return e.writer.Delete(ids, precious) }); err != nil {
			return total, err
		}
	}
	for after := int64(0); r.MaxBytes > 0; {
		extent, err := e.archive.Extent()
		if err != nil || extent.Bytes <= r.MaxBytes {
			return total, err
		}
		oldest, err := e.archive.List(ctx, "", Page{After: after, Limit: editBatch})
		if err != nil || len(oldest) == 0 {
			return total, err
		}
		var ids []int64
		// Each is taken to free more than it can, so that no more go than must.
		for excess := extent.Bytes - r.MaxBytes; excess > 0 && len(ids) < len(oldest); {
			s := oldest[len(ids)]
			ids, after, excess = append(ids, s.ID), s.ID, excess-2*s.Size-8<<10
		}
		n, err := e.writer.Delete(ids, precious)
		if total += n; err != nil {
			return total, err
		}
		e.watchers.changed()
	}
	return total, nil
}
