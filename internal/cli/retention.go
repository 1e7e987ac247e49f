package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/query"
)

func (a *app) retentionCommand() *cobra.Command {
	var age, size string
	var off bool
	cmd := &cobra.Command{
		Use:   "retention [--max-age AGE] [--max-size SIZE] [--off]",
		Short: "Show or set when old captures are deleted",
		Long: `Show or set when old captures are deleted. By default nothing is. A rule applies at once,
and every minute while Hookdrill listens. It spares what is pinned or undelivered.`,
		Example: `  hookdrill retention --max-age 30d --max-size 2gb
  hookdrill retention --off`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			archive, err := a.session.Archive(cmd.Context())
			if err != nil {
				return err
			}
			settings, err := archive.Settings()
			rule, deleted := settings.Retention, 0
			if err == nil && age != "" {
				rule.MaxAge, err = query.ParseAge(age)
			}
			if err == nil && size != "" {
				rule.MaxBytes, err = query.ParseSize(size)
			}
			if off {
				rule = engine.Retention{}
			}
			if err == nil && (off || age != "" || size != "") {
				deleted, err = a.session.SetRetention(cmd.Context(), rule)
			}
			if err == nil {
				a.printRetention(rule, deleted)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&age, "max-age", "", "delete captures older than this `age`, such as 30d; 0 is no limit")
	cmd.Flags().StringVar(&size, "max-size", "", "delete the oldest while the store is above this `size`, such as 2gb; 0 is no limit")
	cmd.Flags().BoolVar(&off, "off", false, "keep everything")
	cmd.MarkFlagsMutuallyExclusive("off", "max-age")
	cmd.MarkFlagsMutuallyExclusive("off", "max-size")
	return cmd
}

func (a *app) printRetention(rule engine.Retention, deleted int) {
	if a.json {
		a.printJSON(map[string]any{"max_age_seconds": rule.MaxAge.Seconds(), "max_bytes": rule.MaxBytes, "deleted": deleted})
		return
	}
	var limits []string
	if day := 24 * time.Hour; rule.MaxAge > 0 && rule.MaxAge%day == 0 {
		limits = append(limits, "after "+capture.Count(int(rule.MaxAge/day), "day"))
	} else if rule.MaxAge > 0 {
		limits = append(limits, "after "+rule.MaxAge.String())
	}
	if rule.MaxBytes > 0 {
		limits = append(limits, "while the store is above "+capture.ByteSize(rule.MaxBytes))
	}
	if len(limits) == 0 {
		a.print("Every capture is kept.")
		return
	}
	a.print("Old captures are deleted %s, unless pinned or undelivered.", strings.Join(limits, ", or "))
	if deleted > 0 {
		a.say("Deleted %s.", capture.Count(deleted, "capture"))
	}
}
