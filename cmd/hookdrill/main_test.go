package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/apptest"
)

const secret = "whsec_e2e_Zk3v9Qw1"

var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "hookdrill-test-")
	if err == nil {
		program, err = apptest.BuildCLI(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

func newCLI(t *testing.T) *apptest.CLI { return apptest.NewCLI(t, program, "SECRET="+secret) }

// jsonLines decodes output that must be one JSON object a line.
func jsonLines[T any](t *testing.T, output string) (values []T) {
	t.Helper()
	for line := range strings.Lines(output) {
		var v T
		if err := json.Unmarshal([]byte(line), &v); err != nil {
			t.Fatalf("%.200q: %v", line, err)
		}
		values = append(values, v)
	}
	return values
}

type listed struct {
	ID           int64  `json:"id"`
	EventID      string `json:"event_id"`
	Size         int    `json:"size"`
	Verdict      string `json:"verdict"`
	State        string `json:"state"`
	AttemptCount int    `json:"attempt_count"`
	LastError    string `json:"last_error"`
}

func list(t *testing.T, c *apptest.CLI, query string) []listed {
	t.Helper()
	output, _ := c.Run(0, "list", "--json", query)
	return jsonLines[listed](t, output)
}
