package app

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/query"
	"github.com/hookdrill/hookdrill/internal/store"
)

// A rig is a feed over a real store, with the test as its UI thread.
type rig struct {
	*feed
	t      *testing.T
	writer *store.Writer
	tasks  chan func()
	added  int
}

func newRig(t *testing.T) *rig {
	dir := datadir.Dir(t.TempDir())
	writer, err := store.OpenWriter(dir.Database())
	if err != nil {
		t.Fatal(err)
	}
	archive, err := engine.OpenArchive(dir)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, writer: writer, tasks: make(chan func(), 100)}
	s := &shell{ctx: t.Context(), post: func(task func()) { r.tasks <- task }}
	r.feed = &feed{shell: s, archive: archive, onChanged: func() {}}
	t.Cleanup(func() {
		s.workers.Wait()
		archive.Close()
		writer.Close()
	})
	return r
}

// add stores captures, of which those with even ids have the body "even".
func (r *rig) add(n int) {
	_, err := r.writer.Import(r.t.Context(), func(yield func(*capture.Record, error) bool) {
		for range n {
			r.added++
			c := new(capture.Record)
			c.UID, c.ReceivedAt = fmt.Sprint("uid", r.added), time.Now()
			c.Request = capture.Request{Method: "POST", Target: "/", Body: []byte([]string{"even", "odd"}[r.added%2])}
			if !yield(c, nil) {
				return
			}
		}
	}, 0)
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) find(text string) {
	q, err := query.Parse(text, time.Now())
	if err != nil {
		r.t.Fatal(err)
	}
	r.search(q)
}

// holds waits for the feed's reads and checks that its rows run from one id down to another.
func (r *rig) holds(newest, oldest, step int64) {
	r.t.Helper()
	for r.paging.busy() || r.updating.busy() {
		(<-r.tasks)()
	}
	var got, want []int64
	for _, row := range r.rows {
		got = append(got, row.ID)
	}
	for id := newest; id >= oldest; id -= step {
		want = append(want, id)
	}
	if r.err != nil || !slices.Equal(got, want) {
		r.t.Fatalf("the feed holds %v (%v), want %d down to %d", got, r.err, newest, oldest)
	}
}

func TestFeedPagesFollowsAndLeavesNoGap(t *testing.T) {
	r := newRig(t)
	r.add(250)
	r.find("")
	r.holds(250, 51, 1)
	r.older()
	r.holds(250, 1, 1)

	r.add(5)
	r.update(nil, false)
	r.holds(250, 1, 1)
	if r.lastID-r.ceiling != 5 {
		t.Errorf("it is %d behind", r.lastID-r.ceiling)
	}
	r.update(nil, true)
	r.holds(255, 1, 1)

	r.add(300)
	r.update(nil, true)
	r.holds(555, 356, 1)
	r.older()
	r.holds(555, 156, 1)
}

func TestFeedDropsALateResultAndFollowsATextSearch(t *testing.T) {
	r := newRig(t)
	r.add(20)
	r.find("odd")
	r.workers.Wait() // its result is on its way to the UI thread
	r.find("even")
	r.holds(20, 2, 2)
	r.add(4)
	r.update(nil, true)
	r.holds(24, 2, 2)
}

func TestFeedNoticesRowsThatChange(t *testing.T) {
	r := newRig(t)
	r.add(6)
	r.find("is:pinned")
	r.holds(0, 1, 1)
	if _, err := r.writer.Label([]int64{2, 3, 4}, func(l *capture.Labels) { l.Pinned = true }); err != nil {
		t.Fatal(err)
	}
	r.update(nil, true)
	r.holds(4, 2, 1)
	if _, err := r.writer.Delete([]int64{4}, nil); err != nil {
		t.Fatal(err)
	}
	r.update([]int64{4, 3, 2}, false)
	r.holds(3, 2, 1)
}
