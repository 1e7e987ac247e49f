package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
)

const (
	maxOutput   = 8 << 20 // of each stream of a Command
	quotedLines = 10      // of output, in an error
)

// A Command is a line for the system's shell: sh, or cmd.exe on Windows. Data
// belongs in Env, never in Line.
type Command struct {
	Line string
	Dir  string
	Env  []string // NAME=value, added to Hookdrill's own environment
}

func (c Command) build() (*exec.Cmd, error) {
	if c.Dir != "" {
		// Starting in a missing folder would be reported as a missing shell.
		if _, err := os.Stat(c.Dir); err != nil {
			return nil, fmt.Errorf("working folder: %w", err)
		}
	}
	cmd := shell(c.Line)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	return cmd, nil
}

// Run runs the command to its end and returns its standard output. A failure
// is an error that quotes the last lines printed. If ctx ends first the whole
// tree is killed; a server that a finished command left behind keeps running.
func (c Command) Run(ctx context.Context) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	cmd, err := c.build()
	if err != nil {
		return nil, err
	}
	// Files, not pipes: a server left behind would hold a pipe open, and die when it closed.
	var streams [2]*os.File
	for i := range streams {
		if streams[i], err = os.CreateTemp("", "hookdrill-output-"); err != nil {
			return nil, err
		}
		defer os.Remove(streams[i].Name())
		defer streams[i].Close()
	}
	cmd.Stdout, cmd.Stderr = streams[0], streams[1]
	if err = runTree(ctx, cmd, streams); err == nil {
		return contents(streams[0])
	}
	printed, _ := contents(streams[1])
	if len(printed) == 0 {
		printed, _ = contents(streams[0])
	}
	return nil, fmt.Errorf("the command failed: %w%s", err, quote(strings.Split(strings.TrimSpace(string(printed)), "\n")))
}

func runTree(ctx context.Context, cmd *exec.Cmd, streams [2]*os.File) error {
	t, err := startTree(cmd)
	if err != nil {
		return err
	}
	defer t.release()
	var outcome error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		outcome = cmd.Wait()
	}()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for err == nil {
		select {
		case <-exited:
			return errors.Join(outcome, checkSize(streams))
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-tick.C:
			err = checkSize(streams)
		}
	}
	if stuck := t.end(); stuck != nil {
		return errors.Join(err, stuck)
	}
	<-exited
	return err
}

func checkSize(streams [2]*os.File) error {
	for _, f := range streams {
		if info, err := f.Stat(); err == nil && info.Size() > maxOutput {
			return fmt.Errorf("it printed more than %s", capture.ByteSize(maxOutput))
		}
	}
	return nil
}

func contents(f *os.File) ([]byte, error) { return io.ReadAll(io.NewSectionReader(f, 0, maxOutput)) }

// quote sets out the last lines of some output, to follow an error's message.
func quote(lines []string) string {
	var b strings.Builder
	for _, line := range lines[max(0, len(lines)-quotedLines):] {
		if line = strings.TrimRight(line, " \r"); line != "" {
			b.WriteString("\n  | " + capture.PrintableLines(capture.Shorten(line, 300)))
		}
	}
	return b.String()
}
