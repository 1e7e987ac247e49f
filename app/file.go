package app

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
)

func (u *ui) chooseFile() {
	field := u.newPathField(u.status.File, config.DefaultName, true)
	var d *dialog
	d = u.open(medium, u.T("Open hookdrill.toml"), primary(u.T("Open"), func() {
		attempt(d, inspect(cmp.Or(field.path(), absolute(config.DefaultName))), func(info engine.FileInfo) {
			d.close()
			u.agree(info, nil)
		})
	}), w.Field(u.T("File"), field.view, u.T("It describes endpoints, processes and drills. Nothing in it runs until you agree."))).focus(field.Entry)
	d.extras.Add(link(u.T("Write a new one…"), func() {
		d.close()
		u.starterDialog()
	}))
}

func inspect(path string) func(context.Context) (engine.FileInfo, error) {
	return func(context.Context) (engine.FileInfo, error) { return engine.InspectFile(path) }
}

// openFile reads a hookdrill.toml as it is now, and runs then, which may be nil, once its commands may run.
func (u *ui) openFile(path string, then func()) {
	fetch(u.shell, inspect(path), func(info engine.FileInfo) { u.agree(info, then) })
}

// agree shows a file's commands unless the user has already agreed to these very ones.
func (u *ui) agree(info engine.FileInfo, then func()) {
	agreed := given(u.session.OpenFile, engine.OpenFileRequest{Path: info.Path, Agreed: info.Digest})
	if len(info.Commands) == 0 || info.Digest == u.status.Settings.Agreed {
		u.do(agreed, then)
		return
	}
	commands := w.Column(6)
	for _, command := range info.Commands {
		// A paragraph shows only so much, and the user must see all that would run.
		for part := range slices.Chunk([]rune(command), 1000) {
			commands.Add(w.Paragraph(string(part), w.Style{Mono: true}))
		}
	}
	var d *dialog
	d = u.open(medium+60, u.T("Allow this file's commands?"), primary(u.T("Allow"), func() { d.submit(agreed, then) }),
		w.Paragraph(u.F("%s can run these commands as you, when you start its processes, run its drills or look at a capture's evidence:", tilde(info.Path)), w.Style{}),
		w.Card(commands), w.Help(u.T("You are asked again whenever they change.")))
	d.deliberate = true
	d.extras.Add(link(u.T("Open without them"), func() { d.submit(given(u.session.OpenFile, engine.OpenFileRequest{Path: info.Path}), nil) }))
}

func (u *ui) fileCard() []fyne.CanvasObject {
	path := u.status.File
	if path == "" {
		return views(w.Card(titled(config.DefaultName),
			w.Help(u.T("A file that your team commits: endpoints, the commands that run your app, and how drills check it.")),
			w.Row(6, button(u.T("Open…"), u.chooseFile), button(u.T("Write a new one…"), u.starterDialog))))
	}
	state, reload := good(u.T("commands allowed")), u.T("Reload")
	if !u.status.FileAgreed {
		state, reload = warn(u.T("commands not allowed")), u.T("Review commands…")
	}
	return views(w.Card(titled(config.DefaultName, w.Badge(state)), w.Paragraph(tilde(path), w.Style{Mono: true}),
		w.Row(6, button(reload, func() { u.openFile(path, nil) }), button(u.T("Open…"), u.chooseFile),
			button(u.T("Close"), func() { u.do(given(u.session.OpenFile, engine.OpenFileRequest{}), nil) }))))
}

func (u *ui) dropped(_ fyne.Position, files []fyne.URI) {
	for _, file := range files {
		u.take(filepath.FromSlash(file.Path()))
	}
}

// take opens a hookdrill.toml, and imports any other file.
func (u *ui) take(path string) {
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		u.openFile(path, nil)
	} else {
		u.importFile(path)
	}
}
