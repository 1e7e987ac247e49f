package diagnose

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/provider"
)

const (
	connectTimeout = 5 * time.Second
	maxAddresses   = 8 // of one name that are tried
)

// The results of a check.
const (
	Pass   = "pass"
	Warn   = "warn"
	Fail   = "fail"
	Untold = "unknown"
)

// A Check is one thing that a provider needs of an address.
type Check struct {
	Name   string `json:"check"`
	Result string `json:"result"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"`
}

// A Checkup is the doctor's findings. It never shows that a real event was delivered.
type Checkup struct {
	URL    string
	Checks []Check // in the order made; a failure that stops a provider ends the list
	Route  State   // whether a provider's request would get to a handler
}

// Summary keeps a working route apart from a delivered event.
func (c Checkup) Summary() string {
	switch c.Route {
	case Confirmed:
		return "The route works. That does not show that a real event was delivered: none was sent."
	case Failed:
		return "The route does not work for a provider. No real event was sent."
	}
	return "Whether the route works is unknown. No real event was sent."
}

// Rules are what one provider demands of an address. The zero value stands for an unnamed one.
type Rules struct {
	Provider string
	provider.URLRules
	Signs   bool
	Timeout time.Duration // 0 when not known
	Judge   func(*capture.Request, capture.Reply, time.Duration) provider.Judgement
}

// RulesOf returns the rules of a provider, which may be nil.
func RulesOf(p *provider.Provider) Rules {
	if p == nil {
		return Rules{}
	}
	info := p.Info()
	return Rules{info.Title, info.URL, p.Signs(), info.Timeout, p.Judge}
}

// A Doctor checks an address as a provider would meet it. The zero value works.
type Doctor struct {
	Rules Rules
	Roots *x509.CertPool // nil means the system's

	// For a round trip to Hookdrill itself: the POST carries Token in DoctorHeader,
	// and only Hookdrill knows to answer it with Echo.
	Token, Echo string

	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)   // nil asks the system
	Dial    func(ctx context.Context, to netip.AddrPort) (net.Conn, error) // nil uses TCP
}

// A visit is one examination under way.
type visit struct {
	Doctor
	Checkup
	url     *url.URL
	port    uint16
	address netip.AddrPort // the first that accepted a connection
}

// Examine makes the checks. It sends one GET and one marked POST that is no
// provider's event, and follows no redirect. A bare host name means https.
func (d Doctor) Examine(ctx context.Context, address string) (Checkup, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	target, err := forward.ParseTarget(address)
	if err != nil {
		return Checkup{}, err
	}
	v := &visit{Doctor: d, URL: capture.Printable(target.String()), Route: Unknown}
	if v.url, err = url.Parse(target.String()); err != nil {
		return Checkup{}, err
	}
	_, port, _ := net.SplitHostPort(target.Address())
	number, _ := strconv.ParseUint(port, 10, 16) // ParseTarget has checked it
	v.port = uint16(number)

	v.checkScheme()
	if addresses := v.resolve(ctx, target.Local()); v.connect(ctx, addresses) && v.checkTLS(ctx) {
		v.checkReplies(ctx)
	}
	if slices.ContainsFunc(v.Checks, func(c Check) bool { return c.Result == Fail }) {
		v.Route = Failed
	}
	return v.Checkup, ctx.Err()
}

func (v *visit) note(name, result, detail, advice string) {
	v.Checks = append(v.Checks, Check{name, result, capture.Printable(detail), capture.Printable(advice)})
}

func (v *visit) checkScheme() {
	switch {
	case v.url.Scheme == "https":
		v.note("scheme", Pass, "https", "")
	case v.Rules.HTTPS:
		v.note("scheme", Fail, v.Rules.Provider+" sends only to https addresses.", "Use a tunnel, or put TLS in front of the app.")
	default:
		v.note("scheme", Warn, "Plain http: events travel unencrypted, and many providers refuse it.", "")
	}
	switch ports := v.Rules.Ports; {
	case len(ports) > 0 && !slices.Contains(ports, int(v.port)):
		v.note("port", Fail, fmt.Sprintf("%s does not send to port %d.", v.Rules.Provider, v.port), "It needs: "+v.Rules.String()+".")
	case len(ports) == 0 && v.port != 443 && v.port != 80:
		v.note("port", Warn, fmt.Sprintf("Port %d: some providers send only to 443.", v.port), "")
	default:
		v.note("port", Pass, strconv.Itoa(int(v.port)), "")
	}
}

