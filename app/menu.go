package app

import (
	"strconv"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
)

const shifted = fyne.KeyModifierShift

// item returns a menu item, with Ctrl or Cmd and a key as its shortcut unless
// the key is "". Shortcuts live in menus since a text field would swallow any other.
func (u *ui) item(label string, key fyne.KeyName, modifier fyne.KeyModifier, action func()) *fyne.MenuItem {
	item := fyne.NewMenuItem(label, func() {
		if u.topDialog() == nil {
			action()
		}
	})
	if key != "" {
		item.Shortcut = &desktop.CustomShortcut{KeyName: key, Modifier: fyne.KeyModifierShortcutDefault | modifier}
	}
	return item
}

func (u *ui) mainMenu() *fyne.MainMenu {
	line, c := fyne.NewMenuItemSeparator, u.captures
	quit := u.item(u.T("Quit"), fyne.KeyQ, 0, u.quit)
	quit.IsQuit, quit.Action = true, u.quit // also while a dialog is open

	view := fyne.NewMenu(u.T("View"))
	for i, label := range []string{u.T("Captures"), u.T("Endpoints"), u.T("Faults and processes"), u.T("Drills"), u.T("Overview")} {
		view.Items = append(view.Items, u.item(label, fyne.KeyName(strconv.Itoa(i+1)), 0, func() { u.goTo(i) }))
	}
	onCaptures := func(action func()) func() {
		return func() {
			u.goTo(pageCaptures)
			action()
		}
	}
	view.Items = append(view.Items, line(),
		u.item(u.T("Search captures"), fyne.KeyK, 0, onCaptures(func() { w.Focus(c.box) })),
		u.item(u.T("Find in body"), fyne.KeyF, 0, onCaptures(c.detail.findInBody)),
		u.item(u.T("Newest capture"), fyne.KeyJ, 0, onCaptures(c.jumpToNewest)),
		u.item(u.T("Next part of the capture"), fyne.KeyRightBracket, 0, onCaptures(func() { c.detail.turn(1) })),
		u.item(u.T("Previous part of the capture"), fyne.KeyLeftBracket, 0, onCaptures(func() { c.detail.turn(-1) })),
		line(), u.item(u.T("Switch light and dark"), fyne.KeyT, shifted, u.switchTheme))

	return fyne.NewMainMenu(
		fyne.NewMenu(u.T("File"),
			u.item(u.T("Open hookdrill.toml…"), fyne.KeyO, 0, u.chooseFile), line(),
			u.item(u.T("Import…"), fyne.KeyI, 0, u.importDialog),
			u.item(u.T("Export…"), fyne.KeyS, 0, u.exportDialog),
			u.item(u.T("Replay a file…"), "", 0, u.replayFileDialog), line(),
			u.item(u.T("Settings…"), fyne.KeyComma, 0, u.settingsDialog), line(), quit),
		fyne.NewMenu(u.T("Capture"), append(c.actions(), line(),
			u.item(u.T("Send a sample event…"), fyne.KeyN, 0, func() { u.sendDialog("") }))...),
		view,
		fyne.NewMenu(u.T("Tools"),
			u.item(u.T("Go public or local"), fyne.KeyU, 0, u.toggleTunnel),
			u.item(u.T("Copy the URL"), fyne.KeyU, shifted, func() { u.copy(u.address()) }), line(),
			u.item(u.T("Drop response"), fyne.KeyD, shifted, u.toggleDropResponse),
			u.item(u.T("Clear all faults"), fyne.KeyK, shifted, u.clearFaults),
			u.item(u.T("Pause or resume delivery"), fyne.KeyP, shifted, u.togglePause), line(),
			u.item(u.T("Run drills"), fyne.KeyG, 0, func() { u.goTo(pageDrills); u.drills.runAll() }), line(),
			u.item(u.T("Nothing arrived?"), "", 0, u.silenceDialog),
			u.item(u.T("Doctor…"), fyne.KeyL, shifted, u.doctorDialog),
			u.item(u.T("Reconcile…"), fyne.KeyG, shifted, u.reconcileDialog),
			u.item(u.T("Save the runbook…"), "", 0, func() { u.saveReport(0) })))
}

// switchTheme picks whichever of light and dark is not showing.
func (u *ui) switchTheme() {
	if theme.Color(theme.Surface).R > 0x80 {
		u.setTheme(theme.Dark)
	} else {
		u.setTheme(theme.Light)
	}
}

func (u *ui) setTheme(mode theme.Mode) {
	if u.memory.Theme != mode {
		u.memory.Theme = mode
		u.app.Settings().SetTheme(theme.New(mode))
	}
}
