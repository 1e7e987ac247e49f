package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const event = `{"id":"evt_1", "data":{"items":[{"a.b":1.50},"x\\u0416",[ ]],"name":"\u0418\u0432\u0430\u043d"},"live":false}`

func draw(row Row) string {
	var b strings.Builder
	column := 0
	for _, s := range row.Spans {
		b.WriteString(strings.Repeat(" ", s.Column-column))
		if column = s.Column + s.Width; s.Match {
			s.Text = "«" + s.Text + "»"
		}
		b.WriteString(s.Text)
	}
	return b.String()
}

func drawAll(o *Outline, matches []Range) string {
	var lines []string
	for position := range o.Len() {
		row, _ := o.Index(position)
		lines = append(lines, draw(o.Row(row, matches)))
	}
	return strings.Join(lines, "\n")
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		body   string
		format Format
		want   string
	}{
		{byteOrderMark + `{"a":[1,{}],"я":"\u042f\n"}`, JSON, "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"я\": \"Я\\n\"\n}"},
		{`<?xml v?><a k="x>y"><b>1</b> <c/><!-- <d> --></a>`, XML, "<?xml v?>\n<a k=\"x>y\">\n  <b>1</b>\n  <c/>\n  <!-- <d> -->\n</a>"},
		{"a\r\n\n\x1b[2J\u202e", Text, "a\n\n\\x1b[2J\\u202e"},
		{strings.Repeat("x", 50), Text, strings.Repeat("x", 44) + "\nxxxxxx"},
		{"A\x00\xff", Hex, "00000000  41 00 ff                 A.."},
	} {
		if got := FormatOf([]byte(c.body)); got != c.format {
			t.Errorf("%q: format %d, want %d", c.body, got, c.format)
		}
		if got := drawAll(&Outline{Document: NewDocument([]byte(c.body), c.format, 44)}, nil); got != c.want {
			t.Errorf("%q:\n%s\nwant\n%s", c.body, got, c.want)
		}
	}
}

func TestMember(t *testing.T) {
	d := NewDocument([]byte(event), JSON, 80)
	for row, want := range map[int][2]string{
		0: {"", event}, 1: {"id", "evt_1"}, 4: {"data.items.0", `{"a.b":1.50}`}, 5: {`data.items.0.a\.b`, "1.50"},
		6: {"data.items.0", `{"a.b":1.50}`}, 7: {"data.items.1", `x\u0416`}, 10: {"data.name", "Иван"}, 12: {"live", "false"},
	} {
		if m, ok := d.Member(row); !ok || m.Path != want[0] || m.Value() != want[1] {
			t.Errorf("row %d: %q = %q, want %q", row, m.Path, m.Value(), want)
		}
	}
}

func TestFindAndReveal(t *testing.T) {
	o := &Outline{Document: NewDocument([]byte(event), JSON, 80)}
	o.Toggle(3)
	o.Toggle(2)
	if got, want := drawAll(o, nil), "{\n  \"id\": \"evt_1\",\n  \"data\": {\n  },\n  \"live\": false\n}"; got != want {
		t.Fatalf("folded:\n%s", got)
	}
	matches := Find(o.Body(), "иВа")
	if len(matches) != 1 {
		t.Fatalf("matches: %v", matches)
	}
	row, _ := o.Index(o.Reveal(o.RowAt(matches[0].Start)))
	if got := draw(o.Row(row, matches)); got != `    "name": "«Ива»н"` {
		t.Errorf("match drawn as %s", got)
	}
}

func oneLine(size int) []byte {
	b := bytes.NewBufferString(`{"blob":"` + strings.Repeat("QUJD", size/8) + `","items":[`)
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(b, `{"id":%d,"ok":true},`, i)
	}
	return append(b.Bytes(), `0],"last":1}`...)
}

func TestLargeBodyNeedsLittleMemory(t *testing.T) {
	body := oneLine(2 << 20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	o := &Outline{Document: NewDocument(body, JSON, 100)}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(len(body))/2 {
		t.Errorf("the layout allocated %d bytes for a body of %d", used, len(body))
	}
	items := o.RowAt(bytes.Index(body, []byte(`"items"`)))
	o.Toggle(items)
	if row, _ := o.Index(items + 2); o.Len() != items+4 || draw(o.Row(row, nil)) != `  "last": 1` {
		t.Errorf("after folding: %d rows, items at %d", o.Len(), items)
	}
}

func BenchmarkLayOut25MiB(b *testing.B) {
	body := oneLine(25 << 20)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		NewDocument(body, FormatOf(body), 100)
	}
}

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{event, `<a b='1'><![CDATA[x]]>t</a></z><`, "\xff\t\\", `"\ud83d\ude00\ud83d"`, " 1 ", "<a\n<'"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, format := range []Format{FormatOf(body), Text, XML, Hex} {
			o := &Outline{Document: NewDocument(body, format, 30)}
			matches := Find(body, "a")
			for i := range o.Len() {
				row := o.Row(i, matches)
				for _, s := range row.Spans {
					if s.Column+s.Width > 30 || capture.Printable(s.Text) != s.Text {
						t.Fatalf("format %d, row %d: %+v", format, i, s)
					}
				}
				if row.End > row.Start && o.RowAt(row.Start) != i {
					t.Fatalf("format %d: row %d is found at %d", format, i, o.RowAt(row.Start))
				}
				if m, ok := o.Member(i); ok != (format == JSON) || ok && !json.Valid(m.Raw) {
					t.Fatalf("row %d is the member %q", i, m.Raw)
				}
			}
			for i := o.Len() - 1; i >= 0; i-- {
				o.Toggle(i)
			}
			drawAll(o, nil)
		}
	})
}
