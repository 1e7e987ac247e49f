package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/metrics"
	"github.com/hookdrill/hookdrill/internal/query"
)

func (u *ui) settingsDialog() {
	saved := u.status.Settings
	mode := w.NewSelect(w.Plain, []w.Option{
		{Value: string(theme.System), Label: u.T("As the system")}, {Value: string(theme.Light), Label: u.T("Light")}, {Value: string(theme.Dark), Label: u.T("Dark")},
	}, string(u.memory.Theme))
	mode.OnChanged = func(value string) { u.setTheme(theme.Mode(value)) }
	addr := w.NewEntry(saved.Addr, engine.DefaultAddr)
	age, size := w.NewEntry(unlessZero(saved.Retention.MaxAge), u.T("Empty: for ever")), w.NewEntry(unlessZero(saved.Retention.MaxBytes), u.T("Empty: no limit"))
	if bytes := saved.Retention.MaxBytes; bytes > 0 && bytes%(1<<20) == 0 {
		size.SetText(fmt.Sprintf("%dMiB", bytes>>20))
	}
	if days := saved.Retention.MaxAge; days > 0 && days%(24*time.Hour) == 0 {
		age.SetText(fmt.Sprintf("%dd", days/(24*time.Hour)))
	}
	waited, percent := w.NewEntry(unlessZero(saved.Thresholds.Age), "2m"), w.NewEntry(unlessZero(saved.Thresholds.Percent5xx), "20")
	var d *dialog
	d = u.open(medium, u.T("Settings"), primary(u.T("Save"), func() {
		var r reader
		keep := engine.Retention{
			MaxAge:   r.duration(u.shell, age, u.T("Keep captures for")),
			MaxBytes: read(&r, size, query.ParseSize, u.T("The size must be like 500MiB or 2GiB.")),
		}
		limits := metrics.Thresholds{Age: r.duration(u.shell, waited, u.T("Alert when a capture has waited")), Percent5xx: r.integer(u.shell, percent, u.T("Alert above this percentage of 5xx"))}
		address := addr.Value()
		save := func() {
			d.submit(func(ctx context.Context) error {
				err := errors.Join(u.session.SetAddr(ctx, address), u.session.SetThresholds(ctx, limits))
				if err == nil && keep != saved.Retention {
					_, err = u.session.SetRetention(ctx, keep)
				}
				return err
			}, nil)
		}
		switch {
		case r.err != nil:
			d.fail(r.err)
		case keep != saved.Retention && keep != engine.Retention{}:
			u.ask(u.T("Delete older captures?"), u.T("Captures beyond the limit are deleted now and from now on. Pinned and undelivered ones are kept."), u.T("Delete"), save)
		default:
			save()
		}
	}), w.Fields(w.Field(u.T("Theme"), mode.Button), w.Field(u.T("Local address, from the next start"), addr)),
		w.Fields(w.Field(u.T("Keep captures for"), age), w.Field(u.T("Keep the database under"), size)),
		w.Fields(w.Field(u.T("Alert when a capture has waited"), waited), w.Field(u.T("Alert above this percentage of 5xx"), percent)),
		w.Rule(), w.Facts(w.Fact{Name: u.T("Data folder"), Value: tilde(string(u.archive.Dir())), Mono: true},
			w.Fact{Name: u.T("In use"), Value: capture.ByteSize(u.status.Stored.Bytes)},
			w.Fact{Name: u.T("Metrics"), Value: u.status.MetricsURL, Mono: true}, w.Fact{Name: u.T("Version"), Value: engine.Version}))
}
