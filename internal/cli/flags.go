package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/fault"
)

func parseID(arg string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(arg, "#"), 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%q is not a capture's id; `hookdrill list` shows them", arg)
	}
	return id, nil
}

func parseIDs(args []string) (ids []int64, err error) {
	for _, arg := range args {
		id, err := parseID(arg)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// secretFrom reads the variable that --secret-env names; "" gives no secret.
func secretFrom(variable string) (capture.Secret, error) {
	if variable == "" {
		return capture.Secret{}, nil
	}
	if err := config.CheckVariable(variable); err != nil {
		return capture.Secret{}, fmt.Errorf("--secret-env: %w", err)
	}
	value := os.Getenv(variable)
	if value == "" {
		return capture.Secret{}, fmt.Errorf("the environment variable %s is not set, or is empty", variable)
	}
	return capture.Secret{Label: variable, Value: value}, nil
}

// absolute is for paths that the owner will open, from another working folder. "" stays "".
func absolute(path string) string {
	if full, err := filepath.Abs(path); path != "" && err == nil {
		return full
	}
	return path
}

func (a *app) completeProviders(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	if catalog, err := a.session.Catalog(); err == nil {
		for _, p := range catalog.All() {
			names = append(names, p.Name()+"\t"+p.Title())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) providerFlag(cmd *cobra.Command, name *string, usage string) {
	cmd.Flags().StringVar(name, "provider", "", usage)
	_ = cmd.RegisterFlagCompletionFunc("provider", a.completeProviders)
}

func completeFaults(*cobra.Command, []string, string) (specs []string, _ cobra.ShellCompDirective) {
	for _, entry := range fault.Catalog() {
		specs = append(specs, entry.Example+"\t"+entry.Effect)
	}
	return specs, cobra.ShellCompDirectiveNoFileComp
}

func faultFlag(cmd *cobra.Command, specs *[]string) {
	cmd.Flags().StringArrayVar(specs, "fault", nil, "arm a fault by its `spec`, such as drop-response or status=503,next=2; see hookdrill fault --help")
	_ = cmd.RegisterFlagCompletionFunc("fault", completeFaults)
}

func connectionFlags(cmd *cobra.Command, host, caFile *string, insecure *bool, timeout *time.Duration) {
	f := cmd.Flags()
	f.StringVar(host, "host", "", "Host header for the app: keep (the provider's), or a `name` (default: the target's)")
	f.StringVar(caFile, "ca-file", "", "PEM `file` to trust for an HTTPS target")
	f.BoolVar(insecure, "insecure", false, "accept any certificate from an HTTPS target")
	f.DurationVar(timeout, "timeout", 0, "how long to wait for the app's reply; raise it for breakpoints (default 30s)")
}

func paramFlag(cmd *cobra.Command, params *map[string]string) {
	cmd.Flags().StringToStringVar(params, "param", nil, "a signed `name=value` that is not in the request, such as PayPal's webhook_id")
}
