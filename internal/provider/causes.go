package provider

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	blanks   = " \t\r\n\u00a0\u200b\ufeff"
	quotes   = "\"'`“”‘’«»"
	wrapping = blanks + quotes
	bom      = "\ufeff"
)

// An inquiry looks for the one mistake that keeps a signature from matching.
type inquiry struct {
	p               *Provider
	m               *message
	schemes         []*scheme
	secrets, others []capture.Secret
	urls            []string
}

// A guess is the verification with one thing changed.
type guess struct {
	cause   Cause
	finding string
	scheme  scheme
	m       *message
	secret  string
}

func (g guess) because(cause Cause, format string, args ...any) guess {
	g.cause, g.finding = cause, fmt.Sprintf(format, args...)
	return g
}

func (g guess) matches() bool {
	k, err := g.scheme.key(g.secret)
	if err != nil {
		return false
	}
	_, ok := g.scheme.prove(g.m, k)
	return ok
}

func (q *inquiry) run(likeliest *scheme) (Cause, string) {
	for g := range q.guesses() {
		if g.matches() {
			return g.cause, g.finding
		}
	}
	if len(q.secrets) == 0 {
		return "", ""
	}
	subject := likeliest.subject(q.m)
	if flaw := likeliest.flaw(subject, likeliest.read(subject)); flaw != "" {
		return CauseMalformed, "No secret could match: " + flaw + "."
	}
	where := ""
	if q.p.def.Secret.Where != "" {
		where = " The right one is " + q.p.def.Secret.Where + "."
	}
	for _, secret := range q.secrets {
		if cause, fault := q.p.secretFault(likeliest, secret.Value); cause != "" {
			return cause, fmt.Sprintf("The secret %s is of the wrong kind: %s.%s", secret.Label, fault, where)
		}
	}
	finding := "None of the usual mistakes explains it. Most likely the secret is wrong, or the request was changed after signing." + where
	if q.p.Evidence() == Reported {
		finding += " Also, " + reportedCaveat + "."
	}
	return CauseUnknown, finding
}

func (q *inquiry) guesses() iter.Seq[guess] {
	return func(yield func(guess) bool) {
		for _, s := range q.schemes {
			for _, other := range q.others {
				g := guess{scheme: *s, m: q.m, secret: other.Value}
				if !yield(g.because(CauseOtherSecret, "Another saved secret matches: %s. Use it for this endpoint.", other.Label)) {
					return
				}
			}
		}
		for _, vary := range []func(guess) []guess{q.secretGuesses, schemeGuesses, q.urlGuesses, bodyGuesses} {
			for _, s := range q.schemes {
				for _, secret := range q.secrets {
					for _, g := range vary(guess{scheme: *s, m: q.m, secret: secret.Value}) {
						if !yield(g) {
							return
						}
					}
				}
			}
		}
	}
}

