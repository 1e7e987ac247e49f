package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"modernc.org/sqlite"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/query"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openBoth(t testing.TB, path string) (*Writer, *Reader) {
	t.Helper()
	w, err := OpenWriter(path)
	check(t, err)
	r, err := OpenReader(path)
	check(t, err)
	t.Cleanup(func() {
		_ = r.Close()
		_ = w.Close()
	})
	return w, r
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "odd name #1?.db") }

func anyText(rng *rand.Rand, longest int) string {
	b := make([]byte, rng.IntN(longest+1))
	for i := range b {
		b[i] = byte(rng.Uint32())
	}
	return string(b)
}

func TestArbitraryRecordsComeBackExactly(t *testing.T) {
	w, r := openBoth(t, newPath(t))
	rng := rand.New(rand.NewPCG(1, 2))
	text := func() string { return anyText(rng, 40) }
	flag := func() bool { return rng.IntN(2) == 0 }
	for _, size := range []int{0, 1, 2000, partSize - 1, partSize, partSize + 1, 2*partSize + 7} {
		at, headers := time.Unix(0, rng.Int64()), capture.Headers{{Name: text(), Value: text()}, {}, {Name: "A", Value: anyText(rng, 400)}}
		want := &capture.Record{
			ReceivedAt: at, Source: netip.MustParseAddr("2a02:5180::1"), Via: text(), Endpoint: text(),
			Provider: text(), EventType: text(), EventID: text(), ObjectID: text(),
			Verdict: capture.Valid, Reason: text(), Secret: text(),
			Refused: flag(), Rebuilt: flag(), Altered: flag(), Foreign: flag(), Answered: 200,
			State: capture.Retrying, Failures: 2, LastStatus: 500, LastTook: 7, LastError: text(), NextAt: at,
			Note: text(), Tags: []string{"a", text()}, Pinned: flag(),
			Request: capture.Request{
				Method: text(), Target: text(), Host: text(), Proto: text(), Headers: headers, Trailers: headers[:1],
				Chunked: flag(), Body: []byte(strings.Repeat(anyText(rng, 999)+"\x00", size)[:size]),
			},
			Origin: text(), Peer: text(),
			Attempts: []capture.Attempt{{
				Kind: text(), URL: text(), Who: text(), Why: text(), Changes: []string{text(), ""}, Faults: []string{text()},
				StartedAt: at, Connect: 1, Took: 2, Outcome: capture.Replied, Error: text(), Reply: capture.Reply{Status: 500, Headers: headers, Body: []byte(text()), Cut: flag()},
				Acknowledged: flag(), Judgement: text(), Dropped: flag(),
			}},
			Marks: []capture.Mark{{At: at, Kind: text(), Text: text()}},
		}
		check(t, w.Add(want))
		summary, err := r.Summary(want.ID)
		check(t, err)
		got, err := r.Record(summary)
		check(t, err)
		if string(got.Request.Body) != string(want.Request.Body) {
			t.Fatalf("a body of %d bytes came back as %d other ones", size, len(got.Request.Body))
		}
		got.Request.Body, want.Request.Body = nil, nil
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{})); diff != "" {
			t.Fatal(diff)
		}
	}
}

func varied(rng *rand.Rand, n int) *capture.Record {
	pick := func(values ...string) string { return values[rng.IntN(len(values))] }
	r := new(capture.Record)
	r.UID, r.ReceivedAt, r.Endpoint = fmt.Sprint("uid", n), time.Date(2026, 5, 1+n/500, 0, 0, n, 0, time.UTC), pick("Pay", "ci")
	r.Event = capture.Event{
		Provider: pick("stripe", "github", ""), EventType: pick("invoice.paid", "Invoice.Voided", "push", ""),
		EventID: fmt.Sprint("evt_", rng.IntN(900)), ObjectID: fmt.Sprint("pi_", n/3),
	}
	r.Verdict, r.State = capture.Verdict(pick("valid", "valid", "invalid")), capture.State(pick("received", "delivered"))
	r.LastStatus = 200 + 300*(rng.IntN(20)/19)
	r.Via, r.Reason, r.Answered = pick("local", "ngrok", capture.ViaImport, capture.ViaReconcile), pick("it matches", "too old"), 200+201*rng.IntN(2)
	r.Source, _ = netip.ParseAddr(pick("185.71.76.3", "2001:db8::1", ""))
	r.Rebuilt, r.Altered, r.Refused, r.LastError = n%11 == 0, n%13 == 0, n%17 == 0, pick("", "", "refused")
	r.Request = capture.Request{
		Method: pick("POST", "PUT"), Target: pick("/a", "/b?word=zebra"), Headers: capture.Headers{{Name: "X-Id", Value: pick("one", "two", "Okapi")}},
		Body: fmt.Appendf(nil, `{"n":%d,"t":%s}`, n, pick(`"Привет"`, `"\u041f\u0420\u0418\u0412\u0415\u0422"`, `"other"`, `"other"`)),
	}
	if n%433 == 0 {
		r.Request.Headers, r.Request.Body = r.Request.Headers.With("content-encoding", "gzip"), []byte(apptest.Gzip(strings.Repeat("wombat", 99)))
	}
	if n%701 == 0 {
		r.Request.Body = []byte(strings.Repeat("x", partSize-3) + "narwhal")
	}
	return r
}

