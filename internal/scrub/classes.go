package scrub

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// A class is what a key, parameter or header's name says about its value.
type class struct {
	key string

	credential bool // as a header or query parameter, or in a reply
	secret     bool // even in a request's body, where "token" usually names a cart or a card
	kind       Kind
	// within is the kind of a vague key, such as "name", under a parent that gives that kind.
	within Kind
	gives  []Kind
	isID   bool // its digits are no card number
	day    bool
	month  bool
	year   bool
}

func (c *class) personal() field {
	return field{kind: c.kind, day: c.day, month: c.month, year: c.year}
}

// A field is how a value is replaced.
type field struct {
	kind             Kind
	day, month, year bool // of a birth or a card's expiry, which must stay a date
	isID             bool
	isNumber         bool // unquoted in JSON
}

const people = `customer|billing|shipping|payer|payee|user|author|committer|pusher|owner|sender|recipient|contact|buyer|` +
	`person|holder|client|shopper|member|profile|subscriber|donor|guest|invitee|attendee|caller|legal|individual`

var (
	secretKey = regexp.MustCompile(`^(secret|clientstate)$|passw(or)?d$|passphrase$|` +
		`(access|refresh|application|auth|api|bot|verification|verify|secret|private|security|webhook|bearer|` +
		`session|download|runners?|deploy|login|reset|admin|service|jwt|^id)token$|` +
		`(shared|webhook|client|api|app|signing)secret$|(api|secret|private|secretaccess)key$`)
	kindKeys = [...]struct {
		kind Kind
		keys *regexp.Regexp
	}{
		{Email, regexp.MustCompile(`email(address)?$|^mail$`)},
		{IP, regexp.MustCompile(`^(browser|client|customer|shopper|payer|user)?ip(address)?$`)},
		{Phone, regexp.MustCompile(`(phone|mobile|msisdn|fax|телефон)(number|no)?s?$|^(tel|contact|waid|nationalnumber)$`)},
		{Name, regexp.MustCompile(`(first|last|middle|second|given|family|sur|fathers|real|nick|display|address|` + people + `)name$|` +
			`^(patronymic|fio|cardholder|nameoncard|login|имя|фамилия|отчество|фио)$`)},
		{Address, regexp.MustCompile(`^(address|addr|адрес)\d?$|(` + people + `|delivery|home|street|postal|full)address\d?$|` +
			`^(address)?line\d$|(street|city|zip|zipcode|postalcode|postcode)$|^(housenumber.*|building|suite|flat|apartment|adminarea2|latitude|longitude)$`)},
		{Card, regexp.MustCompile(`^(masked|card)?pan$|(last4|lastfour|last(4|four)?digits|first6|firstsix|cardnumber|cardmask|cardsummary|cardbin|iban|accountnumber)$|` +
			`^(cvc|cvv)2?$|^(card)?exp(iry|iration)?(month|year)$|^(card)?expdate$|^expirydate$`)},
		{Identity, regexp.MustCompile(`^(dob|dateofbirth|birthdate|birthday|ssn|inn|customerinn|snils|taxids?|passport(number)?|documentnumber)$`)},
		{Handle, regexp.MustCompile(`^(responseurl|orderstatusurl|receipturl|hostedinvoiceurl|invoicepdf|rebillid|cardid|cardtoken|recurringdetailreference)$`)},
	}
	personKey = regexp.MustCompile(people + `|address|card|^(from|to|chat)$`)
	cardKey   = regexp.MustCompile(`card|paymentdetails|paymentmethod|bankaccount`)
	idKey     = regexp.MustCompile(`(id|ids|reference|ref|number|code|timestamp)$`)
)

const (
	maxKey     = 64
	maxClasses = 10000
)

func (s *Scrubber) classOf(key string) *class {
	if key == s.lastClass.key {
		return s.lastClass
	}
	c := s.classes[key]
	if c == nil {
		if len(key) > maxKey || key == "" || isIdentifier(key) {
			return &s.unclassed
		}
		if c = classify(strings.Clone(key)); len(s.classes) == maxClasses {
			clear(s.classes)
		}
		s.classes[c.key] = c
	}
	s.lastClass = c
	return c
}

