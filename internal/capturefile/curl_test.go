//go:build unix

package capturefile_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
)

func TestCurlSendsTheRequestAndRunsNothing(t *testing.T) {
	for _, program := range []string{"bash", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	want := records(7, 25)
	const command = "'; touch ran; '$(touch ran)`touch ran`\\'\"; touch ran #"
	want[0].Request.Body, want[0].Request.Headers = []byte("@"+command+"\ntouch ran\n"), capture.Headers{{Name: "X-`id`", Value: command}}
	want[1].Request.Body = []byte(strings.Repeat("long ", 300000))
	got := make(chan capture.Request, len(want))
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- capture.Request{
			Method: r.Method, Target: r.RequestURI, Host: r.Host, Proto: r.Proto, Body: body,
			Headers: capture.HeadersFrom(r.Header).Without("Content-Length"), Chunked: len(r.TransferEncoding) > 0,
		}
	}))
	defer server.Close()
	for _, r := range want {
		r.Origin = server.URL
	}
	shell := exec.Command("bash", "-e")
	shell.Dir, shell.Stdin = t.TempDir(), strings.NewReader(write(t, capturefile.Curl, want...))
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "CURL_HOME=" + shell.Dir}
	if out, err := shell.CombinedOutput(); err != nil || len(got) != len(want) {
		t.Fatalf("%d requests came, %v: %s", len(got), err, out)
	}
	for i, r := range want {
		sorted := http.Header{}
		for _, h := range r.Request.Headers {
			sorted.Add(h.Name, h.Value)
		}
		r.Request.Headers = capture.HeadersFrom(sorted)
		if d := differences(r.Request, <-got); d != "" {
			t.Errorf("request %d: %s", i, d)
		}
	}
	if files, _ := os.ReadDir(shell.Dir); len(files) > 0 {
		t.Errorf("captured text ran and made %s", files[0].Name())
	}
}
