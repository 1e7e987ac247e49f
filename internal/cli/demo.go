package cli

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) demoCommand() *cobra.Command {
	var req engine.DemoRequest
	var html string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch drills catch the bugs of an example shop, offline",
		Long: `Drill an example shop that has four classic bugs, and then the same shop mended.
The shop is built in, runs on loopback in a temporary folder, and leaves nothing behind.

The exit status is 0 when each bug is caught and the mended shop passes.`,
		Example: `  hookdrill demo
  hookdrill demo --provider yookassa --html demo.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			shop := ""
			result, err := a.session.Demo(cmd.Context(), req, func(p demo.Progress) {
				if p.Shop != shop {
					shop = p.Shop
					a.say("Drilling the %s shop:", shop)
				}
				if p.Stage == drill.Running && p.Text == "" {
					a.say("  %s", p.Drill)
				}
			})
			if err != nil {
				return err
			}
			if err := cmp.Or(
				a.printReport(&result.Buggy, drill.Meanings), a.printReport(&result.Mended, drill.Meanings),
				saveReport(html, func(w io.Writer) error { return drill.WriteHTML(w, &result.Buggy, &result.Mended) }),
			); err != nil {
				return err
			}
			if !result.AsPlanned() {
				a.say("\nThe demo did not go as planned; --html FILE saves each drill's timeline.")
				return errFailed
			}
			a.say("\nThe buggy shop passes an ordinary test. To drill your own app, run `hookdrill init` in its folder.")
			return nil
		},
	}
	cmd.Flags().StringVar(&req.Provider, "provider", "stripe", "whose events the shop gets: stripe or yookassa")
	cmd.Flags().StringVar(&html, "html", "", "also write a self-contained HTML report to this `file`")
	return cmd
}