var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

func public(a netip.Addr) bool {
	return a.IsGlobalUnicast() && !a.IsPrivate() && !carrierNAT.Contains(a)
}

func (v *visit) lookUp(ctx context.Context, local bool) ([]netip.Addr, error) {
	host := v.url.Hostname()
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal}, nil
	}
	if local {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	if v.Resolve != nil {
		return v.Resolve(ctx, host)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// resolve returns the addresses worth connecting to.
func (v *visit) resolve(ctx context.Context, local bool) []netip.Addr {
	found, err := v.lookUp(ctx, local)
	if err != nil || len(found) == 0 {
		v.note("name", Fail, fmt.Sprintf("%s does not resolve: %v", v.url.Hostname(), err), "Check its spelling and its DNS records. A tunnel's name may have changed, and a new one can take a minute to resolve.")
		return nil
	}
	var open, private []netip.Addr
	for _, a := range found[:min(len(found), maxAddresses)] {
		if a = a.Unmap(); public(a) {
			open = append(open, a)
		} else {
			private = append(private, a)
		}
	}
	v.note("name", Pass, fmt.Sprintf("%s is %v", v.url.Hostname(), slices.Concat(open, private)), "")
	switch {
	case v.Rules.IPv4Only && len(open) > 0 && !slices.ContainsFunc(open, netip.Addr.Is4):
		v.note("address", Fail, v.Rules.Provider+" sends only over IPv4, and the name has no such address.", "Add an A record.")
	case len(private) == 0:
		v.note("address", Pass, "public", "")
	case len(open) > 0:
		v.note("address", Warn, fmt.Sprintf("%v is private: a provider that picks it will fail.", private), "Remove it from the public DNS records.")
	case v.Echo != "":
		v.note("address", Warn, fmt.Sprintf("%v is private, so this round trip does not cross the internet.", private), "")
	default:
		v.note("address", Fail, fmt.Sprintf("%v is private: no provider on the internet can reach it.", private),
			"Give the provider a tunnel's address. If only this network sees a private address for the name, run the check from outside.")
	}
	if len(open) > 0 {
		return open
	}
	// A link-local address may be a cloud's metadata service, and is never a webhook's.
	return slices.DeleteFunc(private, func(a netip.Addr) bool { return !a.IsLoopback() && !a.IsGlobalUnicast() })
}

func (v *visit) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if v.Dial != nil {
		return v.Dial(ctx, to)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// connect tries every address, since a provider may pick any of them.
func (v *visit) connect(ctx context.Context, addresses []netip.Addr) bool {
	errs, took := make([]error, len(addresses)), make([]time.Duration, len(addresses))
	var dialling sync.WaitGroup
	for i, a := range addresses {
		dialling.Go(func() {
			start := time.Now()
			conn, err := v.dial(ctx, netip.AddrPortFrom(a, v.port))
			if errs[i], took[i] = err, time.Since(start); err == nil {
				_ = conn.Close()
			}
		})
	}
	dialling.Wait()
	var failures []string
	for _, err := range errs {
		if err != nil {
			failures = append(failures, err.Error())
		}
	}
	working := slices.Index(errs, nil)
	if working < 0 {
		if len(addresses) > 0 {
			v.note("connect", Fail, strings.Join(failures, "; "), "Check that the server runs and that a firewall lets this port through.")
		}
		return false
	}
	v.address = netip.AddrPortFrom(addresses[working], v.port)
	detail := fmt.Sprintf("%s in %s", v.address, span(took[working]))
	if len(failures) > 0 && public(v.address.Addr()) {
		v.note("connect", Warn, detail+", but "+strings.Join(failures, "; "),
			"A provider may pick any address of the name. An IPv6 address also fails when this machine has no IPv6.")
	} else {
		v.note("connect", Pass, detail, "")
	}
	return true
}
