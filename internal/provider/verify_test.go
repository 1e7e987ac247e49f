package provider_test

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

func TestRotationNamesTheSecretThatMatched(t *testing.T) {
	req := stripe("{}", "new", arrival)
	if got := catalog().Examine(input(req, "old", "new")); got.Verdict != capture.Valid || got.Secret != "B" {
		t.Errorf("got %+v", got.Check)
	}
	wantVerdict(t, catalog().Examine(input(req, "old", "older")), capture.Invalid, "any of the 2 secrets")
	wantVerdict(t, catalog().Examine(input(req)), capture.Unchecked, "no secret")
	wantVerdict(t, catalog().Examine(input(req, "sk_live_x")), capture.Invalid, "API key")
	wantVerdict(t, catalog().Examine(input(stripe("{}", "", arrival), "")), capture.Invalid, "empty")
}

func TestIdentityIsPlainAndBounded(t *testing.T) {
	long := strings.Repeat("x", 1000)
	a := get("spatie").Identify(new(post(`{"event":{"a":1},"type":"paid","event_id":"` + long + `1","id":12345678901234567890}`)))
	b := get("spatie").Identify(new(post(`{"event_id":"` + long + `2"}`)))
	if a.EventType != "paid" || a.ObjectID != "12345678901234567890" || len(a.EventID) > 256 || a.EventID == b.EventID {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestTimeIsJudgedAsOfArrival(t *testing.T) {
	p, req, later := get("stripe"), stripe("{}", "k", arrival), arrival.Add(time.Hour)
	wantVerdict(t, p.Examine(input(req, "k")), capture.Valid, "")
	if got := p.Expired(&req, later); !strings.Contains(got, "1 h old") || p.Expired(&req, arrival.Add(time.Minute)) != "" {
		t.Errorf("an exact replay is warned of with %q", got)
	}
	in := input(req, "k")
	in.At = later
	wantVerdict(t, p.Examine(in), capture.Invalid, "1 h old")
	*in.Request = must(p.Sign(req, provider.Signing{Secret: "k", At: later})).Request
	wantVerdict(t, p.Examine(in), capture.Valid, "")

	in = input(sign("paddle", sample("paddle", ""), "k"), "k")
	in.At = arrival.Add(8 * time.Second)
	wantVerdict(t, catalog().Examine(in), capture.Valid, "some SDKs allow only 5 s")
}

func TestCompressedBodiesSayWhichFormWasSigned(t *testing.T) {
	const body = `{"after":"abc"}`
	packed := gzipped(body)
	for signed, words := range map[string]string{body: "before compression", packed: "after compression"} {
		req := github(packed, signed, "k")
		req.Headers = req.Headers.With("Content-Encoding", "gzip")
		got := catalog().Examine(input(req, "k"))
		wantVerdict(t, got, capture.Valid, words)
		again := sign("github", req, "k")
		wantVerdict(t, catalog().Examine(input(again, "k")), capture.Valid, words)
		if got.ObjectID != "abc" || string(again.Body) != packed {
			t.Errorf("object %q; the body must stay as it came", got.ObjectID)
		}
	}
	bomb := github(strings.Repeat(gzipped(strings.Repeat("0", 1<<20)), 40), "", "k")
	bomb.Headers = bomb.Headers.With("Content-Encoding", "gzip")
	wantVerdict(t, catalog().Examine(input(bomb, "k")), capture.Invalid, "more than 32 MiB")
}

func TestURLIsVerifiedAsPublicAndSignedAsChosen(t *testing.T) {
	const local = "http://localhost:3000/hooks"
	for _, name := range []string{"twilio", "square", "hubspot", "trello", "mandrill", "plivo"} {
		p, req := get(name), sign(name, sample(name, ""), "k")
		in := input(req, "k")
		wantVerdict(t, p.Examine(in), capture.Valid, "")
		in.URL = local
		wantVerdict(t, p.Examine(in), capture.Invalid, "")
		*in.Request = must(p.Sign(req, provider.Signing{Secret: "k", URL: local, At: arrival})).Request
		wantVerdict(t, p.Examine(in), capture.Valid, "")
		if _, err := p.Sign(req, provider.Signing{Secret: "k"}); err == nil || !p.SignsURL() {
			t.Errorf("%s signed without a URL", name)
		}
	}
	in := input(sign("twilio", sample("twilio", ""), "k"), "k")
	in.URL = "https://shop.example:443/hooks"
	wantVerdict(t, get("twilio").Examine(in), capture.Valid, "")
}

func TestABareOriginIsSignedWithOrWithoutItsSlash(t *testing.T) {
	p := get("square")
	for signed, want := range map[string]capture.Verdict{"https://a.example": capture.Valid, "https://a.example/": capture.Valid, "https://b.example": capture.Invalid} {
		in := input(must(p.Sign(sample("square", ""), provider.Signing{Secret: "k", URL: signed})).Request, "k")
		in.URL = "https://a.example/"
		wantVerdict(t, p.Examine(in), want, "")
	}
}

func TestASignedQueryIncludesTheTargetsOwn(t *testing.T) {
	p, req := get("cloudpayments"), capture.Request{Method: "GET", Target: "/?TransactionId=1"}
	const joined = "http://localhost/hook?r=1&TransactionId=1"
	req = must(p.Sign(req, provider.Signing{Secret: "k", URL: joined})).Request
	mac := hmac.New(sha256.New, []byte("k"))
	mac.Write([]byte("r=1&TransactionId=1"))
	if got := req.Headers.Get("Content-HMAC"); got != base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		t.Errorf("signed as %q", got)
	}
}

func TestAmbiguityIsSettledByTheSecretOrStated(t *testing.T) {
	const body = `{"a":1}`
	tebex := sign("tebex", post(body), "k")
	if got := catalog().Examine(input(tebex, "k")); got.Provider.Name() != "tebex" || got.Verdict != capture.Valid {
		t.Errorf("got %+v", got)
	}
	for _, secrets := range [][]string{nil, {"wrong"}} {
		got := catalog().Examine(input(tebex, secrets...))
		if got.Provider != nil || !strings.Contains(got.Reason, "ambiguous") || !slices.Contains(got.Candidates, "tebex") || slices.Contains(got.Candidates, "segment") {
			t.Errorf("got %+v", got)
		}
	}
	wantVerdict(t, catalog().Examine(input(sign("clickup", post(body), "k"), "k")), capture.Valid, "ambiguous")

	if got := catalog().Examine(input(sign("polar", post(body), "polar_whs_k"), "polar_whs_k")); got.Provider.Name() != "polar" {
		t.Errorf("got %+v", got)
	}

	// GitHub's wrong SHA-256 is not excused by the SHA-1 header, which is also Intercom's.
	req := sign("github", sample("github", ""), "k")
	req.Headers = req.Headers.With("X-Hub-Signature-256", "sha256="+hexMAC("else", ""))
	if got := catalog().Examine(input(req, "k")); got.Provider.Name() != "github" || got.Verdict != capture.Invalid {
		t.Errorf("got %+v", got)
	}
	if got := catalog().Examine(input(post(`{"hello":1}`), "k")); got.Provider != nil || got.Verdict != capture.Unchecked {
		t.Errorf("got %+v", got)
	}
}

func TestAPublicKeyIsNeverASharedSecret(t *testing.T) {
	keys := provider.LoadTestKeys(t.TempDir())
	for _, owner := range []string{"standard-webhooks", "sendgrid", "bridge", "paypal"} {
		public := must(keys.PublicKey(get(owner)))
		for _, p := range catalog().All() {
			if !p.NeedsSecret() {
				continue
			}
			signed, err := p.Sign(sample(p.Name(), ""), provider.Signing{Secret: public, URL: publicURL, At: arrival})
			if got := catalog().Examine(input(signed.Request, public)); err == nil && got.Verdict == capture.Valid {
				t.Errorf("%s's public key proved a request from %s", owner, p.Name())
			}
		}
	}
}

// Thirty-two bare bytes work as one kind of secret at a time, so an endpoint
// that accepts Discord's events never accepts an HMAC under Discord's public key.
func TestBareKeyNeedsItsProviderNamed(t *testing.T) {
	keys := provider.LoadTestKeys(t.TempDir())
	hexKey := must(keys.PublicKey(get("discord")))
	signed := must(get("discord").Sign(sample("discord", ""), provider.Signing{At: arrival, TestKeys: keys})).Request
	wantVerdict(t, catalog().Examine(input(signed, hexKey)), capture.Unchecked, "name the provider")
	wantVerdict(t, get("discord").Examine(input(signed, hexKey)), capture.Valid, "")
	wantVerdict(t, get("discord").Examine(input(github("{}", "{}", hexKey), hexKey)), capture.Invalid, "")
	for i := range 100 { // as `openssl rand -hex 32` makes them
		random := hexMAC("seed", fmt.Sprint(i))
		wantVerdict(t, catalog().Examine(input(github("{}", "{}", random), random)), capture.Valid, "")
	}
}

func TestYooKassa(t *testing.T) {
	for _, c := range []struct {
		source, secret string
		named          bool
		want           capture.Verdict
	}{
		{"185.71.76.31", "", false, capture.Valid},
		{"::ffff:77.75.156.11", "", true, capture.Valid},
		{"2a02:5180:1::1", "", false, capture.Valid},
		{"185.71.76.32", "", false, capture.Invalid},
		{"192.0.2.1", "100500:test_key", true, capture.Invalid},
		{"", "", true, capture.Unchecked},
		{"", "100500:test_key", false, capture.Pending},
		{"185.71.76.1", "100500:key", true, capture.Pending},
		{"", "123456789:a-telegram-bot-token", false, capture.Unchecked},
		{"", "whsec_stripe", true, capture.Unchecked},
	} {
		in := input(sample("yookassa", "payment.succeeded"), strings.Fields(c.secret)...)
		in.Source, _ = netip.ParseAddr(c.source)
		got := catalog().Examine(in)
		if c.named {
			got = get("yookassa").Examine(in)
		}
		if got.Verdict != c.want || got.Recheck != (c.want == capture.Pending) || got.Secret != "" {
			t.Errorf("%+v: got %+v", c, got)
		}
		if got.EventID != "payment.succeeded:"+got.ObjectID || len(got.ObjectID) != 36 {
			t.Errorf("got %+v", got.Event)
		}
	}
	if _, err := get("yookassa").Sign(post("{}"), provider.Signing{Secret: "k"}); !errors.Is(err, provider.ErrUnsigned) {
		t.Errorf("Sign: %v", err)
	}
	if events := get("yookassa").Events(); len(events) != 8 {
		t.Errorf("events: %v", events)
	}
}

func TestCertificateURLsAreTheProvidersOwn(t *testing.T) {
	const certs = "/v1/notifications/certs/CERT-1"
	for address, want := range map[string]bool{
		"https://api.paypal.com" + certs:                         true,
		"https://api.sandbox.paypal.com" + certs:                 true,
		"https://sns.us-gov-west-1.amazonaws.com/a.pem":          true,
		"https://sns.cn-north-1.amazonaws.com.cn/a.pem":          true,
		"http://api.paypal.com" + certs:                          false,
		"https://api.paypal.com:8443" + certs:                    false,
		"https://api.paypal.com.shop.example" + certs:            false,
		"https://api.paypal.com@shop.example" + certs:            false,
		"https://sns.s3-us-west-2.amazonaws.com/a.pem":           false,
		"https://sns.eu-west-1.amazonaws.com/?Action=x&y=/a.pem": false,
		"": false,
	} {
		if catalog().TrustsCertificateURL(address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

// certified returns keys that play the provider's, and their certificate.
func certified(t *testing.T, name, subject string) (*provider.TestKeys, *x509.Certificate) {
	keys := provider.LoadTestKeys(t.TempDir())
	block, _ := pem.Decode([]byte(must(keys.PublicKey(get(name)))))
	fields := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: subject}, NotBefore: arrival.Add(-time.Hour), NotAfter: arrival.Add(time.Hour)}
	issuer := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der := must(x509.CreateCertificate(rand.Reader, fields, fields, must(x509.ParseCertificate(block.Bytes)).PublicKey, issuer))
	return keys, must(x509.ParseCertificate(der))
}

func TestPayPalWaitsForItsCertificate(t *testing.T) {
	const address = "https://api.paypal.com/v1/notifications/certs/CERT-1"
	p := get("paypal")
	keys, cert := certified(t, "paypal", "messageverificationcerts.paypal.com")
	signed := func(id, url string) capture.Request {
		return must(p.Sign(sample("paypal", ""), provider.Signing{Secret: id, TestKeys: keys, Params: map[string]string{"certificate_url": url}})).Request
	}
	in := input(signed("ID1", address), "ID1")
	if got := p.Examine(in); got.Verdict != capture.Pending || got.CertificateURL != address {
		t.Errorf("got %+v", got)
	}
	in.Certificate = func(string) *x509.Certificate { return cert }
	wantVerdict(t, p.Examine(in), capture.Valid, "certificate")
	for _, c := range []struct {
		change func(*provider.Input)
		want   capture.Verdict
		words  string
	}{
		{func(in *provider.Input) { in.Secrets, in.Params = nil, map[string]string{"webhook_id": "ID1"} }, capture.Valid, ""},
		{func(in *provider.Input) { in.Secrets = nil }, capture.Unchecked, "set webhook_id"},
		{func(in *provider.Input) { in.Params = map[string]string{"webhook_id": "ID2"} }, capture.Invalid, "does not match"},
		{func(in *provider.Input) { in.At = arrival.Add(2 * time.Hour) }, capture.Invalid, "not in date"},
		{func(in *provider.Input) { in.Request = new(signed("", address)) }, capture.Unchecked, "simulator"},
		{func(in *provider.Input) { in.Request = new(signed("ID1", "https://shop.example/c.pem")) }, capture.Invalid, "own hosts"},
	} {
		changed := in
		c.change(&changed)
		wantVerdict(t, p.Examine(changed), c.want, c.words)
	}
	cert.Subject.CommonName = "www.paypal.com"
	wantVerdict(t, p.Examine(in), capture.Invalid, "not PayPal's signing certificate")
}

func TestSNSSignsItsFieldsInOrderAndChecksTheTopic(t *testing.T) {
	p := get("sns")
	keys, cert := certified(t, "sns", "sns.amazonaws.com")
	req := post(`{"Type":"Notification","MessageId":"m","TopicArn":"arn:a","Subject":null,"Message":"a\nb","Timestamp":"t","SignatureVersion":"1","SigningCertURL":"https://sns.eu-west-1.amazonaws.com/c.pem"}`)
	in := input(must(p.Sign(req, provider.Signing{TestKeys: keys})).Request)
	in.Certificate = func(string) *x509.Certificate { return cert }
	wantVerdict(t, p.Examine(in), capture.Valid, "set topic_arn")
	if got := catalog().Explain("sns", in, nil, nil).Signed; got != "Message\na\nb\nMessageId\nm\nTimestamp\nt\nTopicArn\narn:a\nType\nNotification\n" {
		t.Errorf("signed string %q", got)
	}
	in.Params = map[string]string{"topic_arn": "arn:b"}
	wantVerdict(t, p.Examine(in), capture.Invalid, "topic_arn")
}

func TestTestKeysAreKeptPrivatelyAndRecognised(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	for _, name := range []string{"discord", "paypal", "sns"} {
		signed := must(get(name).Sign(sample(name, ""), provider.Signing{At: arrival, TestKeys: provider.LoadTestKeys(dir)}))
		in := input(signed.Request)
		in.TestKeys = provider.LoadTestKeys(dir)
		wantVerdict(t, catalog().Examine(in), capture.Valid, "local test key")
	}
	for _, entry := range must(os.ReadDir(dir)) {
		if mode := must(entry.Info()).Mode(); mode.Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", entry.Name(), mode)
		}
	}
	if _, err := provider.LoadTestKeys(dir).PublicKey(get("stripe")); err == nil {
		t.Error("Stripe has a test key")
	}
}

func TestASecondCopyOfASignedFieldIsRefused(t *testing.T) {
	for name, edit := range map[string][2]string{
		"adyen":     {`"success":"true"`, `"success":"true","success":"false"`},
		"robokassa": {"&Fee=", "&OutSum=1&Fee="},
		"tbank":     {`"Data"`, `"Amount":"","Data"`},
	} {
		req := sign(name, sample(name, ""), "abcd")
		req.Body = []byte(strings.Replace(string(req.Body), edit[0], edit[1], 1))
		if got := get(name).Examine(input(req, "abcd")); got.Verdict != capture.Invalid {
			t.Errorf("%s: %+v", name, got.Check)
		}
	}
}

func TestEveryAdyenItemMustBeSigned(t *testing.T) {
	item := `{"NotificationRequestItem":{"pspReference":"%d","eventCode":"CAPTURE"}}`
	req := sign("adyen", post(fmt.Sprintf(`{"notificationItems": [`+item+", "+item+`]}`, 1, 2)), "abcd")
	wantVerdict(t, catalog().Examine(input(req, "abcd")), capture.Valid, "")
	req = must(provider.Set(req, "notificationItems.1.NotificationRequestItem.eventCode", "REFUND"))
	wantVerdict(t, catalog().Examine(input(req, "abcd")), capture.Invalid, "")
}

func TestLargeAndDeepBodiesAreNeitherCopiedNorFatal(t *testing.T) {
	big := stripe(`{"data":{"object":{"id":"o","pad":"`+strings.Repeat("x", 25<<20)+`"}},"id":"evt_1"}`, "k", arrival)
	c := catalog()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := c.Examine(input(big, "k"))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; got.Verdict != capture.Valid || got.EventID != "evt_1" || allocated > 1<<20 {
		t.Errorf("%+v, with %d bytes allocated", got, allocated)
	}
	deep := `{"TerminalKey":"t","Token":"0","notificationItems":` + strings.Repeat("[", 2<<20)
	for _, name := range []string{"tbank", "adyen", "github"} {
		req := github(deep, "", "abcd")
		if e := c.Explain(name, input(req, "abcd"), nil, nil); e.Verdict != capture.Invalid {
			t.Errorf("%s: %s", name, e.Verdict)
		}
		if _, err := provider.Set(req, "a", "1"); err == nil {
			t.Error("Set took broken JSON")
		}
	}
}

func FuzzRequest(f *testing.F) {
	all := catalog().All()
	for i, p := range all {
		if len(p.Events()) > 1 && p.NeedsSecret() {
			req := sign(p.Name(), sample(p.Name(), ""), "abcd")
			last := req.Headers[len(req.Headers)-1]
			f.Add(uint(i), last.Name, last.Value, "a=1", string(req.Body))
		}
	}
	f.Add(uint(0), "Content-Type", "multipart/form-data; boundary=b", "", "--b\r\nContent-Disposition: form-data; name=token\r\n\r\nx\r\n--b--\r\n")
	f.Fuzz(func(t *testing.T, which uint, name, value, rawQuery, body string) {
		p, req := all[which%uint(len(all))], post(body, name, value)
		req.Target += "?" + rawQuery
		in := input(req, "abcd")
		catalog().Examine(in)
		e := catalog().Explain(p.Name(), in, nil, nil)
		p.Judge(&req, p.Answer(in, e.Verdict).Reply, 0)
		p.Corrupt(req)
		p.Strip(req)
		p.Tamper(req)
		_, _ = p.Renew(req, provider.NewRenewal(seeded(1)))
		_, _ = p.Sign(req, provider.Signing{Secret: "abcd", URL: in.URL})
		_, _ = provider.Set(req, name, value)
		if string(req.Body) != body {
			t.Error("the request's body was changed in place")
		}
	})
}
