package cli_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/apptest"
	"github.com/hookdrill/hookdrill/internal/cli"
)

// A talker is a colleague whose listen command a test can overhear.
type talker struct {
	*colleague
	said chan string
}

func newTalker(t *testing.T) *talker { return &talker{colleague: newColleague(t)} }

// rows runs a command with --json and returns these members of each line.
func (c *colleague) rows(want int, members string, args ...string) (rows []string) {
	c.t.Helper()
	out, _ := c.want(want, append(args, "--json")...)
	for line := range strings.Lines(out) {
		var row []string
		for _, value := range gjson.GetMany(line, strings.Fields(members)...) {
			row = append(row, value.String())
		}
		rows = append(rows, strings.Join(strings.Fields(strings.Join(row, " ")), " "))
	}
	return rows
}

// runListen runs the listen command until the test ends, and returns the local URL.
func (c *talker) runListen(args ...string) string {
	c.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	messages, stderr := io.Pipe()
	c.said = make(chan string, 1000)
	go func() {
		defer stderr.Close()
		cli.Run(ctx, append([]string{"listen", "--data", c.data, "--addr", "127.0.0.1:0"}, args...), nil, io.Discard, stderr)
	}()
	go func() {
		defer close(c.said)
		for lines := bufio.NewScanner(messages); lines.Scan(); {
			c.said <- lines.Text()
		}
	}()
	c.t.Cleanup(func() {
		cancel()
		for line := range c.said {
			c.t.Log(line)
		}
	})
	return c.await("Listening on ")
}

// await returns the word that follows these words in the next message that has them.
func (c *talker) await(words string) string {
	c.t.Helper()
	for line := range c.said {
		if _, rest, ok := strings.Cut(line, words); ok {
			word, _, _ := strings.Cut(rest, " ")
			return word
		} else if c.t.Log(line); strings.Contains(line, "Error: ") {
			break
		}
	}
	c.t.Fatalf("listen never said %q", words)
	return ""
}

var mentions = apptest.MustContain

// projectFile writes a hookdrill.toml in a folder of its own.
func projectFile(t *testing.T, format string, args ...any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hookdrill.toml")
	if err := os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
