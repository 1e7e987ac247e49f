package provider

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An address is one IP address or a range of them.
type address struct{ netip.Prefix }

func (a *address) UnmarshalText(text []byte) error {
	if ip, err := netip.ParseAddr(string(text)); err == nil {
		a.Prefix = netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen())
		return nil
	}
	prefix, err := netip.ParsePrefix(string(text))
	if err != nil {
		return fmt.Errorf("%q is not an IP address or a range such as 192.0.2.0/24", text)
	}
	a.Prefix = prefix.Masked()
	return nil
}

func (a address) String() string {
	if a.IsSingleIP() {
		return a.Addr().String()
	}
	return a.Prefix.String()
}

// A pattern is a regular expression. An absent one matches everything.
type pattern struct{ *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	p.Regexp, err = regexp.Compile(string(text))
	return err
}

func (p pattern) matches(s string) bool { return p.Regexp == nil || p.MatchString(s) }

// Attempts that got no reply are given these in place of a status.
const (
	statusTimeout     = -1
	statusUnreachable = -2
)

// A statusRange is "200", "200-299", "timeout" or "unreachable".
type statusRange struct {
	text      string
	low, high int
}

func (r *statusRange) UnmarshalText(text []byte) error {
	switch r.text = string(text); r.text {
	case "timeout":
		r.low, r.high = statusTimeout, statusTimeout
		return nil
	case "unreachable":
		r.low, r.high = statusUnreachable, statusUnreachable
		return nil
	}
	low, high, isRange := strings.Cut(r.text, "-")
	if !isRange {
		high = low
	}
	r.low, _ = strconv.Atoi(low)
	r.high, _ = strconv.Atoi(high)
	if r.low < 100 || r.high < r.low || r.high > 599 {
		return fmt.Errorf("%q is not a status such as \"200\" or \"500-599\"", text)
	}
	return nil
}

type statuses []statusRange

func (s statuses) has(status int) bool {
	return slices.ContainsFunc(s, func(r statusRange) bool { return r.low <= status && status <= r.high })
}

func (s statuses) String() string {
	return list(mapped(s, func(r statusRange) string { return r.text }), "or")
}
