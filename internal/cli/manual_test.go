package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/diff"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/secret"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/commands.md")

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestManualListsTheCommandsAsTheyAre(t *testing.T) {
	const path, marker = "../../docs/commands.md", "-update -->\n"
	page := readPage(t, path)
	prose, _, _ := strings.Cut(page, marker)
	want := prose + marker + jsonTable() + commandSections(new(app).root())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if d := gocmp.Diff(page, want); d != "" {
		t.Errorf("run this test with -update:\n%s", d)
	}
}

func TestManualUsesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	call := regexp.MustCompile("(?m)(?:^|`|\\| )hookdrill ([a-z][^`#|\n]*)")
	quoted := regexp.MustCompile(`'[^']*'|"[^"]*"`)
	root, found := new(app).root(), 0
	for _, path := range append(pages, "../../README.md") {
		for _, m := range call.FindAllStringSubmatch(strings.ReplaceAll(readPage(t, path), "\\\n", ""), -1) {
			found++
			cmd, words, err := root.Find(strings.Fields(quoted.ReplaceAllString(m[1], "text")))
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
			for _, word := range words {
				if name, isFlag := strings.CutPrefix(strings.Trim(word, "[]()"), "--"); isFlag && name != "help" && cmd.Flag(name) == nil {
					t.Errorf("%s: %s has no %s", path, cmd.CommandPath(), word)
				}
			}
		}
	}
	if found < 100 {
		t.Errorf("only %d commands were found", found)
	}
}

// A shape is one kind of line that --json prints. One with a name is described once and referred to elsewhere.
type shape struct {
	commands, name string
	value          any
}

func jsonTable() string {
	shapes := []shape{
		{"`list`, `listen`, `queue list`, `queue dead`", "a capture", summaryJSON{}},
		{"`list --group`", "", groupJSON{}},
		{"`show`", "", struct {
			recordJSON
			bodyJSON
		}{}},
		{"`replay`, `send`", "", replayedJSON{}},
		{"", "an attempt", attemptJSON{}},
		{"", "a header", headerJSON{}},
		{"", "a hint", diagnose.Hint{}},
		{"", "an explanation", provider.Explanation{}},
		{"`status`", "", statusJSON{}},
		{"`tunnel`, `tunnel open`", "a tunnel", tunnelJSON{}},
		{"`queue`", "the queue", queueJSON{}},
		{"`fault`, `fault arm`", "a fault", faultJSON{}},
		{"`process`", "", processJSON{}},
		{"`process logs`", "a line", lineJSON{}},
		{"`secret`", "", secret.Entry{}},
		{"`providers`", "", providerJSON{}},
		{"`diff`", "", diff.Change{}},
		{"`export`", "", engine.Preview{}},
		{"`import`", "", engine.Imported{}},
		{"`reconcile`", "", reconciledJSON{}},
		{"`doctor`", "", diagnose.Check{}},
		{"`doctor` with no URL, last line", "", diagnose.Silence{}},
		{"`init`", "", drill.Check{}},
	}
	text := "\n| Command or part | Fields |\n|---|---|\n"
	for _, s := range shapes {
		text += fmt.Sprintf("| %s | %s |\n", strings.Trim(s.commands+": "+s.name, ": "), jsonFields(reflect.TypeOf(s.value), shapes))
	}
	return text
}

func jsonFields(t reflect.Type, shapes []shape) string {
	describe := func(t reflect.Type) string {
		if i := slices.IndexFunc(shapes, func(s shape) bool { return reflect.TypeOf(s.value) == t }); i >= 0 && shapes[i].name != "" {
			return shapes[i].name
		}
		return jsonFields(t, shapes)
	}
	var fields []string
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		text, inner, brackets := "`"+name+"`", f.Type, " {%s}"
		if strings.Contains(options, "omit") {
			text += "?"
		}
		if inner.Kind() == reflect.Slice {
			inner, brackets = inner.Elem(), " [%s]"
		} else if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case name == "-" || !f.IsExported() && !f.Anonymous:
			continue
		case f.Anonymous && name == "":
			text = describe(inner)
		case inner.Kind() == reflect.Struct && inner != reflect.TypeFor[time.Time]():
			text += fmt.Sprintf(brackets, describe(inner))
		}
		fields = append(fields, text)
	}
	return strings.Join(fields, ", ")
}

func commandSections(root *cobra.Command) string {
	var b strings.Builder
	for _, group := range root.Groups() {
		fmt.Fprintf(&b, "\n## %s\n", group.ID)
		for _, cmd := range root.Commands() {
			if cmd.GroupID != group.ID {
				continue
			}
			fmt.Fprintf(&b, "\n### %s\n\n`hookdrill %s`\n\n%s\n", cmd.Name(), cmd.Use, description(cmd))
			rows := flagRows(cmd, "")
			for _, sub := range cmd.Commands() {
				rows += row(cmd.Name()+" "+sub.Use, sub.Short) + flagRows(sub, "with `"+sub.Name()+"`: ")
			}
			if rows != "" {
				b.WriteString("\n| Write | Meaning |\n|---|---|\n" + rows)
			}
		}
	}
	return b.String()
}

// description leaves to --help a long text with a table in it, which has a page of its own.
func description(cmd *cobra.Command) string {
	if page, ok := map[string]string{"list": "[Queries](queries.md)", "drill": "[Drills](drills.md)", "fault": "[Faults](faults.md)"}[cmd.Name()]; ok {
		return cmd.Short + ". See " + page + "."
	}
	return cmp.Or(cmd.Long, cmd.Short+".")
}

func flagRows(cmd *cobra.Command, prefix string) (rows string) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		value = cmp.Or(map[string]string{"string": "text", "int": "n"}[value], value)
		name := "--" + f.Name
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += " (default `" + f.DefValue + "`)"
		}
		if kind := f.Value.Type(); kind == "stringArray" || kind == "stringSlice" {
			usage += " (repeatable)"
		}
		rows += row(strings.TrimSpace(name+" "+strings.ToUpper(value)), prefix+usage)
	})
	return rows
}

func row(code, text string) string {
	escape := strings.NewReplacer("|", `\|`).Replace
	return "| `" + escape(code) + "` | " + strings.ReplaceAll(escape(text), "*", `\*`) + " |\n"
}
