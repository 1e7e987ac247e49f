package ssh

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/url"
	"os/user"
	"regexp"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// The free services, as values of [Options.Server].
const (
	LocalhostRun = "localhost.run"
	Pinggy       = "pinggy"
)

// A service is what sets one kind of SSH server apart.
type service struct {
	addr, user string
	remote     string // the default
	free       bool   // a stranger's, which is not shown the user's own keys
	plain      bool   // OpenSSH: raw TCP, and no session
	command    string // empty for a shell

	announcement *regexp.Regexp // its first group is the URL
	renames      bool           // a later announcement replaces the first

	// The free services do not promise what becomes of a caller's own
	// X-Forwarded-For, so each is asked for the address in a way that a
	// caller cannot imitate.
	proxyProtocol bool
	sourceHeader  string
}

var (
	localhostRunURL = regexp.MustCompile(`^\S+ tunneled with tls termination, (https://\S+)$`)
	pinggyURL       = regexp.MustCompile(`^(https://[\w.-]+\.(?:pinggy-free\.link|pinggy\.link|pinggy\.net))$`)
	sishURL         = regexp.MustCompile(`^(?:HTTPS?:|Forwarding HTTP traffic from) (https?://\S+)$`) // or Serveo's
)

const sishGreeting = "Starting SSH Forwarding service for"

func serviceFor(o Options) (service, error) {
	u, err := url.Parse("ssh://" + strings.TrimPrefix(cmp.Or(strings.TrimSpace(o.Server), LocalhostRun), "ssh://"))
	if err != nil || u.Hostname() == "" || u.Path != "" || u.RawQuery != "" {
		return service{}, fmt.Errorf("the SSH server must be %s, %s or [user@]host[:port]", LocalhostRun, Pinggy)
	}
	if _, ok := u.User.Password(); ok {
		return service{}, fmt.Errorf("the SSH server %s must not have a password in it; log in with a key", u.Hostname())
	}
	host, port := u.Hostname(), "22"
	var s service
	switch {
	case host == LocalhostRun:
		s = service{user: "nokey", remote: "80", free: true, announcement: localhostRunURL, renames: true,
			command: "--inject-proxy-protocol-header", proxyProtocol: true}
		if o.KeyFile != "" {
			s.user = "hookdrill"
		}
		if own, _ := url.Parse(o.URL); own.Hostname() != "" {
			s.remote = own.Hostname() + ":80"
		}
	case host == Pinggy || strings.HasSuffix(host, ".pinggy.io"):
		header := "X-Hookdrill-Source-" + rand.Text()
		s = service{user: cmp.Or(o.PinggyToken, "hookdrill"), remote: "0", free: true, announcement: pinggyURL,
			command: "x:xff:" + header, sourceHeader: header}
		if port = "443"; host == Pinggy {
			host = "a.pinggy.io"
		}
	case o.URL == "":
		s = service{user: localUser(), remote: "80", announcement: sishURL}
	default:
		s = service{user: localUser(), plain: true}
	}
	s.addr, s.user = net.JoinHostPort(host, cmp.Or(u.Port(), port)), cmp.Or(u.User.Username(), s.user)
	return s, nil
}

func localUser() string {
	me, err := user.Current()
	if err != nil {
		return "hookdrill"
	}
	return me.Username[strings.LastIndexByte(me.Username, '\\')+1:] // without a Windows domain
}

// session starts the channel in which a service prints, and returns its output.
func (t *Tunnel) session(client *ssh.Client) (io.Reader, error) {
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	if _, err := session.StdinPipe(); err != nil { // left open, as the end of input ends a session
		return nil, err
	}
	output, input := io.Pipe()
	session.Stdout, session.Stderr = input, input
	if t.command == "" {
		err = session.Shell()
	} else {
		err = session.Start(t.command)
	}
	if err != nil {
		return nil, err
	}
	go func() {
		_ = session.Wait() // the output says why it ended
		input.Close()
	}()
	return output, nil
}

const (
	httpsWait    = time.Second // sish prints its HTTP address first
	announceWait = 20 * time.Second
	farewellWait = 20 * time.Second // a line older than this does not explain the end
)

// announcements sends the URLs that a session prints, and returns why it is over.
func (t *Tunnel) announcements(ctx context.Context, output io.Reader, urls chan<- string) error {
	lines := make(chan string)
	go func() {
		defer close(lines)
		tunnel.EachLine(output, func(line string) {
			select {
			case lines <- line:
			case <-ctx.Done():
			}
		})
	}()
	var url, last string
	var lastAt time.Time
	var send chan<- string
	announced := t.options.URL != ""
	wait := time.After(announceWait)
	for {
		select {
		case line, open := <-lines:
			if !open {
				if announced && time.Since(lastAt) > farewellWait {
					last = ""
				}
				return fmt.Errorf("the connection to %s has ended%s", t.addr, t.quote(last))
			}
			last, lastAt = line, time.Now()
			// What comes later may be a log of requests, in words that callers choose.
			if announced && !t.renames {
				continue
			}
			if !t.free && strings.HasPrefix(line, sishGreeting) {
				t.sish.Store(true)
			}
			if found := t.urlIn(line); strings.HasPrefix(found, "https:") {
				url, send, announced = found, urls, true
			} else if found != "" {
				url, wait = found, time.After(httpsWait)
			}
		case <-wait:
			if !announced && url == "" {
				return t.silent(last)
			} else if !announced {
				send, announced = urls, true
			}
		case send <- url:
			send = nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (t *Tunnel) silent(last string) error {
	if t.free {
		return fmt.Errorf("%s announced no URL%s", t.addr, t.quote(last))
	}
	return fmt.Errorf("%s announced no URL; for a plain OpenSSH server, give the public URL and the remote port%s", t.addr, t.quote(last))
}

// urlIn returns the URL that a line announces, or "".
func (s service) urlIn(line string) string {
	m := s.announcement.FindStringSubmatch(line)
	if m == nil {
		return ""
	}
	url, _ := tunnel.ParseURL(m[1])
	return url
}

func (t *Tunnel) quote(line string) string {
	if line == "" {
		return ""
	}
	if token := t.options.PinggyToken; token != "" {
		line = strings.ReplaceAll(line, token, "[token]")
	}
	return "; its last words: " + line
}
