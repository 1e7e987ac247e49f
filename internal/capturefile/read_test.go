package capturefile_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
)

const body = "{\n  \"name\": \"Иван\"\n}\n"

func har(request string) string {
	return `{"log": {"version": "1.2", "entries": [` + "\n" +
		`{"startedDateTime": "2026-05-31T15:04:05.123+03:00", "time": 12.5, "request": {"method": "POST", "url": "https://a.example/h?x=%2F#top", ` +
		request + "},\n" + `"response": {"status": 202, "headers": [], "content": {"text": "b2s=", "encoding": "base64"}}}` + "\n]}}\n"
}

func ngrok(raw string) string {
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	return fmt.Sprintf(`{"id": "1", "remote_addr": "192.0.2.7", "start": "2026-05-31T15:04:05+03:00", "duration": 3893202,
		"request": {"method": "POST", "uri": "/h", "raw": %q}, "response": {"status_code": 202, "raw": %q}}`,
		encode(raw), encode("HTTP/1.1 202 Accepted\r\nContent-Length: 2\r\n\r\nok"))
}

// samples are one request in every format that can be read.
func samples() map[string]string {
	head := "POST /h?x=%2F HTTP/1.1\nHost: a.example\nx-sig: a, b\n"
	site := fmt.Sprintf(`{"uuid": "u-1", "type": "web", "method": "POST", "url": "https://a.example/h?x=%%2F", "ip": "192.0.2.7",
		"created_at": "2026-05-31 12:04:05", "headers": {"x-sig": ["a, b"], "content-type": [""]}, "content": %q, "request": null}`, body)
	return map[string]string{
		"hookdrill": "hookdrill 1\n\n# by hand\ncapture\n  method POST\n  target /h?x=%2F\n  host a.example\n  header x-sig: a, b\n" +
			"  body {\n  |   \"name\": \"Иван\"\n  | }\n  |\nend\n",
		"har":          har(fmt.Sprintf(`"headers": [{"name": ":authority", "value": "a.example"}, ["x-sig", "a, b"]], "postData": {"text": %q}`, body)),
		"ngrok":        `{"uri": "/api/requests/http", "requests": [` + ngrok(head+"\n"+body) + "]}\n",
		"ngrok, one":   ngrok(head+"Transfer-Encoding: chunked\n\n"+fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)) + "\n",
		"webhook.site": `{"data": [{"uuid": "u-0", "type": "email", "created_at": ""}, ` + site + "], \"total\": 2}\n",
		"site, one":    site + "\n",
		"raw":          head + fmt.Sprintf("Content-Length: %d\n\n", len(body)) + body,
		"curl":         "$ curl -sSX POST 'https://a.example/h?x=%2F' \\\n  -H \"x-sig: a, b\" \\\n  --data-raw '" + body + "' | jq .\n",
		"curl, Chrome": "curl 'https://a.example/h?x=%2F' -H 'x-sig: a, b' --data-raw $'{\\n  \"name\": \"\\u0418\\xd0\\xb2ан\"\\n}\\n' --compressed ;\n",
	}
}

