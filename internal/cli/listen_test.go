package cli_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/cli"
)

type writerFunc func(text string)

func (f writerFunc) Write(b []byte) (int, error) {
	f(string(b))
	return len(b), nil
}

func TestListenPrintsACaptureThatArrivesWhileItStarts(t *testing.T) {
	c := newColleague(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var out strings.Builder
	status := cli.Run(ctx, []string{"listen", "--data", c.data, "--addr", "127.0.0.1:0", "--json"}, nil, &out, writerFunc(func(message string) {
		if _, rest, ok := strings.Cut(message, "Listening on "); ok {
			apptest.Send(t, strings.Fields(rest)[0], apptest.Post("/first", "{}"))
			interrupt()
		}
	}))
	if status != 0 || !strings.Contains(out.String(), `"target":"/first"`) {
		t.Errorf("it ended with %d and printed %q", status, &out)
	}
}