func (q *inquiry) secretGuesses(base guess) []guess {
	var guesses []guess
	with := func(secret string, cause Cause, finding string) {
		if g := base.because(cause, "%s", finding); secret != base.secret {
			g.secret = secret
			guesses = append(guesses, g)
		}
	}
	secret := base.secret
	with(strings.Trim(secret, blanks), CauseWhitespace, "The secret has whitespace around it (a space or a line break), and matches without it.")
	with(strings.Trim(secret, wrapping), CauseQuotes, "The secret has quotes around it, and matches without them.")
	for _, blank := range []string{" ", "\n", "\r\n"} {
		with(secret+blank, CauseWhitespace, fmt.Sprintf("The sender's copy of the secret ends in whitespace (%q). Enter it there again.", blank))
	}
	with(" "+secret, CauseWhitespace, "The sender's copy of the secret starts with whitespace (a space). Enter it there again.")
	for _, quote := range []string{`"`, "'"} {
		with(quote+secret+quote, CauseQuotes, "The sender's copy of the secret has quotes around it. Enter it there again.")
	}
	for _, prefix := range slices.Concat([]string{q.p.def.Secret.Prefix, "whsec_"}, base.scheme.KeyPrefixes) {
		if rest, had := strings.CutPrefix(secret, prefix); had {
			with(rest, CausePrefix, fmt.Sprintf("It matches with the prefix %s dropped from the secret.", prefix))
		} else {
			with(prefix+secret, CausePrefix, fmt.Sprintf("The secret lacks its prefix %s, and matches with it.", prefix))
		}
	}
	if base.scheme.algorithm.asymmetric() {
		return guesses
	}
	for _, form := range []encoding{asText, asBase64, asHex} {
		for _, prefixes := range [][]string{nil, slices.Concat(base.scheme.KeyPrefixes, []string{"whsec_"})} {
			g := base.because(CauseKeyEncoding, "The key encoding differs: the sender read the secret as %s, and %s reads it as %s.", form, q.p.Title(), base.scheme.Key)
			if prefixes == nil && len(base.scheme.KeyPrefixes) > 0 && strings.HasPrefix(secret, base.scheme.KeyPrefixes[0]) {
				g = base.because(CausePrefix, "The sender kept the prefix %s and used the whole secret as %s; %s drops the prefix and decodes the rest.", base.scheme.KeyPrefixes[0], form, q.p.Title())
			}
			g.scheme.Key, g.scheme.KeyPrefixes, g.scheme.NeedsPrefix = form, prefixes, false
			guesses = append(guesses, g)
		}
	}
	return guesses
}

func schemeGuesses(base guess) []guess {
	s := &base.scheme
	if s.isToken() {
		return nil
	}
	var guesses []guess
	for _, form := range signatureEncodings() {
		g := base.because(CauseSignatureEncoding, "The signature encoding differs: it is written in %s, where %s is expected.", form, s.Encoding)
		g.scheme.Encoding = form
		guesses = append(guesses, g)
	}
	for _, prefix := range []string{"", "sha256=", "sha1=", "v1=", "v1,"} {
		g := base.because(CauseSignatureEncoding, "The signature encoding differs: the value is right, but it starts with %q where %q is expected.", prefix, s.sigPrefix)
		g.scheme.sigPrefix, g.scheme.Format = prefix, prefix+"{sig}"
		guesses = append(guesses, g)
	}
	family, _, compound := strings.Cut(s.Algorithm, "-")
	for _, name := range []string{"sha1", "sha256", "sha384", "sha512", "md5"} {
		prefixes := []string{s.sigPrefix, name + "="}
		if compound {
			name = family + "-" + name
		}
		if other, err := parseAlgorithm(name); err == nil && s.algorithm.family != familyEd25519 {
			for _, prefix := range prefixes {
				g := base.because(CauseAlgorithm, "The algorithm differs: the sender used %s, where %s is expected.", other, s.algorithm)
				g.scheme.algorithm, g.scheme.sigPrefix = other, prefix
				guesses = append(guesses, g)
			}
		}
	}
	return guesses
}

func (q *inquiry) urlGuesses(base guess) []guess {
	if !base.scheme.coversURL() {
		return nil
	}
	m := base.m
	seeds := append([]string{m.url}, q.urls...)
	for _, host := range []string{m.req.Headers.Get("X-Forwarded-Host"), m.req.Host} {
		if host != "" {
			seeds = append(seeds, "https://"+host+m.req.Target)
		}
	}
	var guesses []guess
	for _, address := range urlVariants(seeds, m.req.Target) {
		g := base.because(CauseURL, "The signature covers the URL, and was made for %s, not %s. Check against the public URL, exactly as the provider has it.", address, m.url)
		g.m = newMessage(&m.req, address, m.params)
		guesses = append(guesses, g)
	}
	return guesses
}

// urlVariants spells each URL in the ways that proxies and dashboards change it.
func urlVariants(seeds []string, target string) []string {
	var all []string
	_, query, _ := strings.Cut(target, "?")
	for _, seed := range seeds {
		if seed == "" {
			continue
		}
		rest := strings.TrimPrefix(strings.TrimPrefix(seed, "https://"), "http://")
		base, _, _ := strings.Cut(rest, "?")
		host, _, _ := strings.Cut(base, "/")
		bare := strings.TrimSuffix(base, "/")
		for _, scheme := range []string{"https://", "http://"} {
			all = append(all, scheme+rest, scheme+host+target, otherPort(scheme+rest))
			for _, path := range []string{bare, bare + "/"} {
				all = append(all, scheme+path, scheme+path+"?"+query)
			}
		}
	}
	return all
}

