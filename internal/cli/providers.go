package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/provider"
)

func (a *app) providersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "providers [NAME]",
		Short: "List the providers, show one's contract, or add your own",
		Example: `  hookdrill providers
  hookdrill providers yookassa
  hookdrill providers add acme.toml`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeProviders,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listProviders()
			}
			return a.withProvider(a.showProvider)(cmd, args)
		},
	}
	list := &cobra.Command{
		Use: "list", Short: "List the providers", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listProviders() },
	}
	add := &cobra.Command{
		Use: "add FILE", Short: "Add a provider from a definition, or override the one of its name", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			definition, err := provider.ReadDefinition(args[0])
			if err != nil {
				return err
			}
			return a.reportSavedProvider(a.session.SaveProvider(cmd.Context(), definition))
		},
	}
	cmd.AddCommand(list, add, a.addressesCommand(),
		a.providerCommand("show", "Show a provider's contract", a.showProvider),
		a.providerCommand("definition", "Print a provider's definition, to start your own from", a.printDefinition),
		a.providerCommand("remove", "Delete your own definition of a provider", a.removeProvider),
		a.providerCommand("key", "Print the public half of the local test key that signs for a provider", a.printTestKey),
	)
	return cmd
}

type providerAction func(*cobra.Command, *provider.Provider) error

func (a *app) providerCommand(name, short string, act providerAction) *cobra.Command {
	return &cobra.Command{Use: name + " NAME", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeProviders, RunE: a.withProvider(act)}
}

func (a *app) withProvider(act providerAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		catalog, err := a.session.Catalog()
		if err != nil {
			return err
		}
		p, err := catalog.Get(args[0])
		if err != nil {
			return err
		}
		return act(cmd, p)
	}
}

type providerJSON struct {
	provider.Info
	TimeoutMS   int64    `json:"timeout_ms,omitzero"`
	ToleranceMS int64    `json:"tolerance_ms,omitzero"`
	Events      []string `json:"events,omitempty"`
}

func providerAsJSON(info provider.Info, events []string) providerJSON {
	return providerJSON{info, info.Timeout.Milliseconds(), info.Tolerance.Milliseconds(), events}
}

func (a *app) listProviders() error {
	catalog, err := a.session.Catalog()
	if err != nil {
		return err
	}
	const row = "%-21s %-11s %-15s %s"
	if !a.json {
		a.print(row, "NAME", "EVIDENCE", "PROOF", "PROVIDER")
	}
	for _, p := range catalog.All() {
		info := p.Info()
		if a.json {
			a.printJSON(providerAsJSON(info, p.Events()))
			continue
		}
		if info.Origin != provider.OriginBuiltIn {
			info.Title += " (yours)"
		}
		a.print(row, info.Name, string(info.Evidence), info.Method, info.Title)
	}
	return nil
}

func (a *app) showProvider(_ *cobra.Command, p *provider.Provider) error {
	if a.json {
		a.printJSON(providerAsJSON(p.Info(), p.Events()))
		return nil
	}
	a.print("%s (%s)", p.Title(), p.Name())
	a.printFacts(append(p.Info().Facts(), [2]string{"Sample events", strings.Join(p.Events(), ", ")}))
	return nil
}

// printProviderText prints text that is meant to be saved, or with --json an object that holds it.
func (a *app) printProviderText(p *provider.Provider, key, text string) {
	if a.json {
		a.printJSON(map[string]string{"name": p.Name(), key: text})
		return
	}
	_, _ = a.stdout.WriteString(capture.PrintableLines(strings.TrimRight(text, "\r\n")) + "\n")
}

func (a *app) printDefinition(_ *cobra.Command, p *provider.Provider) error {
	a.printProviderText(p, "definition", p.Definition())
	return nil
}

func (a *app) printTestKey(cmd *cobra.Command, p *provider.Provider) error {
	key, err := a.session.TestKey(cmd.Context(), p.Name())
	if err == nil {
		a.printProviderText(p, "public_key", key)
	}
	return err
}

func (a *app) removeProvider(cmd *cobra.Command, p *provider.Provider) error {
	restored, err := a.session.RemoveProvider(cmd.Context(), p.Name())
	if restored {
		a.say("The built-in definition of %s applies again.", p.Name())
	} else if err == nil {
		a.say("Removed %s.", p.Name())
	}
	return err
}

func (a *app) addressesCommand() *cobra.Command {
	var req engine.AddressesRequest
	cmd := a.providerCommand("addresses", "Show or change the addresses that a provider sends from", func(cmd *cobra.Command, p *provider.Provider) error {
		addresses := p.Info().Sources
		if req.Provider = p.Name(); len(req.Add)+len(req.Remove) > 0 {
			saved, err := a.session.EditAddresses(cmd.Context(), req)
			if err != nil {
				return err
			}
			a.saySavedProvider(&saved)
			addresses = saved.Info.Sources
		}
		for _, address := range addresses {
			if a.json {
				a.printJSON(map[string]string{"name": p.Name(), "address": address})
			} else {
				a.print("%s", address)
			}
		}
		if len(addresses) == 0 {
			a.say("No address is known for %s.", p.Title())
		}
		return nil
	})
	cmd.Flags().StringSliceVar(&req.Add, "add", nil, "add an `address` or a range such as 192.0.2.0/24")
	cmd.Flags().StringSliceVar(&req.Remove, "remove", nil, "remove an `address` or range, spelled as listed")
	return cmd
}

func (a *app) reportSavedProvider(saved engine.SavedProvider, err error) error {
	if err != nil {
		return err
	}
	if a.saySavedProvider(&saved); a.json {
		a.printJSON(providerAsJSON(saved.Info, nil))
	}
	return nil
}

func (a *app) saySavedProvider(saved *engine.SavedProvider) {
	a.say("Saved %s in %s.", saved.Info.Name, saved.Info.File)
	if saved.Checked > 0 {
		a.say("Checked %s again; %d now valid.", capture.Count(saved.Checked, "earlier capture"), saved.NowValid)
	}
}
