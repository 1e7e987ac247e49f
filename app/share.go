package app

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// exportDialog shows what would leave the machine, and writes no more than it showed.
func (u *ui) exportDialog() {
	initial := scopeMatching
	if len(u.captures.list.selection) > 1 {
		initial = scopeSelected
	}
	u.exportScope(initial)
}

func (u *ui) exportScope(initial string) {
	which, file := u.captures.newScope(initial), u.newPathField(inHome("captures.hookdrill"), "captures.hookdrill", false)
	format := w.NewSelect(w.Plain, []w.Option{
		{Value: string(capturefile.Hookdrill), Label: "Hookdrill"}, {Value: string(capturefile.HAR), Label: "HAR"},
		{Value: string(capturefile.Curl), Label: "curl"}, {Value: string(capturefile.HTTP), Label: u.T("Raw HTTP")},
	}, "")
	paths, preview := w.NewEntry("", "data.object.metadata"), w.Column(8)
	var d *dialog
	var redact *w.Button
	var shown engine.ExportRequest
	look := func() {
		request := engine.ExportRequest{Selection: which.selection(), Format: capturefile.Format(format.Value()), Redact: redact.On(), RedactPaths: list(paths.Text)}
		w.Replace(preview, w.Finding(waiting(u.T("Reading the captures…")), ""))
		attempt(d, func(ctx context.Context) (engine.Preview, error) {
			return u.archive.ExportTo(ctx, request, u.newGauge(ctx, func(bytes int64) {
				w.Replace(preview, w.Finding(waiting(joined(u.T("Reading the captures…"), capture.ByteSize(bytes))),
					u.T("Each one is read, to show what it holds. To export fewer, select them or search first.")))
			}))
		}, func(p engine.Preview) {
			shown, shown.LastID = request, p.LastID
			w.Replace(preview, u.exportPreview(p)...)
		})
	}
	redact = w.NewSwitch(u.T("Replace personal data with pseudonyms"), false, func(bool) { look() })
	which.OnChanged, paths.OnChanged = func(string) { look() }, func(string) { look() }
	format.OnChanged = func(name string) {
		ending := "." + strings.Replace(name, string(capturefile.Curl), "sh", 1)
		file.SetText(strings.TrimSuffix(file.Value(), filepath.Ext(file.Value())) + ending)
	}
	previewed := capturefile.Hookdrill
	file.OnChanged = func(path string) {
		if named, err := capturefile.FormatOf(path); err == nil && named != previewed {
			previewed = named
			format.SetValue(string(named))
			look()
		}
	}
	d = u.open(wide-80, u.T("Export"), primary(u.T("Export"), func() {
		path, request := file.path(), shown
		u.unlessTaken(path, func() {
			d.submit(func(ctx context.Context) error {
				_, err := u.archive.Export(ctx, request, path, nil)
				return err
			}, func() { u.tell(good(u.F("Saved %s", path)), "") })
			d.say(waiting(u.T("Writing the file…")))
		})
	}), w.Columns(12, w.Grow(w.Field(u.T("Which"), which.Button)), w.Sized(150, 0, w.Field(u.T("Format"), format.Button))),
		w.Field(u.T("File"), file.view),
		w.Columns(16, w.Column(0, w.Grow(), redact), w.Grow(w.Field(u.T("Further fields to replace"), paths))),
		w.Rule(), subheading(u.T("What will leave this machine")), w.Sized(0, 220, preview)).focus(file.Entry)
	d.onFail = func() {
		// Nothing may be written that has not been shown.
		if len(preview.Objects) == 1 {
			w.Replace(preview)
			d.confirm.Disable()
		}
	}
	look()
}

func (u *ui) exportPreview(p engine.Preview) []fyne.CanvasObject {
	status := good(joined(u.N(p.Captures, "%d capture", "%d captures"), u.N(p.Attempts, "%d attempt", "%d attempts"), capture.ByteSize(p.Bytes)))
	details := u.T("Credentials are always dropped. No personal data that Hookdrill recognises is left.")
	if p.HoldsPersonalData() {
		status, details = warn(status.Text), u.T("Credentials are always dropped, but personal data stays in.")
	}
	findings := w.NewTable([]w.TableColumn{
		{Title: u.T("In the export"), Width: 90}, {Title: u.T("What"), Width: 116}, {Title: u.T("Where"), Style: w.Style{Mono: true}}, {Title: u.T("Captures"), Width: 60},
	}, func() int { return len(p.Findings) }, func(i int) []w.Status {
		f, fate := p.Findings[i], warn(u.T("stays in"))
		if f.Removed && f.Kind.Personal() {
			fate = good(u.T("replaced"))
		} else if f.Removed {
			fate = good(u.T("dropped"))
		}
		return []w.Status{fate, plain(u.Phrase(string(f.Kind))), plain(f.Where), plain(strconv.Itoa(f.Captures))}
	})
	table := w.Grow(w.Outlined(w.Sized(0, 126, findings.View)))
	w.Show(table, len(p.Findings) > 0)
	all := views(w.Notice(status, details), table)
	for _, warning := range p.Warnings() {
		all = append(all, w.Help(u.Phrase(warning)))
	}
	return all
}

func (u *ui) importDialog() {
	file, pasted := u.newPathField("", "incident.hookdrill", true), w.NewEditor("", "", 6)
	var d *dialog
	d = u.open(medium, u.T("Import"), primary(u.T("Import"), func() {
		if request := (engine.ImportRequest{Path: file.path(), Text: pasted.Text()}); request == (engine.ImportRequest{}) {
			d.say(warn(u.T("Name a file, or paste a request.")))
		} else {
			attempt(d, bind(u.session.Import, request), func(result engine.Imported) {
				d.close()
				u.imported(result)
			})
			d.say(waiting(u.T("Importing")))
		}
	}), w.Field(u.T("File"), file.view, u.T("A .hookdrill file, HAR, or JSON from ngrok or webhook.site. You can also drop it on the window.")),
		w.Field(u.T("Or paste a curl command or a raw HTTP request"), pasted), w.Help(u.T("Importing never delivers anything."))).focus(file.Entry)
}

func (u *ui) importFile(path string) {
	runJob(u.shell, u.T("Importing"), func(ctx context.Context, _ *job) (engine.Imported, error) {
		result, err := u.session.Import(ctx, engine.ImportRequest{Path: path})
		if err != nil {
			err = fmt.Errorf("%s: %w", filepath.Base(path), err) // several may have been dropped
		}
		return result, err
	}, u.imported)
}

func (u *ui) imported(result engine.Imported) {
	var notes []string
	for _, note := range []struct {
		n    int
		text string
	}{{result.Known, u.T("Already here")}, {result.Rebuilt, u.T("Rebuilt bodies")}, {result.Incomplete, u.T("Incomplete bodies")}} {
		if note.n > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d", note.text, note.n))
		}
	}
	u.tell(good(u.N(result.Added, "Imported %d capture", "Imported %d captures")), joined(notes...))
	if result.Added > 0 {
		u.captures.setQuery("")
		u.captures.reveal(result.LastID)
	}
}

// copyAsCurl aims the command at the endpoint's target, if it has one.
func (p *capturesPage) copyAsCurl() {
	p.withCurrent(func(r *capture.Record) {
		through := p.endpoint(r.Endpoint).Endpoint
		if through.Forward = p.targetOf(r.Endpoint); p.fitsClipboard(len(r.Request.Body)) {
			fetch(p.shell, func(context.Context) (string, error) { return p.archive.Curl(r.ID, through) }, p.copy)
		}
	})
}
