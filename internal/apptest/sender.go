package apptest

import (
	"bufio"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// Post returns a raw POST with a body and header lines.
func Post(target, body string, headers ...string) string {
	lines := append([]string{"POST " + target + " HTTP/1.1", "Host: hooks.example"}, headers...)
	return fmt.Sprintf("%s\r\nContent-Length: %d\r\n\r\n%s", strings.Join(lines, "\r\n"), len(body), body)
}

// StripeSignature returns the header line that Stripe would send with a body.
func StripeSignature(secret, body string, at time.Time) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d.%s", at.Unix(), body)
	return fmt.Sprintf("Stripe-Signature: t=%d,v1=%x", at.Unix(), mac.Sum(nil))
}

// StripeEvent returns a raw request with a small event, signed now.
func StripeEvent(secret, target, id string) string {
	body := `{"id":"` + id + `","object":"event","type":"invoice.paid","data":{"object":{"id":"in_` + id + `","object":"invoice"}}}`
	return Post(target, body, "Content-Type: application/json", StripeSignature(secret, body, time.Now()))
}

// A Response is what a sender got. Status is 0 if the connection ended without one.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Send writes a raw request to the host of a URL, on a connection of its own.
func Send(t testing.TB, url, raw string) Response {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		t.Errorf("connect: %v", err)
		return Response{}
	}
	defer conn.Close()
	return Exchange(conn, raw)
}

// Exchange writes a raw request and reads the response, which may come before the request has all gone.
func Exchange(conn net.Conn, raw string) Response {
	_ = conn.SetDeadline(time.Now().Add(Patience))
	go func() { _, _ = io.WriteString(conn, raw) }()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return Response{}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(body)}
}

// Gzip returns text compressed.
func Gzip(text string) string {
	var b strings.Builder
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}
