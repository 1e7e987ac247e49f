package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	fynedialog "fyne.io/fyne/v2/dialog"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
)

// A dialog is a modal sheet. Enter confirms it and Escape closes it.
type dialog struct {
	*shell
	sheet      *w.Sheet
	problem    *fyne.Container
	extras     *fyne.Container // at the left of the buttons
	cancel     *w.Button
	confirm    *w.Button // nil if there is nothing to confirm
	work       loader    // ends with the dialog
	deliberate bool      // Enter does not confirm it, since the key that opened it may still be down
	onFail     func()    // may be nil
	before     fyne.Focusable
}

// Widths of dialogs.
const (
	narrow = 460
	medium = 620
	wide   = 900
)

// open shows a dialog with a confirming button, which may be nil.
func (s *shell) open(width float32, title string, confirm *w.Button, body ...fyne.CanvasObject) *dialog {
	canvas := s.window.Canvas()
	d := &dialog{shell: s, problem: w.Column(0), extras: w.Row(6), confirm: confirm, before: canvas.Focused()}
	d.cancel = button(s.T("Close"), d.close)
	buttons := w.Row(8, d.extras, w.Grow(), d.cancel)
	if confirm != nil {
		d.cancel.SetText(s.T("Cancel"))
		buttons.Add(confirm)
	}
	d.problem.Hide()
	d.sheet = w.NewSheet(width, title, w.Column(12, body...), w.Column(10, d.problem, buttons))
	canvas.Unfocus()
	d.sheet.Resize(canvas.Size())
	canvas.Overlays().Add(d.sheet)
	s.dialogs = append(s.dialogs, d)
	return d
}

func primary(text string, onTap func()) *w.Button { return w.NewButton(w.Primary, "", text, onTap) }

func (s *shell) topDialog() *dialog {
	if len(s.dialogs) == 0 {
		return nil
	}
	return s.dialogs[len(s.dialogs)-1]
}

func (d *dialog) isOpen() bool { return slices.Contains(d.dialogs, d) }

// close also closes any dialog opened from this one.
func (d *dialog) close() {
	i := slices.Index(d.dialogs, d)
	if i < 0 {
		return
	}
	for _, gone := range d.dialogs[i:] {
		gone.work.stop()
	}
	d.dialogs = d.dialogs[:i]
	canvas := d.window.Canvas()
	canvas.Overlays().Remove(d.sheet)
	if list, ok := d.before.(*w.List); ok {
		list.Focus()
	}
}

func (d *dialog) focus(field fyne.Focusable) *dialog {
	d.window.Canvas().Focus(field)
	return d
}

func (d *dialog) say(status w.Status) {
	w.Replace(d.problem, w.Notice(status, ""))
	w.Show(d.problem, true)
}

func (d *dialog) fail(err error) {
	if d.say(bad(d.sentence(err.Error()))); d.onFail != nil {
		d.onFail()
	}
}

// attempt runs a dialog's command. An error stays in the dialog beside what
// was typed, and closing the dialog cancels the command.
func attempt[T any](d *dialog, command func(context.Context) (T, error), then func(T)) {
	if !d.isOpen() {
		return
	}
	if d.confirm != nil {
		d.confirm.SetEnabled(false)
	}
	w.Show(d.problem, false)
	load(d.shell, &d.work, command, func(value T, err error) {
		if d.changed(); d.confirm != nil {
			d.confirm.SetEnabled(true)
		}
		if err != nil {
			d.fail(err)
			return
		}
		w.Show(d.problem, false)
		then(value)
	})
}

// submit is attempt for a command that closes the dialog, and then runs then, which may be nil.
func (d *dialog) submit(command func(context.Context) error, then func()) {
	attempt(d, func(ctx context.Context) (struct{}, error) { return struct{}{}, command(ctx) }, func(struct{}) {
		if d.close(); then != nil {
			then()
		}
	})
}

