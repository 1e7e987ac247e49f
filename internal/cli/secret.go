package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "List, save and remove endpoints' secrets",
		Long: `List, save and remove endpoints' secrets. They are kept in the system's keyring,
or in an owner-only file where there is none, and are never printed.`,
		Example: `  hookdrill secret
  hookdrill secret add --endpoint payments --secret-env STRIPE_WEBHOOK_SECRET
  hookdrill secret remove --endpoint payments "secret 1"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listSecrets(cmd) },
	}
	var req engine.SecretRequest
	var variable string
	cmd.PersistentFlags().StringVar(&req.Endpoint, "endpoint", config.DefaultEndpoint, "the endpoint's `name`")
	add := &cobra.Command{
		Use:   "add",
		Short: "Save a secret, read from a variable or standard input, and check earlier captures again",
		Args:  noSecretArguments,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if req.Value, err = a.readSecret(variable); err != nil {
				return err
			}
			saved, err := a.session.SaveSecret(cmd.Context(), req)
			switch {
			case err != nil:
			case a.json:
				a.printJSON(map[string]any{"owner": saved.Owner, "label": saved.Label, "keyring": saved.InKeyring, "checked": saved.Checked, "now_valid": saved.NowValid})
			default:
				a.say("Saved %q in %s. Checked %s again; %d now valid.", saved.Label, secretPlace(saved.InKeyring), capture.Count(saved.Checked, "earlier capture"), saved.NowValid)
			}
			return err
		},
	}
	add.Flags().StringVar(&variable, "secret-env", "", "environment `variable` that holds the secret")
	add.Flags().StringVar(&req.Label, "label", "", "what verdicts call it")
	cmd.AddCommand(add, &cobra.Command{
		Use:   "remove LABEL",
		Short: "Forget a saved secret",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Label = args[0]
			return a.session.DeleteSecret(cmd.Context(), req)
		},
	})
	return cmd
}

// noSecretArguments is cobra.NoArgs without quoting the argument.
func noSecretArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("`%s` takes no argument: a secret comes from --secret-env or standard input", cmd.CommandPath())
	}
	return nil
}

func secretPlace(inKeyring bool) string {
	if inKeyring {
		return "the keyring"
	}
	return "an owner-only file"
}

func (a *app) readSecret(variable string) (string, error) {
	if variable != "" {
		s, err := secretFrom(variable)
		return s.Value, err
	}
	if file, ok := a.stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		a.say("Paste the secret and press Enter:")
		value, err := term.ReadPassword(int(file.Fd()))
		return string(value), err
	}
	value, err := io.ReadAll(io.LimitReader(transform.NewReader(a.stdin, unicode.BOMOverride(transform.Nop)), 1<<20))
	return strings.Trim(string(value), "\r\n"), err
}

func (a *app) listSecrets(cmd *cobra.Command) error {
	archive, err := a.session.Archive(cmd.Context())
	if err != nil {
		return err
	}
	entries, err := archive.SavedSecrets()
	for _, e := range entries {
		if a.json {
			a.printJSON(e)
		} else {
			a.print("%-16s  %-16s  in %s", e.Owner, e.Label, secretPlace(e.InKeyring))
		}
	}
	if err == nil && len(entries) == 0 {
		a.say("No secret is saved.")
	}
	return err
}
