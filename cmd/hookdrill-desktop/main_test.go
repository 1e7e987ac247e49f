package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func TestMetadataAgreesWithFyneAppToml(t *testing.T) {
	text, err := os.ReadFile("../../FyneApp.toml")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Details    struct{ ID, Name, Version string }
		Migrations map[string]bool
	}
	if err := toml.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	if m, d := metadata(), file.Details; d.ID != m.ID || d.Name != m.Name || d.Version != m.Version || !file.Migrations["fyneDo"] {
		t.Errorf("the file says %+v and the program %+v", file, m)
	}
}

func TestACommandIsPointedToTheCLI(t *testing.T) {
	var out bytes.Buffer
	if status := run([]string{"listen"}, &out, nil); status != 2 || !bytes.Contains(out.Bytes(), []byte("use hookdrill")) {
		t.Errorf("status %d: %s", status, &out)
	}
}
