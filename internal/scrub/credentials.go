package scrub

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

var (
	credentialName = regexp.MustCompile(`authori[sz]ation$|cookie|token|secret|passw(or)?d|passphrase|credential|bypass|` +
		`(api|access|auth|private|app|client|license|subscription|functions|webhook|security|shared)key|(auth|authentication|jwt|jwtassertion|pwd|session|sessionid)$`)
	// These only name a delivery or prove that an address is live.
	harmlessName = regexp.MustCompile(`idempotency|^validationtoken$|^crctoken$|(token|secret|key)(id|type|name|label)$|allowcredentials`)
)

// squash keeps a name's letters and digits, in lower case.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if !isWord(r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// IsCredential reports whether a header's value is a credential by its name or
// is among the providers' own, and so is dropped from exports and masked on screen.
// A signature is not one.
func IsCredential(header string, providers ...string) bool {
	name := squash(header)
	return credentialName.MatchString(name) && !harmlessName.MatchString(name) && name != "wwwauthenticate" || hasFolded(providers, header)
}

func hasFolded(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

func (s *Scrubber) isCredential(header string) bool {
	return s.classOf(header).credential || hasFolded(s.options.Headers, header)
}

func (s *Scrubber) learnHeaders(headers capture.Headers) {
	for _, h := range headers {
		if !s.isCredential(h.Name) {
			continue
		}
		if strings.Contains(strings.ToLower(h.Name), "cookie") {
			for pair := range strings.SplitSeq(h.Value, ";") {
				_, value, _ := strings.Cut(pair, "=")
				if s.learnCredential([]byte(value), true); strings.EqualFold(h.Name, "Set-Cookie") {
					break // attributes follow
				}
			}
			continue
		}
		scheme, token, hasScheme := strings.Cut(h.Value, " ")
		if !hasScheme || !strings.HasSuffix(strings.ToLower(h.Name), "authorization") {
			token = h.Value
		}
		s.learnCredential([]byte(token), false)
		if pair, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
			user, password, _ := bytes.Cut(pair, []byte(":"))
			if s.learnCredential(password, false); len(password) == 0 {
				s.learnCredential(user, false)
			}
		}
	}
}

// credential drops a value, which is escaped in raw, and learns it.
func (s *Scrubber) credential(at place, value []byte, start, end int, mayBeID bool) []edit {
	if len(bytes.Trim(value, "* ")) == 0 || string(value) == Placeholder {
		return nil
	}
	s.tally.found(Credential, at.String(), true)
	s.learnCredential(value, mayBeID)
	return []edit{drop(start, end)}
}

// address cleans a request's target or a whole URL.
func (s *Scrubber) address(at place, text []byte) []edit {
	edits := s.urlCredentials(at, text)
	path, _, _ := bytes.Cut(text, []byte("?"))
	offset, previous := 0, ""
	if _, rest, absolute := bytes.Cut(path, []byte("://")); absolute && path[0] != '/' {
		_, rest, _ = bytes.Cut(rest, []byte("/"))
		offset = len(path) - len(rest)
	}
	for raw := range bytes.SplitSeq(path[offset:], []byte("/")) {
		segment := inAnything.decode(raw)
		named := s.classOf(previous).credential && !strings.HasSuffix(previous, "auth") && previous != "session" || previous == "key"
		if !s.isID(segment) && (looksRandom(segment) || named && len(segment) >= minAnywhere) {
			edits = append(edits, s.credential(at, segment, offset, offset+len(raw), true)...)
		} else {
			edits = append(edits, shift(inAnything.lift(raw, s.patterns(at, segment, true)), offset)...)
		}
		offset, previous = offset+len(raw)+1, string(segment)
	}
	return edits
}

func (s *Scrubber) isID(value []byte) bool {
	return string(value) == s.event.ObjectID || string(value) == s.event.EventID
}

