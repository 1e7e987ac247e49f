package query_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/query"
)

func jsonEscaped(s, format string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		fmt.Fprintf(&b, format, unit)
	}
	return b.String()
}

func TestTextIsFoundHoweverItIsWritten(t *testing.T) {
	alphabet := []rune(`abzKS019 /"\%+&<ёЖщиванéΣ😀`)
	rng := rand.New(rand.NewPCG(1, 2))
	word := func(n int) string {
		runes := make([]rune, n)
		for i := range runes {
			runes[i] = alphabet[rng.IntN(len(alphabet))]
		}
		return string(runes)
	}
	short := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `/`, `\/`).Replace
	writers := []func(string) string{
		strings.ToUpper, strings.ToLower, url.QueryEscape, url.PathEscape, short,
		func(s string) string { return jsonEscaped(strings.ToUpper(s), `\u%04X`) },
		func(s string) string { return jsonEscaped(s, `\\u%04x`) },
		func(s string) string { return url.QueryEscape(jsonEscaped(s, `\u%04x`)) },
		func(s string) string { return url.QueryEscape(short(s)) },
		func(s string) string { return short(short(s)) },
	}
	for range 500 {
		text := word(1 + rng.IntN(8))
		q, longer := parse(t, query.Quote(text)), parse(t, query.Quote(text+"ю"))
		for _, write := range writers {
			body := []byte(write(word(rng.IntN(4)) + text + word(rng.IntN(4))))
			if !q.MatchRequest(&capture.Summary{}, nil, body) {
				t.Fatalf("%q not found in %s", text, body)
			}
			if longer.MatchRequest(&capture.Summary{}, nil, body) {
				t.Fatalf("%q found in %s", text+"ю", body)
			}
		}
	}
}

func TestAmbiguousEscapesEnd(t *testing.T) {
	q := parse(t, query.Quote("z"+strings.Repeat(`\`, 200)+"a"))
	if q.MatchRequest(&capture.Summary{}, nil, []byte("z"+strings.Repeat(`\`, 1000))) {
		t.Error("matched")
	}
}

func searchBody() []byte {
	return []byte(strings.Repeat(`{"id":"evt_3Nq8Xk2eZvKYlo2C","object":"payment_intent","amount":2000,"currency":"usd",`+
		`"description":"Заказ 72","name":"\u0418\u0432\u0430\u043d","url":"https:\/\/shop.example\/orders","livemode":false},`, 10))
}

func TestSearchDoesNotAllocate(t *testing.T) {
	q, c, body := parse(t, "Пётр"), invoice(), searchBody()
	if n := testing.AllocsPerRun(10, func() { q.MatchRequest(&c.Summary, c.Request.Headers, body) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkNoHit(b *testing.B) {
	c, body := invoice(), searchBody()
	for _, text := range []string{"zqxjkv", "notinthere", "Петрова"} {
		b.Run(text, func(b *testing.B) {
			q := parse(b, text)
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				q.MatchRequest(&c.Summary, c.Request.Headers, body)
			}
		})
	}
}
