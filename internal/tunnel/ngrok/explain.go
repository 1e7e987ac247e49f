package ngrok

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hookdrill/hookdrill/internal/tunnel"
)

const (
	tokenPage = "https://dashboard.ngrok.com/get-started/your-authtoken"
	newToken  = "; copy the current one from " + tokenPage
)

// The code is sought in the text because the SDK reports some refusals only as text.
var errorCode = regexp.MustCompile(`ERR_NGROK_(\d+)`)

// refusal puts a code into words. A busy refusal passes by itself if what it
// counts is this tunnel's own broken connection.
func refusal(code string) (words string, busy bool) {
	switch code {
	case "4018":
		return "ngrok needs a verified account and its authtoken" + newToken, false
	case "105":
		return "ngrok does not accept the authtoken, which is malformed (an API key will not do)" + newToken, false
	case "106":
		return "ngrok does not accept the authtoken, which is of an obsolete kind" + newToken, false
	case "107":
		return "ngrok does not accept the authtoken, which was reset or revoked" + newToken, false
	case "103":
		return "the ngrok account is suspended", false
	case "120", "121":
		return "ngrok no longer accepts this version of its SDK; update Hookdrill", false
	case "9040":
		return "ngrok refuses connections from this IP address, as it does for some countries, Tor and anonymising proxies; " +
			"use the cloudflare or ssh tunnel instead", false
	case "9009":
		return "ngrok allows connecting through an HTTP proxy only on a paid plan", false
	case "313", "314":
		return "choosing this domain needs a paid ngrok plan; leave the URL empty to use the account's free one", false
	case "319":
		return "the domain is not reserved for this ngrok account; reserve it at https://dashboard.ngrok.com/domains", false
	case "320":
		return "the domain is reserved by another ngrok account", false
	case "15013":
		return "the ngrok account has no dev domain; claim it at https://dashboard.ngrok.com/domains", false
	case "334":
		return "the domain is already in use by another ngrok agent or Hookdrill; stop that one, or choose another URL", true
	case "108":
		return "the ngrok account has too many agents running; stop one at https://dashboard.ngrok.com/agents", true
	case "324", "18021":
		return "the ngrok account has too many endpoints online; stop one of them", true
	}
	return "", false
}

// explain rewrites an error of the SDK in plain words and without the token,
// and marks it final where trying again is of no use.
func (t *Tunnel) explain(err error, wasUp bool) error {
	text := strings.ReplaceAll(err.Error(), t.token, "[token]")
	if match := errorCode.FindStringSubmatch(err.Error()); match != nil {
		words, busy := refusal(match[1])
		if words == "" {
			return errors.New("ngrok says: " + text)
		}
		err = fmt.Errorf("%s (%s)", words, match[0])
		if busy && wasUp {
			return err
		}
		return tunnel.Final(err)
	}
	switch {
	case strings.Contains(text, "failed to dial"):
		return errors.New("cannot reach ngrok; check the network connection: " + text)
	case strings.Contains(text, "x509:"), strings.Contains(text, "tls:"):
		return errors.New("no secure connection to ngrok; a firewall or antivirus may be intercepting TLS: " + text)
	case strings.Contains(text, "failed to send authentication request"):
		// The SDK sometimes reports a failed TLS handshake as no more than this.
		return errors.New("ngrok did not answer; something on the network may be blocking it or intercepting TLS")
	case wasUp:
		return errors.New("the connection to ngrok was lost: " + text)
	}
	return errors.New("cannot connect to ngrok: " + text)
}
