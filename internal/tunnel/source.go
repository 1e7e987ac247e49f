package tunnel

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// NoSource is the note of a tunnel that cannot tell who is calling.
const NoSource = "Source addresses are unknown, so checks that rest on them give \"unchecked\"."

// maxHops is more proxies than any real chain has.
const maxHops = 10

// ParseAddr reads an IP address, with or without a port. It returns the
// invalid address for anything else.
func ParseAddr(text string) netip.Addr {
	text = strings.Trim(text, " \t")
	addr, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		addr = withPort.Addr()
	}
	if addr = addr.Unmap().WithZone(""); addr.IsUnspecified() {
		return netip.Addr{}
	}
	return addr
}

// FromEnd returns the nth address from the end, counting from 1, of a header
// that proxies append to. Whatever a caller puts there stays in front.
func FromEnd(lines []string, n int) netip.Addr {
	for _, line := range slices.Backward(lines) {
		for more := true; more; {
			comma := strings.LastIndexByte(line, ',')
			if n--; n == 0 {
				return ParseAddr(line[comma+1:])
			}
			line, more = line[:max(comma, 0)], comma >= 0
		}
	}
	return netip.Addr{}
}

// A Trust is the user's statement about the proxies in front of Hookdrill.
// The zero value trusts none.
type Trust struct {
	hops    int
	proxies []netip.Prefix
}

// NewTrust takes the number of proxies that each append to X-Forwarded-For,
// and the addresses or networks, besides loopback, that the last one connects from.
func NewTrust(hops int, proxies []string) (Trust, error) {
	if hops < 0 || hops > maxHops {
		return Trust{}, fmt.Errorf("the number of trusted hops is %d; it must be from 0 to %d", hops, maxHops)
	}
	if hops == 0 && len(proxies) > 0 {
		return Trust{}, fmt.Errorf("a trusted proxy (%s) needs the number of trusted hops too", proxies[0])
	}
	t := Trust{hops: hops}
	for _, text := range proxies {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			addr := ParseAddr(text)
			if !addr.IsValid() {
				return Trust{}, fmt.Errorf("the trusted proxy %q is not an address or a network such as 172.17.0.0/16", text)
			}
			prefix = netip.PrefixFrom(addr, addr.BitLen())
		}
		t.proxies = append(t.proxies, prefix)
	}
	return t, nil
}

// Hops returns the number of trusted proxies.
func (t Trust) Hops() int { return t.hops }

// Source returns the address that the outermost trusted proxy saw, provided
// that the request came from a trusted proxy.
func (t Trust) Source(r *http.Request) netip.Addr {
	peer := ParseAddr(r.RemoteAddr)
	if !peer.IsLoopback() && !slices.ContainsFunc(t.proxies, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		return netip.Addr{}
	}
	return Forwarded(r, t.hops)
}

// Forwarded returns the caller's address from X-Forwarded-For, for a request
// known to have passed so many proxies that append to it.
func Forwarded(r *http.Request, hops int) netip.Addr {
	return FromEnd(r.Header.Values("X-Forwarded-For"), hops)
}

// Note says, when no hop is trusted, what follows from that.
func (t Trust) Note() string {
	if t.hops > 0 {
		return ""
	}
	return NoSource + " If your proxy appends to X-Forwarded-For, state the number of trusted hops."
}
