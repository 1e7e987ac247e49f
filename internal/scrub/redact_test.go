package scrub_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/scrub"
)

const order = `{ "id": "evt_1", "amount": 1.0, "big": 12345678901234567890, "created": 1700000000123, "url": "https:\/\/a.example",
  "line_items": [{"name": "Blue Shirt", "sku": "4111111111111111x"}], "repo": "git@github.com:a/b.git",
  "name": "Ivan Petrov", "email": "Ivan.Petrov@mail.example", "phone": "+7 (999) 123-45-67", "mobile": 79991234567,
  "customer": {"first_name": "\u0418\u0432\u0430\u043d", "last_name": "Пётров", "birth_date": "1990-02-28", "ip": "203.0.113.9"},
  "shipping": {"name": "李明", "address": {"line1": "12 Rue de l'Église", "city": "Paris", "postal_code": "75001", "country": "FR"}},
  "card": {"last4": "4242", "exp_month": 12, "exp_year": 2030, "number": "4111 1111 1111 1111", "brand": "visa"},
  "description": "Paid by Ivan Petrov, ivan.petrov@mail.example, card 5555555555554444",
  "link": "https://a.example/?to=ivan.petrov%40mail.example" }`

func redact(key, body string) string {
	return string(scrub.New(scrub.Options{Redact: true, Key: []byte(key)}).Record(record(body)).Request.Body)
}

func shape(s string) string {
	for _, class := range []struct{ from, to string }{{`\p{Ll}`, "a"}, {`\p{Lu}`, "A"}, {`\p{Lo}`, "o"}, {`\d`, "0"}} {
		s = regexp.MustCompile(class.from).ReplaceAllString(s, class.to)
	}
	return s
}

func TestRedactionChangesOnlyPersonalBytes(t *testing.T) {
	got := redact("k", order)
	if !json.Valid([]byte(got)) {
		t.Fatalf("not JSON: %s", got)
	}
	if untouched := order[:strings.Index(order, "Ivan")]; !strings.HasPrefix(got, untouched) {
		t.Errorf("other bytes changed: %s", got)
	}
	value := func(path string) string { return gjson.Get(got, path).String() }
	for path := range strings.FieldsSeq(`name email phone mobile customer.first_name customer.last_name customer.birth_date shipping.name
		shipping.address.line1 shipping.address.city shipping.address.postal_code card.last4 card.exp_year card.number description`) {
		if was := gjson.Get(order, path).String(); value(path) == was || shape(value(path)) != shape(was) {
			t.Errorf("%s: %q became %q", path, was, value(path))
		}
	}
	if month := gjson.Get(got, "card.exp_month").Int(); month < 1 || month > 11 {
		t.Errorf("month %d", month)
	}
	if _, err := netip.ParseAddr(value("customer.ip")); err != nil || strings.Contains(got, "203.0.113.9") {
		t.Errorf("address %s", value("customer.ip"))
	}
	if value("card.brand") != "visa" || value("shipping.address.country") != "FR" || !strings.Contains(got, `"first_name": "\u04`) {
		t.Errorf("too much changed: %s", got)
	}
	email := strings.ToLower(value("email"))
	if !strings.HasPrefix(value("description"), "Paid by "+value("name")+", "+email) || strings.Contains(got, "55555555") ||
		value("link") != "https://a.example/?to="+url.QueryEscape(email) ||
		regexp.MustCompile(`\D`).ReplaceAllString(value("phone"), "") != value("mobile") {
		t.Errorf("one customer became several: %s", got)
	}
}

func TestPersonalDataAsProvidersWriteIt(t *testing.T) {
	for _, c := range []struct{ body, gone, kept string }{
		{`{"dob":{"day":11,"month":12,"year":1980},"period":{"day":7}}`, `"day":11 "month":12 1980`, `"day":7`},
		{`{"tax_ids":[{"type":"eu_vat","value":"DE123456788"}]}`, "123456788", "eu_vat"},
		{`txn_id=1&address_name=Testina+Userova`, "Testina Userova", "txn_id=1"},
		{`{"shopperName":"[first name=Simonetta, last name=Hopper]"}`, "Simonetta Hopper", "shopperName"},
		{`{"full_name":"smith, john 3rd","repository":{"full_name":"octo/hello"}}`, "smith john", "octo/hello"},
		{`a=1&first_name=%C8%E2%E0%ED`, "%C8%E2%E0%ED %EF%BF%BD", "a=1&first_name=%"},
		{`<xml><first_name><![CDATA[Verena]]></first_name><customer last_name="Hopper"/></xml>`, "Verena Hopper", "]]></first_name>"},
		{`<o><customer name="Cid Moe" email="a@b.example"/><field name="amount"/></o>`, "Cid Moe", `name="amount"`},
		{`{"cart_token":"68778783ad298f1c80c3bafcddeea02f"}`, "68778783", "cart_token"},
	} {
		got := redact("k", c.body)
		if slices.ContainsFunc(strings.Fields(c.gone), func(text string) bool { return strings.Contains(got, text) }) ||
			!strings.Contains(got, c.kept) || len(got) != len(c.body) && !json.Valid([]byte(got)) {
			t.Errorf("%s became %s", c.body, got)
		}
	}
}

func TestPseudonymsDependOnTheKeyAlone(t *testing.T) {
	first := redact("k", order)
	if redact("k", order) != first || redact("other", order) == first {
		t.Error("pseudonyms do not follow the key")
	}
	form, err := url.ParseQuery(redact("k", "Email=Ivan.Petrov%40mail.example&Name=Ivan+Petrov&last_name="+url.QueryEscape("Пётров")))
	if err != nil || form.Get("Email") != gjson.Get(first, "email").Str || form.Get("Name") != gjson.Get(first, "name").Str ||
		form.Get("last_name") != gjson.Get(first, "customer.last_name").Str {
		t.Errorf("a form gives others: %v, %v", form, err)
	}
}

