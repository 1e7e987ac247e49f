// Package internal_test holds the rules that span packages.
package internal_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/hookdrill/hookdrill/"

// layers lists every package, or tree of packages, lowest first. A package may
// import only its own tree and those on earlier lines.
var layers = []string{
	"assets examples internal/capture internal/datadir internal/printed internal/sqlitefile internal/tomlfile",
	"internal/forward internal/ingress internal/metrics internal/payload internal/process internal/secret internal/tunnel",
	"internal/capturefile internal/diff internal/outage internal/probe internal/provider internal/query",
	"internal/config internal/diagnose internal/fault internal/providerapi internal/scrub internal/store",
	"internal/drill internal/starter",
	"internal/demo",
	"internal/engine",
	"internal/control",
	"app internal/cli",
	"cmd",
}

func place(path string) (layer int, tree string) {
	for i, line := range layers {
		for tree := range strings.FieldsSeq(line) {
			if strings.HasPrefix(path+"/", module+tree+"/") {
				return i, tree
			}
		}
	}
	return -1, ""
}

func goList(t *testing.T, args ...string) []string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = "..", os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestImportsRunOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		fields := strings.Fields(line)
		name, imports := fields[0], fields[1:]
		if strings.HasSuffix(name, "test") || len(imports) == 0 {
			continue // a helper of tests, or a package with nothing but tests
		}
		layer, tree := place(name)
		if layer < 0 {
			t.Errorf("%s is on no layer", name)
		}
		for _, imported := range imports {
			otherLayer, otherTree := place(imported)
			switch {
			case imported == "testing" || strings.HasPrefix(imported, module) && strings.HasSuffix(imported, "test"):
				t.Errorf("%s imports %s, which is for tests", name, imported)
			case otherLayer >= layer && otherTree != tree:
				t.Errorf("%s imports %s, which is not below it", name, imported)
			case strings.HasPrefix(imported, "fyne.io/") && tree != "app" && name != module+"cmd/hookdrill-desktop":
				t.Errorf("%s imports Fyne", name)
			case imported == "fyne.io/fyne/v2/app" && tree == "app":
				t.Errorf("%s imports Fyne's driver, so its tests would need a display", name)
			}
		}
	}
}

func TestTopLevelHoldsOnlyWhatBelongsThere(t *testing.T) {
	allowed := strings.Fields("app assets cmd docs examples internal CHANGELOG.md FyneApp.toml LICENSE Makefile README.md go.mod go.sum")
	entries, err := os.ReadDir("..")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && !slices.Contains(allowed, e.Name()) {
			t.Errorf("%s is at the top level", e.Name())
		}
	}
	if replaced := goList(t, "-m", "-f", "{{if .Replace}}{{.Path}}{{end}}", "fyne.io/fyne/v2", "modernc.org/sqlite", "golang.ngrok.com/ngrok/v2"); replaced[0] != "" {
		t.Errorf("replaced: %v", replaced)
	}
}