// The index only narrows a search, so whatever state it is in, Find must agree
// with the query itself applied to every capture.
func TestFindAgreesWithTheQuery(t *testing.T) {
	path := newPath(t)
	w, r := openBoth(t, path)
	rng := rand.New(rand.NewPCG(3, 4))
	add := func(from, to int) {
		_, err := w.Import(t.Context(), func(yield func(*capture.Record, error) bool) {
			for n := from; n < to && yield(varied(rng, n), nil); n++ { //nolint:revive // the conditions do the work
			}
		}, 0)
		check(t, err)
	}
	add(0, 1200)
	check(t, w.Index())
	add(1200, 1500) // stays in the tail
	_, err := w.Label([]int64{5, 1400}, func(l *capture.Labels) { l.Tags, l.Note, l.Pinned = []string{"Bug"}, "quokka", true })
	check(t, err)
	check(t, w.Finish(&Move{State: capture.Dead}, Sending{Attempt: &capture.Attempt{CaptureID: 77}}))
	revised, err := r.Summary(9)
	check(t, err)
	revised.Verdict, revised.Provider = capture.Pending, "paypal"
	check(t, w.Revise(Revision{Summary: &revised}))

	agree := func() {
		var all []*capture.Capture
		for c, err := range r.Captures(appendRange(nil, 1, 1600)) {
			check(t, err)
			all = append(all, c)
		}
		for _, text := range []string{
			"", "provider:stripe", "provider:paypal verdict:pending", "type:invoice.*", "type:*", "type:INVOICE.VOIDED verdict:invalid endpoint:pay", "-provider:stripe",
			"provider:none", "event:evt_7", "event:evt_7*", "object:pi_450,pi_3", "state:dead", "state:delivered status:5xx", "status:5xx", "state:received", "tag:bug", "is:pinned",
			"id:3,1499", "since:2026-05-02T12:00:00Z", "until:2026-05-02", "привет", "-привет type:push", "body.n=1300", "narwhal", "zebra okapi", "quokka", "invoice.voided",
			"header.x-id=two", "paypal", "status:500,200", "status:none", "status:4xx..5xx", "is:failed", "is:pinned,duplicate", "is:duplicate", "is:waiting", "is:undelivered", "wombat", "query.word=zeb*", "path:/b", "body.t=other", "body.n>1400", "header.x-id=Okapi", "nothing-has-this",
			"method:put", "via:ngrok", "reason:old", "answered:401", "source:185.71.76.0/27", "-source:*", "size:>30", "attempts:>0", "note:quok", "-tag:bug", "-state:dead",
			"is:rebuilt", "is:altered,refused", "-is:imported", "-is:pinned", "-is:failed", "-is:duplicate", "-endpoint:ci", "-verdict:valid", "object:pi_1*", "id:>1400 -path:/a",
		} {
			q, err := query.Parse(text, time.Now())
			check(t, err)
			for _, page := range []Page{{}, {Newest: true, Limit: 7}, {After: 70, Before: 1300, Newest: true}} {
				var want, got []int64
				for _, c := range all {
					if q.Match(c) && c.ID > page.After && (page.Before == 0 || c.ID < page.Before) {
						want = append(want, c.ID)
					}
				}
				if page.Newest {
					slices.Reverse(want)
				}
				if page.Limit > 0 {
					want = want[:min(len(want), page.Limit)]
				}
				for s, err := range r.Find(t.Context(), q, page) {
					check(t, err)
					got = append(got, s.ID)
				}
				if !slices.Equal(got, want) {
					t.Errorf("%q on %+v found %d captures, want %d", text, page, len(got), len(want))
				}
			}
		}
	}
	agree()
	_, err = w.Delete(appendRange([]int64{1500}, 100, 700), nil)
	check(t, err)
	add(1500, 1520)
	check(t, w.submit(&change{alone: true, apply: w.release})) // as a crash would leave it: the tail is lost
	w, r = openBoth(t, path)
	check(t, w.Index())
	agree()
	if extent, err := r.Extent(); err != nil || extent.Count != 1520-602 || extent.LastID != 1520 {
		t.Errorf("extent %+v, %v", extent, err)
	}
}