// urlCredentials drops a URL's user and password and the tokens in its query.
func (s *Scrubber) urlCredentials(at place, text []byte) (edits []edit) {
	path, rawQuery, _ := bytes.Cut(text, []byte("?"))
	if scheme, rest, ok := bytes.Cut(path, []byte("://")); ok {
		host, _, _ := bytes.Cut(rest, []byte("/"))
		if end := bytes.LastIndexByte(host, '@'); end > 0 {
			start, password := len(scheme)+len("://"), host[bytes.IndexByte(host[:end], ':')+1:end]
			edits = s.credential(at, inAnything.decode(password), start, start+end, false)
		}
	}
	offset := len(path) + 1
	if at.name == "path" {
		at.name = "query"
	}
	for f := range payload.Form(rawQuery) {
		here := at
		here.detail = f.Name
		value := []byte(f.Value)
		if s.isCredentialParameter(f.Name, value) {
			edits = append(edits, s.credential(here, value, offset+f.Start, offset+f.End, false)...)
		} else if f.Start == f.End && rawQuery[f.End-1] != '=' && looksRandom([]byte(f.Name)) {
			start := bytes.LastIndexByte(rawQuery[:f.End], '&') + 1
			edits = append(edits, s.credential(at, []byte(f.Name), offset+start, offset+f.End, true)...)
		} else {
			raw := rawQuery[f.Start:f.End]
			edits = append(edits, shift(inForm.lift(raw, s.value(here, nil, s.classOf(f.Name).personal(), inForm.decode(raw))), offset+f.Start)...)
		}
	}
	return edits
}

func (s *Scrubber) isCredentialParameter(name string, value []byte) bool {
	switch strings.ToLower(name) {
	case "key", "pass":
		return true
	case "code", "sig":
		return looksRandom(value) // as Azure's function keys and shared signatures are
	}
	return s.classOf(name).credential || hasFolded(s.options.Query, name)
}

// looksRandom tells a token from the words that paths are made of.
func looksRandom(text []byte) bool {
	if len(text) < 2*minAnywhere {
		return false
	}
	var switches, humps, digits, run, longest int
	for i, c := range text {
		if run++; !isAlphanumeric(c) {
			run = 0
			continue
		}
		longest = max(longest, run)
		if isDigit(c) {
			digits++
		}
		if run > 1 && isDigit(c) != isDigit(text[i-1]) {
			switches++
		}
		if run > 1 && c-'A' < 26 && text[i-1]-'a' < 26 {
			humps++
		}
	}
	return switches >= 4 || humps >= len(text)/5+1 || digits >= 3 && longest >= 16 && digits < len(text) || digits >= 8 && len(text) >= 24
}

// assignments drops tokens from logs and debug pages: NAME_SECRET=value and "Bearer value".
// Of a request it drops only a long one in a link's query, unless that is the id of the event or its object.
func (s *Scrubber) assignments(at place, text []byte) (edits []edit) {
	const tokenBytes = "_-+/=.~%:!*@$"
	take := func(start, shortest int) int {
		start += len(text[start:]) - len(bytes.TrimLeft(text[start:], `"'`))
		end := start + span(text[start:], tokenBytes)
		if value := text[start:end]; len(value) >= shortest && (!at.exact || !s.isID(value)) {
			edits = append(edits, s.credential(at, value, start, end, true)...)
		}
		return end - 1
	}
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '=':
			name := i
			for name > 0 && i-name < 64 && (isAlphanumeric(text[name-1]) || text[name-1] == '_') {
				name--
			}
			switch {
			case !s.classOf(string(text[name:i])).credential:
			case !at.exact:
				i = take(i+1, minSecret)
			case name > 0 && strings.IndexByte("?&;-", text[name-1]) >= 0:
				i = take(i+1, 2*minAnywhere)
			}
		case ' ':
			if !at.exact && (bytes.HasSuffix(text[:i], []byte("Bearer")) || bytes.HasSuffix(text[:i], []byte(": Basic"))) {
				i = take(i+1, minAnywhere+4)
			}
		}
	}
	return edits
}

// urlPasswords drops the user and password of each URL in a text that has both.
func (s *Scrubber) urlPasswords(at place, text []byte) (edits []edit) {
	for _, rest, found := bytes.Cut(text, []byte("://")); found; _, rest, found = bytes.Cut(rest, []byte("://")) {
		start, length := len(text)-len(rest), span(rest[:min(len(rest), 256)], "_-+=.~%:!*$")
		if colon := bytes.IndexByte(rest[:length], ':'); colon >= 0 && length < len(rest) && rest[length] == '@' {
			edits = append(edits, s.credential(at, rest[colon+1:length], start, start+length, true)...)
		}
	}
	return edits
}