func TestEveryFormatAsPeopleSaveIt(t *testing.T) {
	for name, file := range samples() {
		clean := read(t, file)
		req := clean[0].Request
		if len(clean) != 1 || string(req.Body) != body || req.Method != http.MethodPost || req.Target != "/h?x=%2F" || req.Host != "a.example" ||
			req.Headers[0] != (capture.Header{Name: "x-sig", Value: "a, b"}) || clean[0].Rebuilt || clean[0].Incomplete || clean[0].UID == "" ||
			clean[0].Verdict != capture.Unchecked || clean[0].Foreign {
			t.Errorf("%s: got %+v", name, clean[0])
		}
		crlf := strings.ReplaceAll(file, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		for way, saved := range map[string]string{
			"BOM": "\ufeff" + file, "CRLF": crlf, "blank lines": "\n \n" + file + "\n\n", "all three": "\ufeff\r\n" + crlf + "\r\n", "UTF-16": utf16,
		} {
			if d := differences(clean, read(t, saved), cmpopts.IgnoreFields(capture.Summary{}, "ReceivedAt")); d != "" {
				t.Errorf("%s with %s: %s", name, way, d)
			}
		}
	}
}

func TestEditorsCannotChangeABody(t *testing.T) {
	want := records(5, 30)
	file := write(t, capturefile.Hookdrill, want...)
	for _, ending := range []string{"\r\n", "\n\n", "  \n"} {
		if d := differences(want, read(t, strings.ReplaceAll(file, "\n", ending))); d != "" {
			t.Errorf("lines ending in %q: %s", ending, d)
		}
	}
}

func TestAnotherToolsReplyAndSourceAreKept(t *testing.T) {
	for _, name := range []string{"har", "ngrok"} {
		r := read(t, samples()[name])[0]
		if r.LastStatus != 202 || string(r.Attempts[0].Reply.Body) != "ok" || r.ReceivedAt.Unix() != 1780229045 {
			t.Errorf("%s: got %+v", name, r)
		}
	}
	if r := read(t, samples()["webhook.site"])[0]; r.Source.String() != "192.0.2.7" || r.ReceivedAt.Unix() != 1780229045 {
		t.Errorf("got %+v", r.Summary)
	}
}

func TestABinaryBodySurvivesHAR(t *testing.T) {
	r := records(6, 1)[0]
	r.Request.Body, r.Size = []byte{0xa4, 0x00, 0xff}, 3
	file := write(t, capturefile.HAR, r)
	if got := read(t, file)[0].Request.Body; string(got) != "\xa4\x00\xff" || !strings.Contains(file, "The text is Base64") {
		t.Errorf("got %x from %s", got, file)
	}
}

func TestBodiesThatOtherToolsSaved(t *testing.T) {
	length := func(n int) string { return fmt.Sprintf(`"headers": [{"name": "Content-Length", "value": "%d"}], `, n) }
	const raw = "POST / HTTP/1.1\r\nContent-Length: 4\r\n"
	for _, tt := range []struct{ name, file, body, flag string }{
		{"Base64", har(`"postData": {"text": "pAD/", "encoding": "base64"}`), "\xa4\x00\xff", ""},
		{"fields only", har(`"postData": {"params": [{"name": "a", "value": "1 2"}, {"name": "b", "value": "/"}]}`), "a=1+2&b=%2F", "rebuilt"},
		{"text and fields", har(`"postData": {"text": "a=1%202", "params": [{"name": "a", "value": "1 2"}]}`), "a=1%202", ""},
		{"Latin-1", har(length(3) + `"postData": {"text": "\u00a4\u0000\u00ff"}`), "\xa4\x00\xff", ""},
		{"a declared charset", har(`"bodySize": 2, "postData": {"text": "да", "mimeType": "text/plain; charset=windows-1251"}`), "\xe4\xe0", ""},
		{"lone surrogates", har(length(13) + `"postData": {"text": "\udcff\ud83d\udc80\\udc80\udca4a"}`), "\xff💀\\udc80\xa4a", ""},
		{"replaced bytes", har(`"bodySize": 3, "postData": {"text": "\ufffd"}`), "\ufffd", "rebuilt"},
		{"decompressed", har(`"headers": [["Content-Encoding", "gzip"]], "postData": {"text": "{}"}`), "{}", "rebuilt"},
		{"edited", strings.Replace(har(`"postData": {"text": "{}"}`), `"time"`, `"_hookdrill": {"size": "9"}, "time"`, 1), "{}", "rebuilt"},
		{"left out", har(length(9) + `"postData": {}`), "", "incomplete"},
		{"cut by ngrok", ngrok(raw + "\r\nab"), "ab", "incomplete"},
		{"unframed by ngrok", ngrok("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{}\n"), "{}\n", ""},
		{"raw, cut", raw + "\r\nab", "ab", "incomplete"},
		{"raw, edited", raw + "\r\nabcdef\n", "abcdef", "rebuilt"},
		{"raw, no length", "# note\nPOST https://a.example/\nA: b\n\n{}\n\n", "{}", ""},
		{"raw, saved with LF", "POST / HTTP/1.1\nContent-Type: multipart/mixed; boundary=b\nContent-Length: 7\n\n--b--\n", "--b--\r\n", ""},
		{"curl, several parts", `curl a.example -d a=1 --data-urlencode 'b=/ ' -u me:pw`, "a=1&b=%2F+", ""},
		{"curl, a form", `curl a.example -H 'Content-Type: multipart/form-data; boundary=b' -F 'a="1"'`,
			"--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n", "rebuilt"},
		{"curl, a typed part", `curl a.example -H 'Content-Type: multipart/form-data; boundary=b' -F 'a="x;y";type=a/b;charset=utf-8;filename=f.txt'`,
			"--b\r\nContent-Disposition: form-data; name=\"a\"; filename=\"f.txt\"\r\nContent-Type: a/b;charset=utf-8\r\n\r\nx;y\r\n--b--\r\n", "rebuilt"},
	} {
		r := read(t, tt.file)[0]
		if string(r.Request.Body) != tt.body || r.Rebuilt != (tt.flag == "rebuilt") || r.Incomplete != (tt.flag == "incomplete") ||
			r.Request.Headers.Has("Content-Encoding") {
			t.Errorf("%s: body %q, rebuilt %v, incomplete %v", tt.name, r.Request.Body, r.Rebuilt, r.Incomplete)
		}
	}
}

func TestARequestHeldTwiceStaysTwo(t *testing.T) {
	for _, file := range []string{"curl a.example\ncurl a.example\n", "GET /a HTTP/1.1\n\n###\nGET /a HTTP/1.1\n"} {
		first, second := read(t, file), read(t, file)
		if len(first) != 2 || first[0].UID == first[1].UID || first[1].UID != second[1].UID {
			t.Errorf("%q gave %d records, or unstable names", file, len(first))
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	const start = "hookdrill 1\ncapture a\n  method POST\n  target /\n"
	for _, tt := range []struct {
		file    string
		line    int
		problem string
	}{
		{"\nhookdrill 2\nanything", 2, "update Hookdrill"},
		{start + "  run rm\nend\n", 5, `"run" is not a key`},
		{start + "  verdict fine\nend\n", 5, "not one of"},
		{start + "  method GET\nend\n", 5, "twice"},
		{start + "  body a\n  | \"b\nend\n", 6, "not closed"},
		{start + "  body-base64 !\nend\n", 5, "Base64"},
		{start + "  body a\n  sha256 00\nend\n", 6, "has changed"},
		{start + "  body a\n", 5, "cut short"},
		{start + "capture b\n", 5, "no end"},
		{start + "  header \"A: b\\r\\nC: d\"\nend\n", 2, "line break"},
		{start + "  origin file:///etc\nend\n", 2, "origin"},
		{"hookdrill 1\ncapture\n method GET\n target @evil.example/\nend", 2, "not a request's path"},
		{"{\"log\": {\"entries\": [\n\n{\"request\": \n nope}]}}", 4, "JSON cannot be read"},
		{har(`"postData": {"text": "!", "encoding": "base64"}`), 2, "Base64"},
		{`{"id": "evt_1"}`, 1, "not HAR"},
		{"\n\nid,name\n", 3, "not a .hookdrill file"},
		{"GET / HTTP/1.1\n\nPOST / HTTP/1.1\n{\"a\": 1}\n", 3, "empty line"},
		{"POST / HTTP/1.1\nContent-Length: 1\n\nabcGET / HTTP/1.1\nHost: a\n\n", 1, "does not fit"},
		{"curl a.example\nrm -r x\n", 2, "nothing is run"},
		{"curl a.example -d \"$(id)\"", 1, "never run"},
		{"curl a.example -d @notes.txt", 1, "never opens"},
		{"curl a.example -K settings", 1, "not supported"},
		{"curl ^\"http://a.example^\"", 1, "Windows"},
		{"curl a.example -d 'x\n", 1, "never closed"},
	} {
		_, err := tryRead(tt.file)
		if e, ok := errors.AsType[*capturefile.LineError](err); !ok || e.Line != tt.line || !strings.Contains(e.Error(), tt.problem) {
			t.Errorf("%q: got %v", tt.file, err)
		}
	}
}

func TestAFailedReadIsNotAShortFile(t *testing.T) {
	failure := errors.New("disk fault")
	var last error
	for _, last = range capturefile.Read(io.MultiReader(strings.NewReader("GET / HTTP/1.1\n\n"), iotest.ErrReader(failure))) {
		continue
	}
	if !errors.Is(last, failure) {
		t.Errorf("got %v", last)
	}
}

// endless repeats a text for ever and counts what has been taken.
type endless struct {
	text  string
	taken int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.taken%len(e.text):])
	e.taken += n
	return n, nil
}

func TestAnEndlessFileIsRefusedWithinBounds(t *testing.T) {
	const native = "hookdrill 1\ncapture a\n"
	wide := strings.Repeat("a", 4000)
	for _, tt := range []struct{ start, repeated, problem string }{
		{native + "body ", "a", "line is longer"},
		{native + "body a\n", "+ " + wide + "\n", "larger than 32"},
		{native, "attempt\n", "at most"},
		{`{"log":{"entries":[`, "[", "depth"},
		{`{"requests":[`, `{"a":`, "depth"},
		{`{"data":[{"content":"`, "a", "at most"},
		{"POST / HTTP/1.1\n", "a: b\n", "headers are larger"},
		{"POST / HTTP/1.1\n\n", "a", "larger than 32"},
		{"POST / HTTP/1.1\nContent-Length: 99999999999\n\n", "a", "larger than 32"},
		{"curl a -d '", "a", "at most"},
		{"curl a ", "-s ", "words"},
		{"curl ", "$(", "never run"},
	} {
		rest := &endless{text: strings.Repeat(tt.repeated, 1+8192/len(tt.repeated))}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for _, err := range capturefile.Read(io.MultiReader(strings.NewReader(tt.start), rest)) {
			if err == nil || !strings.Contains(err.Error(), tt.problem) || len(err.Error()) > 200 {
				t.Fatalf("%q: got %.300v", tt.start, err)
			}
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; rest.taken > 65<<20 || allocated > 600<<20 {
			t.Errorf("%q: read %d MiB and allocated %d MiB", tt.start, rest.taken>>20, allocated>>20)
		}
	}
}

// fuzz checks that whatever a reader accepts can be written and read again.
func fuzz(f *testing.F, names ...string) {
	for _, name := range names {
		f.Add(samples()[name])
	}
	f.Fuzz(func(t *testing.T, file string) {
		records, _ := tryRead(file)
		for _, r := range records {
			if d := differences(r.Request, read(t, write(t, capturefile.Hookdrill, r))[0].Request); d != "" {
				t.Error(d)
			}
		}
	})
}

func FuzzHookdrill(f *testing.F)   { fuzz(f, "hookdrill") }
func FuzzHAR(f *testing.F)         { fuzz(f, "har") }
func FuzzNgrok(f *testing.F)       { fuzz(f, "ngrok", "ngrok, one") }
func FuzzWebhookSite(f *testing.F) { fuzz(f, "webhook.site", "site, one") }
func FuzzRawHTTP(f *testing.F)     { fuzz(f, "raw") }
func FuzzCurl(f *testing.F)        { fuzz(f, "curl", "curl, Chrome") }

func TestHARGoesOnAfterALargeEntry(t *testing.T) {
	large := strings.Repeat("a", 4<<20)
	entry := func(text string) string {
		return `{"request":{"method":"POST","url":"http://a/","postData":{"text":"` + text + `"}}},` + "\n"
	}
	file := `{"log":{"entries":[` + "\n" + entry(large) + entry(`\"b\"`) + "{}\n]}}"
	var got []string
	for r, err := range capturefile.Read(strings.NewReader(file)) {
		if err != nil {
			got = append(got, err.Error()[:len("line 4")])
		} else {
			got = append(got, string(r.Request.Body))
		}
	}
	if !slices.Equal(got, []string{large, `"b"`, "line 4"}) {
		t.Errorf("got %.20q", got)
	}
}