func TestTwoCustomersStayTwo(t *testing.T) {
	s, seen := scrub.New(scrub.Options{Redact: true}), map[string]bool{}
	for n := range 10000 {
		seen[string(s.Record(record(fmt.Sprintf(`{"last4":"%04d"}`, n))).Request.Body)] = true
	}
	if len(seen) != 10000 {
		t.Errorf("10000 values became %d", len(seen))
	}
}

func TestRedactionReachesNotesAndReplies(t *testing.T) {
	r := withReply(record(order), "No user Пётров (ivan.petrov@mail.example)\n at /home/olga/shop/app.php:12")
	r.Note, r.ObjectID, r.Request.Target = "call Ivan Petrov on +79991234567", "ivan.petrov@mail.example", "/u/ivan.petrov%40mail.example?phone=79991234567"
	r.Attempts[0].Who = "olga"
	clean := scrub.New(scrub.Options{Redact: true}).Record(r)
	all := strings.ToLower(fmt.Sprint(clean.Summary, clean.Attempts[0].Who, string(clean.Attempts[0].Reply.Body)))
	if left := regexp.MustCompile(`petrov|пётров|olga|1234567`).FindString(all); left != "" || !clean.Altered || !strings.Contains(all, "/shop/app.php:12") {
		t.Errorf("%q is left in %s", left, all)
	}
}

func TestANameIsJudgedByItsNeighbours(t *testing.T) {
	for body, personal := range map[string]bool{
		`{"a":{"name":"ivan","phone":null}}`: true, `{"a":{"name":"ivan"}}`: false, `{"name":"#1001","phone":null}`: false, `{"name":"Ivan Petrov"}`: true,
	} {
		if got := redact("k", body); (got != body) != personal {
			t.Errorf("%s became %s", body, got)
		}
	}
}

func TestRegionalProvidersPersonalFields(t *testing.T) {
	for _, c := range []struct{ provider, kept, gone string }{
		{"amocrm", "contacts[add][0][name]=", "Ivan"},
		{"amocrm", "contacts[add][0][custom_fields][0][values][0][value]=", "89161234567"},
		{"cloudpayments", "TransactionId=1&Token=", "tk_abcdef0123456789"},
		{"tbank", `{"Token":"0a1b2c3d","RebillId":`, "101709"},
		{"yookassa", `{"payment_method":{"title":"Bank card *`, "4444"},
	} {
		r := record(c.kept + c.gone)
		r.Provider = c.provider
		got := string(scrub.New(scrub.Options{Redact: true, Key: []byte("k")}).Record(r).Request.Body)
		if rest, ok := strings.CutPrefix(got, c.kept); !ok || rest == c.gone || shape(rest) != shape(c.gone) {
			t.Errorf("%s%s became %s", c.kept, c.gone, got)
		}
	}
	if lead := "leads[add][0][name]=Shirts&leads[add][0][custom_fields][0][values][0][value]=1500000"; redact("k", lead) != lead {
		t.Errorf("a lead became %s", redact("k", lead))
	}
}

func TestChosenFields(t *testing.T) {
	s := scrub.New(scrub.Options{Paths: []string{"items.*.ref"}})
	got := string(s.Record(record(`{"items":[{"ref":"AB-1234","n":7},{"ref":{"n":12345}}],"email":"a@b.example"}`)).Request.Body)
	if !regexp.MustCompile(`^{"items":\[{"ref":"[A-Z]{2}-\d{4}","n":7},{"ref":{"n":[1-9]\d{4}}}],"email":"a@b.example"}$`).MatchString(got) ||
		strings.Contains(got, "AB-1234") {
		t.Errorf("got %s", got)
	}
}

func FuzzRecord(f *testing.F) {
	for _, seed := range []string{order, "a=1&name=A+B&email=a%40b.cc", "<a><city>x&amp;y</city></a>", `"\ud83d\ude00 http://a:b@c/?key=1`, "--b\r\n\r\nx\r\n--b--"} {
		f.Add(seed)
	}
	const secret = "planted-secret"
	s := scrub.New(scrub.Options{Redact: true, Secrets: scrub.Prints(secret), Paths: []string{"p"}})
	f.Fuzz(func(t *testing.T, text string) {
		r := withReply(record(text, "X-A", text), text+secret, "Content-Type", "multipart/mixed; boundary=b")
		r.Note, r.Request.Target = secret+text, "/"+text
		clean := s.Record(r)
		if strings.Contains(clean.Note+string(clean.Attempts[0].Reply.Body), secret) {
			t.Error("the secret is left")
		}
		if json.Valid([]byte(text)) && (text[0] == '{' || text[0] == '[') && !json.Valid(clean.Request.Body) {
			t.Errorf("JSON became %s", clean.Request.Body)
		}
	})
}

func TestALargeBodyIsRedactedLikeASmallOne(t *testing.T) {
	padding := strings.Repeat(" ", 1<<20)
	for _, body := range []string{
		order,
		`[` + order + strings.Repeat(`,{"secret":"x"}`, 10_000) + `]`, // it grows
		`<a><first_name>Иван</first_name><b>Иван, a@b.example</b><password>hunter2x</password></a>`,
		"Write to ivan%40mail.example\nor a@b.example",
	} {
		if got, want := redact("k", body+padding), redact("k", body); got != want+padding || want == body {
			t.Errorf("got %.2000s\nwant %.2000s", got, want)
		}
	}
}
