package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hookdrill/hookdrill/internal/engine"
)

// selection reads arguments as ids if all are numbers, and otherwise as a
// query, so that `delete 12` never means every capture that mentions 12.
// flags holds --query and --all, which may stand in for the arguments.
func selection(args []string, flags engine.Selection) (engine.Selection, error) {
	if flags.All && flags.Query != "" || len(args) > 0 && (flags.All || flags.Query != "") {
		return flags, errors.New("give ids, a query or --all, and only one of them")
	}
	if len(args) == 0 {
		return flags, nil
	}
	text := strings.Join(args, " ")
	if strings.Trim(text, "0123456789#+-., ") != "" {
		return engine.Selection{Query: text}, nil
	}
	ids, err := parseIDs(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == ',' }))
	return engine.Selection{IDs: ids}, err
}

func selectionFlags(cmd *cobra.Command, s *engine.Selection) {
	cmd.Flags().StringVar(&s.Query, "query", "", "the captures that a `query` selects")
	cmd.Flags().BoolVar(&s.All, "all", false, "every capture")
}

var negation = regexp.MustCompile(`^-([a-z]{2,}:[^\\]|(header|body|query)\.)`)

// keepNegations stops a condition such as -tag:bug from being read as flags.
func keepNegations(args []string) []string {
	kept := append([]string{}, args...) // never nil, for which cobra would read os.Args
	command := slices.IndexFunc(args, func(arg string) bool { return arg == "list" || arg == "export" || arg == "delete" || arg == "retry" })
	for i := command + 1; command >= 0 && i < len(args); i++ {
		if negation.MatchString(args[i]) {
			kept[i] = " " + args[i]
		}
	}
	return kept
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