// keyOf returns a key as a string, without a copy if it has been met before.
func (s *Scrubber) keyOf(key []byte) string {
	if c := s.classes[string(key)]; c != nil {
		s.lastClass = c
		return c.key
	}
	return string(key)
}

// isIdentifier spots the keys of a map from ids to values, which are too many to classify one by one.
func isIdentifier(key string) bool {
	if countDigits([]byte(key)) < 3 {
		return false
	}
	key = strings.ToLower(key)
	return !slices.ContainsFunc([]string{"token", "secret", "pass", "key", "auth", "cookie", "credential", "phone"},
		func(word string) bool { return strings.Contains(key, word) })
}

func classify(key string) *class {
	name := squash(key)
	c := &class{key: key, credential: IsCredential(key), isID: idKey.MatchString(name)}
	c.secret = secretKey.MatchString(name) || key == "AUTH_ID" || key == "REFRESH_ID" // Bitrix24's names for its OAuth tokens
	for _, k := range kindKeys {
		if c.kind == "" && k.keys.MatchString(name) {
			c.kind = k.kind
		}
	}
	c.month, c.year = c.kind == Card && strings.HasSuffix(name, "month"), c.kind == Card && strings.HasSuffix(name, "year")
	switch name {
	case "name", "fullname":
		c.within = Name
	case "number", "fingerprint", "bin", "iin", "expiry":
		c.within = Card
	case "value":
		c.within = Phone
	case "day", "month", "year":
		c.within, c.day, c.month, c.year = Identity, name == "day", name == "month", name == "year"
	}
	if personKey.MatchString(name) {
		c.gives = append(c.gives, Name)
	}
	if cardKey.MatchString(name) {
		c.gives = append(c.gives, Card)
	}
	if c.kind == Phone {
		c.gives = append(c.gives, Phone, Card)
	}
	return c
}

// fieldAt says how the value at a path is personal, if it is. sibling says
// that the same object holds an e-mail, a phone or an address.
func (s *Scrubber) fieldAt(keys []string, value []byte, sibling bool) field {
	key, parent := lastKeys(keys)
	c := s.classOf(key)
	f := c.personal()
	f.isID = c.isID
	if s.event.Provider == "cloudpayments" && key == "Token" { // charges the card again
		f.kind = Handle
	}
	// What a token opens cannot be told from here, and it may be no more than a cart's name.
	if f.kind == "" && c.credential && strings.HasSuffix(strings.ToLower(key), "token") && len(value) >= 2*minAnywhere && !s.isID(value) {
		f.kind = Handle
	}
	if c.within == "" {
		return f
	}
	switch above := s.classOf(parent); {
	case above.kind == Identity && (c.within == Identity || key == "value"):
		f.kind = Identity
	case c.within == Identity:
	case above.kind == Phone && c.within != Name:
		f.kind = Phone
	case c.within == Phone && parent == "values" && barePhone.Match(value): // a CRM's custom field, named only by a sibling
		f.kind = Phone
	case slices.Contains(above.gives, c.within):
		f.kind = c.within
	case c.within == Name && sibling && !bytes.HasPrefix(value, []byte("#")): // an order is named #1001
		f.kind = Name
	case c.within == Name && len(key) > len("name") && !bytes.Contains(value, []byte("/")): // a repository's full name is owner/name
		f.kind = Name
	case c.within == Name && (parent == "" || parent == "data" || parent == "object") && fullName.Match(value):
		f.kind = Name
	}
	return f
}

var (
	fullName  = regexp.MustCompile(`^\p{Lu}[\pL'.-]*( \p{Lu}[\pL'.-]*){1,3}$`)
	barePhone = regexp.MustCompile(`^\+?(\d[ ()-]{0,2}){11,13}$`)
)

// lastKeys returns the last two keys of a path that are not positions in a list,
// nor what was done to it, as in contacts[add][0][name].
func lastKeys(keys []string) (key, parent string) {
	for _, k := range slices.Backward(keys) {
		switch {
		case k == "" || len(k) < 8 && isDigit(k[0]) && countDigits([]byte(k)) == len(k):
		case key == "":
			key = k
		case k == "add" || k == "update":
		default:
			return key, k
		}
	}
	return key, ""
}

func endsWith(keys, tail []string) bool {
	return len(tail) > 0 && len(keys) >= len(tail) && slices.Equal(keys[len(keys)-len(tail):], tail)
}
