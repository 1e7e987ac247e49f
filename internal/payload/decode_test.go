package payload

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/capture"
)

func header(name, value string) capture.Headers { return capture.Headers{{Name: name, Value: value}} }

func TestDecodeUndoesEncode(t *testing.T) {
	plain := []byte(`{"id":"evt_1"}`)
	for _, coding := range []string{"", "identity", "gzip", "X-GZIP", "deflate", "deflate, gzip"} {
		h := header("content-encoding", coding)
		packed, err := Encode(h, plain)
		if err != nil {
			t.Fatal(err)
		}
		if bytes.Equal(packed, plain) != (len(Codings(h)) == 0) {
			t.Errorf("%q: encoded as %q", coding, packed)
		}
		if got, err := Decode(h, packed); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%q: got %q, %v", coding, got, err)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	gz := header("Content-Encoding", "gzip")
	bomb, _ := Encode(gz, make([]byte, MaxDecoded+1))
	if _, err := Decode(gz, bomb); !errors.Is(err, ErrTooLarge) {
		t.Errorf("bomb: %v", err)
	}
	for coding, want := range map[string]string{
		"gzip": "not valid gzip", "br": `"br" is not supported`, "gzip,gzip,gzip,gzip,gzip": "more than 4 times",
	} {
		if _, err := Decode(header("Content-Encoding", coding), []byte("plain text here")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", coding, err)
		}
	}
}

func TestForm(t *testing.T) {
	got := slices.Collect(Form([]byte("a=1;2&&b%5B0%5D=%D0%AF+x&bad=%zz&flag")))
	want := []Field{{"a", "1;2", 2, 5}, {"b[0]", "Я x", 16, 24}, {"bad", "%zz", 29, 32}, {"flag", "", 37, 37}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

const twoParts = "--bX preamble\r\n\r\n--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\na\r\n" +
	"--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"x.bin\"\r\n\r\n\x00\r\n\r\n\xff\r\n--b--\r\n"

func TestMultipart(t *testing.T) {
	h := header("Content-Type", "Multipart/Form-Data; boundary=b")
	parts, err := Multipart(h, []byte(twoParts))
	if err != nil || len(parts) != 2 || !IsMultipart(h) {
		t.Fatalf("got %v, %v", parts, err)
	}
	if p := parts[0]; p.Name != "a" || twoParts[p.Start-2:p.End+2] != "\r\na\r\n" {
		t.Errorf("first part: %+v", p)
	}
	if p := parts[1]; p.Filename != "x.bin" || string(p.Body) != "\x00\r\n\r\n\xff" {
		t.Errorf("second part: %+v", p)
	}
	if parts, err = Multipart(h, []byte(twoParts[:len(twoParts)-10])); err == nil || len(parts) != 1 {
		t.Errorf("a cut body gave %d parts, %v", len(parts), err)
	}
}

func FuzzFormAndMultipart(f *testing.F) {
	f.Add([]byte(twoParts))
	f.Add([]byte("a=1&b=%"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for field := range Form(body) {
			if got := unescape(body[field.Start:field.End]); got != field.Value {
				t.Fatalf("%+v points at %q", field, got)
			}
		}
		parts, _ := Multipart(header("Content-Type", "multipart/mixed; boundary=b"), body)
		for _, p := range parts {
			if !bytes.Equal(body[p.Start:p.End], p.Body) {
				t.Fatalf("%+v is misplaced", p)
			}
		}
	})
}
