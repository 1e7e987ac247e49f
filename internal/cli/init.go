package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) initCommand() *cobra.Command {
	var req engine.InitRequest
	var checkOnly, allowRemote bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a commented hookdrill.toml for drills, and check it",
		Long: `Write a commented hookdrill.toml and check it: make the event, try each probe, and
list the drills that the file allows. The check starts no process and sends no event.

Every flag is optional. With --check, nothing is written, and a problem gives status 1.`,
		Example: `  hookdrill init
  hookdrill init --provider yookassa --forward localhost:8000/yookassa --handler 'php artisan serve' \
    --sqlite database/database.sqlite --effects 'select count(*) from shipments where payment_id = :object_id'
  hookdrill init --check`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if req.File, err = filepath.Abs(req.File); err != nil {
				return err
			}
			var result engine.InitResult
			if req.Env = os.Environ(); checkOnly {
				result.Checks, err = a.session.CheckDrills(cmd.Context(), engine.DrillRequest{File: req.File, Env: req.Env, AllowRemote: allowRemote})
			} else if result, err = a.session.Init(cmd.Context(), req); result.File != "" {
				a.say("Wrote %s", result.File)
			}
			if err != nil {
				return err
			}
			for _, check := range result.Checks {
				if a.json {
					a.printJSON(check)
				} else {
					a.print("%-6s %-15s %s", check.Mark(), check.Name, check.Text)
				}
			}
			if drill.Ready(result.Checks) {
				a.say("Ready: run `hookdrill drill`.")
				return nil
			}
			a.say("Mend what is marked \"to do\", then run `hookdrill init --check`.")
			if checkOnly {
				return errFailed
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&req.File, "file", "f", config.DefaultName, "the `file` to write or check")
	flags.BoolVar(&checkOnly, "check", false, "only check an existing file")
	flags.BoolVar(&allowRemote, "allow-remote", false, "with --check: allow a target that is not on this machine")
	flags.BoolVar(&req.Overwrite, "force", false, "replace an existing file")
	a.providerFlag(cmd, &req.Provider, "the provider's `name` (default stripe)")
	flags.StringVar(&req.Event, "event", "", "the sample `event` that drills send")
	flags.StringVar(&req.Forward, "forward", "", "`URL` of the app's handler")
	flags.StringVar(&req.SecretEnv, "secret-env", "", "the `variable` that the app reads its secret from")
	flags.StringVar(&req.Handler, "handler", "", "the `command` that runs the app")
	flags.StringVar(&req.Worker, "worker", "", "the `command` that runs its worker")
	flags.StringVar(&req.SQLite, "sqlite", "", "the app's SQLite `file`")
	flags.StringVar(&req.PostgresEnv, "postgres-env", "", "the `variable` with the app's PostgreSQL connection string")
	flags.StringVar(&req.MySQLEnv, "mysql-env", "", "the `variable` with the app's MySQL connection string")
	flags.StringVar(&req.EffectsQuery, "effects", "", "`SQL` that counts one event's effects, by :event_id or :object_id")
	flags.StringVar(&req.StoredQuery, "stored", "", "`SQL` that counts one event in the app's store")
	cmd.MarkFlagsMutuallyExclusive("check", "force")
	return cmd
}