func bodyGuesses(base guess) []guess {
	if !base.scheme.coversBody() {
		return nil
	}
	text := base.m.text()
	var guesses []guess
	with := func(body string, cause Cause, finding string) {
		if g := base.because(cause, "%s", finding); body != text {
			req := base.m.req
			req.Body = bytesOf(body)
			g.m = newMessage(&req, base.m.url, base.m.params)
			guesses = append(guesses, g)
		}
	}
	const added = "A newline was added to the end of the body after it was signed."
	with(strings.TrimSuffix(text, "\n"), CauseNewline, added)
	with(strings.TrimRight(text, "\r\n"), CauseNewline, added)
	with(strings.TrimPrefix(text, bom), CauseBOM, "A BOM (byte order mark) was added to the body after it was signed.")
	if len(text) > maxSniffed {
		return guesses // the rest would each copy the body
	}
	const lost = "The body has lost the newline that it ended with when it was signed."
	with(text+"\n", CauseNewline, lost)
	with(text+"\r\n", CauseNewline, lost)
	with(bom+text, CauseBOM, "The body has lost the BOM (byte order mark) that it had when it was signed.")
	unix := strings.ReplaceAll(text, "\r\n", "\n")
	with(unix, CauseNewline, "Each newline of the body was changed to CRLF after it was signed.")
	with(strings.ReplaceAll(unix, "\n", "\r\n"), CauseNewline, "Each CRLF newline of the body was changed to LF after it was signed.")
	for _, form := range respellings(text) {
		finding := fmt.Sprintf("The JSON was re-serialised after it was signed; it was %s. Pass the raw bytes on, not a parsed copy.", form.name)
		with(form.value, CauseReserialised, finding)
		with(form.value+"\n", CauseReserialised, finding)
	}
	return guesses
}

const reportedCaveat = "the definition is second-hand and may itself be at fault"

// secretFault says what is plainly wrong with a secret, without quoting it.
func (p *Provider) secretFault(s *scheme, secret string) (Cause, string) {
	if kind := apiKeyKind(strings.Trim(secret, wrapping)); kind != "" && !p.def.Secret.APIKey {
		return CauseAPIKey, fmt.Sprintf("it looks like %s, not a webhook signing secret", kind)
	}
	if _, err := s.key(secret); err != nil {
		return CauseSecretForm, err.Error()
	}
	return "", ""
}

// apiKeyKind names the credential that is most often pasted in place of a signing secret.
func apiKeyKind(secret string) string {
	for _, known := range [...]struct{ prefixes, kind string }{
		{"sk_live_ sk_test_ rk_live_ rk_test_", "a secret API key"},
		{"pk_live_ pk_test_", "a publishable API key"},
		{"ghp_ gho_ ghs_ ghu_ github_pat_", "a GitHub API key (an access token)"},
		{"glpat-", "a GitLab API key (an access token)"},
		{"xoxb- xoxp- xapp-", "a Slack API key (a bot or app token)"},
		{"shpat_ shpca_", "a Shopify API key (an access token)"},
		{"pdl_live_apikey_ pdl_sdbx_apikey_", "a Paddle API key"},
		{"rzp_live_ rzp_test_", "a Razorpay API key id"},
		{"SG.", "a SendGrid API key"},
		{"lin_api_", "a Linear API key"},
		{"pat-na1- pat-eu1-", "a HubSpot API key (an access token)"},
		{"sk- re_ AKIA", "an API key"},
	} {
		for prefix := range strings.FieldsSeq(known.prefixes) {
			if strings.HasPrefix(secret, prefix) {
				return known.kind
			}
		}
	}
	if bot, token, _ := strings.Cut(secret, ":"); len(bot) >= 6 && only(bot, digits) && len(token) == 35 {
		return "a Telegram API key (a bot token)"
	}
	return ""
}
