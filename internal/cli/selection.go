package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/hookdrill/hookdrill/internal/engine"
)

// selection reads arguments as ids if all are numbers, and otherwise as a
// query, so that `delete 12` never means every capture that mentions 12.
func selection(args []string) engine.Selection {
	if ids, err := parseIDs(strings.FieldsFunc(strings.Join(args, " "), func(r rune) bool { return r == ' ' || r == ',' })); err == nil {
		return engine.Selection{IDs: ids}
	}
	return engine.Selection{Query: strings.Join(args, " ")}
}

// interactive reports whether someone is there to answer a question.
func (a *app) interactive() bool {
	file, ok := a.stdin.(*os.File)
	return ok && a.terminal && !a.json && term.IsTerminal(int(file.Fd()))
}

// confirm asks a question if someone is there, and returns an error unless the answer is yes.
func (a *app) confirm(ctx context.Context, question string) error {
	if !a.interactive() {
		return nil
	}
	fmt.Fprint(a.stderr, question, " [y/N] ")
	answer := make(chan string, 1)
	// A read of the terminal cannot be cancelled; it ends with the program.
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case text := <-answer:
		if text != "y" && text != "yes" {
			return errors.New("cancelled; nothing was changed")
		}
		return nil
	}
}