func TestConcurrentWritersEachGetTheirOwnID(t *testing.T) {
	w, r := openBoth(t, newPath(t))
	var writers sync.WaitGroup
	for i := range 32 {
		writers.Go(func() {
			for j := range 10 {
				record := &capture.Record{Request: capture.Request{Body: fmt.Append(nil, i, j)}}
				record.EventID = "evt_same"
				err := w.Add(record)
				if c, readErr := r.Capture(record.ID); err != nil || readErr != nil || string(c.Request.Body) != fmt.Sprint(i, j) || c.DuplicateOf != min(c.ID-1, 1) {
					t.Errorf("once Add returned, capture %d read as %+v: %v", record.ID, c, errors.Join(err, readErr))
				}
			}
		})
	}
	writers.Wait()
}

func TestImportIsAllOrNothingAndAddsOnce(t *testing.T) {
	w, r := openBoth(t, newPath(t))
	own := varied(rand.New(rand.NewPCG(1, 1)), 1)
	check(t, w.Add(own))
	records := func(failure error) func(func(*capture.Record, error) bool) {
		return func(yield func(*capture.Record, error) bool) {
			again, foreign := *own, varied(rand.New(rand.NewPCG(1, 1)), 2)
			foreign.State = capture.Ready
			_ = yield(&again, nil) && yield(foreign, nil) && failure != nil && yield(nil, failure)
		}
	}
	broken := errors.New("line 3")
	if _, err := w.Import(t.Context(), records(broken), 0); !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
	for _, want := range []Imported{{Added: 1, Known: 1, FirstID: 2, LastID: 2}, {Known: 2}} {
		if got, err := w.Import(t.Context(), records(nil), 0); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	if backlog, err := r.Backlog(); err != nil || backlog.Waiting != 0 {
		t.Errorf("an import queued a delivery: %+v, %v", backlog, err)
	}
}

func TestAnImportThatTakesTurnsIsStillAllOrNothing(t *testing.T) {
	path, crashed := newPath(t), newPath(t)
	w, r := openBoth(t, path)
	rng, broken := rand.New(rand.NewPCG(1, 1)), errors.New("line 3")
	foreign := func(n int) *capture.Record {
		r := varied(rng, n)
		r.UID, r.Endpoint, r.Event, r.Verdict, r.Refused = fmt.Sprint("theirs-", n), "", capture.Event{EventID: fmt.Sprint("evt_", n)}, capture.Valid, false
		return r
	}
	_, err := w.Import(t.Context(), func(yield func(*capture.Record, error) bool) { yield(foreign(0), nil) }, 0)
	check(t, err)

	live, again, arrived := foreign(1), foreign(1), make(chan error, 1)
	_, err = w.Import(t.Context(), func(yield func(*capture.Record, error) bool) {
		for n := 1; len(arrived) == 0 && yield(foreign(n), nil); n++ {
			if n == 3 {
				go func() { arrived <- errors.Join(w.Add(live), w.Add(again)) }()
			}
		}
		for _, ending := range []string{"", "-wal"} { // as a crash would leave them
			content, err := os.ReadFile(path + ending)
			check(t, errors.Join(err, os.WriteFile(crashed+ending, content, 0o600)))
		}
		yield(nil, broken)
	}, time.Nanosecond)
	if !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
	check(t, <-arrived)
	_, reopened := openBoth(t, crashed)
	for name, r := range map[string]*Reader{"an error": r, "a crash": reopened} {
		left, err := r.ids(`SELECT id FROM captures`)
		extent, extentErr := r.Extent()
		if check(t, errors.Join(err, extentErr)); !slices.Equal(left, []int64{1, live.ID, again.ID}) || extent.Count != 3 {
			t.Errorf("%s left %v of %+v; the live capture is %d", name, left, extent, live.ID)
		}
		if firsts, _ := r.ids(`SELECT duplicate_of FROM captures`); live.DuplicateOf != 2 || !slices.Equal(firsts, []int64{0, 0, live.ID}) {
			t.Errorf("after %s they repeat %v", name, firsts)
		}
	}
}

func TestAnEditedCopyInAnImportIsACaptureOfItsOwn(t *testing.T) {
	w, _ := openBoth(t, newPath(t))
	records := func(yield func(*capture.Record, error) bool) {
		for _, body := range []string{"a", "a", "b", "b"} {
			r := new(capture.Record)
			r.UID, r.Request = "one-name", capture.Request{Method: "POST", Target: "/", Body: []byte(body)}
			yield(r, nil)
		}
	}
	for _, want := range []Imported{{Added: 2, Known: 2, FirstID: 1, LastID: 2}, {Known: 4}} {
		if got, err := w.Import(t.Context(), records, 0); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestFullDiskLosesNothingAndRecovers(t *testing.T) {
	w, r := openBoth(t, newPath(t))
	add := func() error {
		return w.Add(&capture.Record{Request: capture.Request{Body: make([]byte, 50_000)}})
	}
	check(t, w.exec(`PRAGMA max_page_count = 60`))
	stored, err := int64(0), add()
	for ; err == nil; err = add() {
		stored++
	}
	if !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("got %v", err)
	}
	check(t, w.exec(`PRAGMA max_page_count = 100000`))
	check(t, add())
	if extent, err := r.Extent(); err != nil || stored == 0 || extent.Count != stored+1 {
		t.Errorf("%d were acknowledged, and %d are stored: %v", stored+1, extent.Count, err)
	}
}

func TestUnusableDatabaseIsNamedAndLeftAlone(t *testing.T) {
	run := func(path, script string) {
		db, err := openFile(new(sqlite.Driver), path, "rwc")
		check(t, err)
		_, err = db.Exec(script)
		check(t, errors.Join(err, db.Close()))
	}
	for want, prepare := range map[string]func(string){
		"damaged":           func(path string) { check(t, os.WriteFile(path, []byte(strings.Repeat("not a database ", 999)), 0o600)) },
		"another program's": func(path string) { run(path, `CREATE TABLE orders (id)`) },
		"newer Hookdrill": func(path string) {
			run(path, fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA user_version = 999`, applicationID))
		},
	} {
		path := newPath(t)
		prepare(path)
		before, _ := os.ReadFile(path)
		_, writeErr := OpenWriter(path)
		_, readErr := OpenReader(path)
		after, _ := os.ReadFile(path)
		if !strings.Contains(fmt.Sprint(writeErr), want) || !strings.Contains(fmt.Sprint(readErr), want) || string(before) != string(after) {
			t.Errorf("want %q and an untouched file; got %v and %v", want, writeErr, readErr)
		}
	}
}

func TestReadOnlyDatabaseIsNamed(t *testing.T) {
	w, _ := openBoth(t, newPath(t))
	check(t, w.exec(`PRAGMA query_only = 1`)) // what SQLite makes of a read-only file, which root could write anyway
	if err := w.Add(new(capture.Record)); !strings.Contains(fmt.Sprint(err), "read-only") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyALightChangeCommitsWithoutASync(t *testing.T) {
	w, _ := openBoth(t, newPath(t))
	const normal, full = 1, 2
	expect := func(want int64) func() error {
		return func() error {
			var mode string
			var synchronous int64
			err := w.get(`SELECT journal_mode, synchronous FROM pragma_journal_mode, pragma_synchronous`, &mode, &synchronous)
			if mode != "wal" || synchronous < want || want == full && synchronous != full {
				t.Errorf("journal_mode %s, synchronous %d, want %d", mode, synchronous, want)
			}
			return err
		}
	}
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 25 {
				if err := errors.Join(w.write(expect(full)), w.writeLightly(expect(normal)), w.writeAlone(expect(full))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if check(t, w.writeLightly(expect(normal))); !w.light {
		t.Error("a light change on its own was synced")
	}
}

func TestRetryPlannedBeforeTheClockWentBackIsDue(t *testing.T) {
	w, r := openBoth(t, newPath(t))
	now := time.Now()
	for _, wait := range []time.Duration{time.Minute, 24 * time.Hour, -time.Second} {
		record := new(capture.Record)
		record.State, record.NextAt = capture.Retrying, now.Add(wait)
		check(t, w.Add(record))
	}
	if ids, next, err := r.Due("", now, 10, capture.Retrying); err != nil || !slices.Equal(ids, []int64{2, 3}) || !next.Equal(now.Add(time.Minute)) {
		t.Errorf("due %v, next %v, %v", ids, next, err)
	}
}

func FuzzDecodeHead(f *testing.F) {
	f.Add(string(encodeHead(&capture.Capture{Request: capture.Request{Host: "a", Headers: capture.Headers{{Name: "A", Value: "b"}}}})))
	f.Add("\xff\xff\xff\xff\x0f")
	f.Fuzz(func(t *testing.T, head string) {
		var first, second capture.Capture
		decodeHead(decoder(head), &first)
		decodeHead(decoder(encodeHead(&first)), &second)
		if !cmp.Equal(first.Request, second.Request) {
			t.Errorf("%+v became %+v", first.Request, second.Request)
		}
	})
}
