package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

func TestAListenerOnTheNetworkIsNotCalledLocal(t *testing.T) {
	var said strings.Builder
	s := engine.Status{Listening: true, LocalURL: "http://127.0.0.1:4242", NetworkAddr: "0.0.0.0:4242", Tunnel: tunnel.Status{State: tunnel.Off}}
	new(app).describeStatus(func(format string, args ...any) { fmt.Fprintf(&said, format, args...) }, &s, false)
	if text := said.String(); strings.Contains(text, "local only") || !strings.Contains(text, s.NetworkAddr) {
		t.Error(text)
	}
}
