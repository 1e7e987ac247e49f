package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookdrill/hookdrill/internal/apptest"
)

// Each folder of testdata/released holds what one version wrote: its data
// folder, an export of it, a hookdrill.toml, and what `show --json` printed for
// each capture. Add a folder for each new format, and never change an old one.
func TestWhatReleasedVersionsWroteStillOpens(t *testing.T) {
	versions, err := filepath.Glob("testdata/released/*")
	if err != nil || len(versions) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, version := range versions {
		t.Run(filepath.Base(version), func(t *testing.T) {
			opened, imported := newCLI(t), newCLI(t)
			if err := os.CopyFS(opened.Dir, os.DirFS(version)); err != nil {
				t.Fatal(err)
			}
			opened.Data = filepath.Join(opened.Dir, "data")
			for _, c := range []*apptest.CLI{opened, imported} {
				c.Env = append(c.Env, "TZ=UTC")
			}
			imported.Run(0, "import", filepath.Join(opened.Dir, "captures.hookdrill"))
			expectShown(t, opened, filepath.Join(version, "shown.jsonl"))
			expectShown(t, imported, filepath.Join(version, "imported.jsonl"))

			// The index, the saved secret and the queue must still work, not only read.
			if found := list(t, opened, "provider:stripe event:evt_1"); len(found) != 2 {
				t.Errorf("the index finds %d captures of evt_1", len(found))
			}
			opened.Run(0, "verify", "1")
			app := apptest.Start(t, nil)
			l := opened.Listen("--forward", app.URL())
			apptest.MustContain(t, string(app.Await(1)[0].Body), "evt_held")
			l.Stop()
			l = opened.Listen("-f", "hookdrill.toml", "--no-start")
			l.Stop()
			apptest.MustContain(t, l.Output(), "payments /stripe")
		})
	}
}

// expectShown checks every stored field that was shown then; later versions may show more.
func expectShown(t *testing.T, c *apptest.CLI, path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range jsonLines[map[string]any](t, string(text)) {
		output, _ := c.Run(0, "show", "--json", fmt.Sprint(want["id"]))
		if diff := cmp.Diff(want, within(want, jsonLines[map[string]any](t, output)[0])); diff != "" {
			t.Errorf("%s, capture %v: %s", path, want["id"], diff)
		}
	}
}

// within returns got without the members that want lacks.
func within(want, got any) any {
	switch got := got.(type) {
	case map[string]any:
		old, _ := want.(map[string]any)
		for key := range got {
			if _, known := old[key]; known {
				got[key] = within(old[key], got[key])
			} else {
				delete(got, key)
			}
		}
	case []any:
		old, _ := want.([]any)
		for i := range min(len(old), len(got)) {
			got[i] = within(old[i], got[i])
		}
	}
	return got
}
