package engine

import (
	"errors"
	"testing"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
)

func TestJunkCannotFillTheDiskOrKeepValidRequestsOut(t *testing.T) {
	g, free := newGuard(datadir.Dir(t.TempDir())), int64(1<<40)
	g.free = func() (int64, error) { return free, nil }
	request := func(via string, verdict capture.Verdict) *capture.Capture {
		return &capture.Capture{Via: via, Verdict: verdict, Request: capture.Request{Body: make([]byte, capture.MaxBody)}}
	}
	junk, own, valid := request("ngrok", capture.Unchecked), request(capture.ViaLocal, capture.Unchecked), request("ngrok", capture.Valid)
	admitted := 0
	for ; g.admit(junk) == nil; admitted++ {
		if admitted > junkPerHour/capture.MaxBody {
			t.Fatal("there is no end to it")
		}
	}
	if !errors.Is(g.admit(junk), errFlood) || g.admit(own) != nil || g.admit(valid) != nil {
		t.Errorf("after a flood: junk %v, the user's own %v, valid %v", g.admit(junk), g.admit(own), g.admit(valid))
	}
	if free = diskReserve; !errors.Is(g.admit(own), errLowDisk) || g.admit(valid) != nil {
		t.Errorf("on a full disk: unchecked %v, valid %v", g.admit(own), g.admit(valid))
	}
}
