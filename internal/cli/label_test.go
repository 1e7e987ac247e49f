package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// withPayments holds four captures from 2020: two events of pi_1, one of them twice, and one of pi_2.
func withPayments(t *testing.T) *colleague {
	file := "hookdrill 1\n"
	for _, ids := range [][2]int{{1, 1}, {2, 2}, {3, 1}, {1, 1}} {
		file += fmt.Sprintf("capture\nreceived 2020-01-01T00:00:00Z\nprovider stripe\nevent evt_%d\nobject pi_%d\nmethod POST\ntarget /\nhost hooks.example\n"+
			"header Authorization: planted-%[1]d\nbody {\"n\":%[1]d,\"who\":\"\\u0418\\u0432\\u0430\\u043d \\u001b%[2]d\"}\nend\n", ids[0], ids[1])
	}
	c := newColleague(t)
	c.paste(file)
	return c
}

func TestListGroups(t *testing.T) {
	me := withPayments(t)
	for by, want := range map[string]string{"object": "[1,3,4] [2]", "event": "[1,4] [2] [3]"} {
		if got := me.column("captures.#.id", "list", "ИВАН", "--group", by); got != want {
			t.Errorf("by %s: %s", by, got)
		}
	}
	if out, _ := me.want(0, "list", "--group", "object"); !strings.Contains(out, "object pi_1 (3 captures)") {
		t.Error(out)
	}
	me.want(2, "list", "--group", "colour")
}

func TestLabelsSteerDeletion(t *testing.T) {
	me := withPayments(t)
	me.want(0, "note", "2", "charged", "twice")
	me.want(0, "tag", "--query", "object:pi_1", "bug,old")
	me.want(0, "tag", "--remove", "3", "4", "bug")
	me.want(0, "pin", "1", "4")
	me.want(0, "pin", "--remove", "4")
	if note, _ := me.want(0, "note", "2"); note != "charged twice\n" || me.column("id", "list", "tag:old", "-tag:bug") != "3 4" {
		t.Errorf("note %q, or the tags are wrong", note)
	}
	for _, refused := range [][]string{{"delete"}, {"delete", " "}, {"delete", "0"}, {"delete", "1-3"}, {"delete", "2", "99"}, {"delete", "2", "--all"}, {"tag", "1"}, {"tag", "bug"}, {"pin"}} {
		me.want(2, refused...)
	}
	for _, step := range []struct{ command, result, left string }{
		{"delete header.host=hooks.* --dry-run", "[3,1]", "1 2 3 4"},
		{"delete tag:old --dry-run", "[2,1]", "1 2 3 4"},
		{"delete 3", "[1,0]", "1 2 4"},
		{"delete tag:old", "[1,1]", "1 2"},
		{"retention", "[0]", "1 2"},
		{"retention --max-age 30d", "[1]", "1"},
		{"delete --all --force", "[1,0]", ""},
	} {
		if got, left := me.column("[deleted,spared]", strings.Fields(step.command)...), me.column("id", "list"); got != step.result || left != step.left {
			t.Fatalf("%s gave %s and left %q", step.command, got, left)
		}
	}
	if got := me.column("[max_age_seconds,max_bytes]", "retention", "--max-size", "1gb"); got != "[2592000,1073741824]" {
		t.Errorf("the rule is %s", got)
	}
	if out, _ := me.want(0, "retention", "--off"); out != "Every capture is kept.\n" {
		t.Error(out)
	}
}

func TestDiffOfCapturesAndReplies(t *testing.T) {
	me := withPayments(t)
	want := "~ header.authorization: (hidden) → (hidden)\n~ body.n: 1 → 2\n~ body.who: \"Иван \\u001b1\" → \"Иван \\u001b2\"\n"
	if out, _ := me.want(1, "diff", "1", "2", "--exit-code"); out != want {
		t.Error(out)
	}
	if out, messages := me.want(0, "diff", "1", "4", "--exit-code"); out != "" || messages != "No difference.\n" {
		t.Error(out, messages)
	}
	var calls atomic.Int32
	handler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"call":%d}`, calls.Add(1)) }))
	defer handler.Close()
	for range 2 {
		me.want(0, "replay", "1", "--to", handler.URL)
	}
	if got := me.column("[path,kind,old,new]", "diff", "1/1", "1/2"); got != `["body.call","changed","1","2"]` {
		t.Error(got)
	}
	me.want(2, "diff", "1/1", "1/3")
	me.want(2, "diff", "1/1", "2")
}