// ask has the user confirm something that cannot be undone.
func (s *shell) ask(title, consequence, action string, onYes func()) {
	var d *dialog
	d = s.open(narrow, title, w.NewButton(w.Danger, "", action, func() {
		d.close()
		onYes()
	}), w.Paragraph(consequence, w.Style{}))
}

// dialogKey closes or confirms the top dialog.
func (s *shell) dialogKey(e *fyne.KeyEvent) {
	d := s.topDialog()
	switch {
	case s.browser != nil && e.Name == fyne.KeyEscape:
		s.browser.Hide()
	case d == nil || s.window.Canvas().Overlays().Top() != d.sheet:
	case e.Name == fyne.KeyEscape:
		d.close()
	case (e.Name == fyne.KeyReturn || e.Name == fyne.KeyEnter) && d.confirm != nil && !d.deliberate:
		d.confirm.Tapped(nil)
	}
}

// A pathField takes a file's path, typed or chosen in a browser.
type pathField struct {
	*w.Entry
	view fyne.CanvasObject
}

// newPathField returns a field for a file that exists, or for one to be
// written, whose folder is browsed for: Fyne's own save dialog would empty the
// file before anything is known to succeed.
func (s *shell) newPathField(path, placeholder string, existing bool) *pathField {
	f := &pathField{Entry: w.NewEntry(tilde(path), placeholder)}
	f.view = w.Row(6, w.Grow(f.Entry), w.NewButton(w.Plain, theme.IconFolder, s.T("Browse…"), func() {
		browser := fynedialog.NewFolderOpen(func(folder fyne.ListableURI, _ error) {
			if folder != nil {
				f.SetText(filepath.Join(folder.Path(), filepath.Base(f.Value())))
			}
		}, s.window)
		if existing {
			browser = fynedialog.NewFileOpen(func(file fyne.URIReadCloser, err error) {
				if err != nil {
					s.fail(err)
				} else if file != nil {
					f.SetText(filepath.FromSlash(file.URI().Path()))
					_ = file.Close()
				}
			}, s.window)
		}
		s.browser = browser
		browser.SetOnClosed(func() { s.browser = nil })
		browser.Show()
		browser.Resize(fyne.NewSize(wide, 560))
	}))
	return f
}

// path returns what was typed as an absolute path, or "" if nothing was.
func (f *pathField) path() string { return absolute(f.Value()) }

func absolute(path string) string {
	if path = strings.Trim(path, `"`); path == "" {
		return ""
	}
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		path = inHome(rest)
	}
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

func inHome(name string) string {
	home, _ := os.UserHomeDir() // without one, the name is relative
	return filepath.Join(home, name)
}

// tilde shortens a path under the home folder, in the form that absolute reads.
func tilde(path string) string {
	if rest, err := filepath.Rel(inHome(""), path); err == nil && path != "" && filepath.IsLocal(rest) {
		return filepath.Join("~", rest)
	}
	return path
}

// unlessTaken runs write, first asking if that would replace a file.
func (s *shell) unlessTaken(path string, write func()) {
	fetch(s, func(context.Context) (bool, error) {
		_, err := os.Stat(path)
		return err == nil, nil
	}, func(taken bool) {
		if taken {
			s.ask(s.T("Replace the file?"), s.F("%s already exists.", path), s.T("Replace"), write)
		} else {
			write()
		}
	})
}

// saveAs asks where to put a file and has it written.
func (s *shell) saveAs(title, name, help string, write func(ctx context.Context, path string) error) {
	field := s.newPathField(inHome(name), name, false)
	var d *dialog
	d = s.open(medium, title, primary(s.T("Save"), func() {
		path := field.path()
		s.unlessTaken(path, func() {
			d.submit(func(ctx context.Context) error { return write(ctx, path) }, func() { s.tell(good(s.F("Saved %s", path)), "") })
		})
	}), w.Field(s.T("File"), field.view, help)).focus(field.Entry)
}
