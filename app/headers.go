package app

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
)

const masked = "••••••••••••"

type headerRow struct {
	capture.Header
	hidden string // the value until secrets are asked for
}

func newHeaderRow(name, value string, secret bool) headerRow {
	row := headerRow{capture.Header{Name: name, Value: value}, value}
	if secret {
		row.hidden = masked
	}
	return row
}

// headerView lists headers, with credentials masked until the user asks.
type headerView struct {
	*shell
	view   fyne.CanvasObject
	table  *w.Table
	reveal *w.Button
	whole  *w.Text // the selected value, wrapped
	rows   []headerRow
}

func newHeaderView(s *shell) *headerView {
	v := &headerView{shell: s, whole: w.Paragraph("", w.Style{Mono: true})}
	v.table = w.NewTable([]w.TableColumn{
		{Title: s.T("Name"), Width: 200, Style: w.Style{Mono: true, Tone: theme.CodeKey}},
		{Title: s.T("Value"), Style: w.Style{Mono: true}},
	}, func() int { return len(v.rows) }, func(i int) []w.Status { return []w.Status{plain(v.rows[i].Name), plain(v.value(i))} })
	v.table.Multiple = true
	v.table.OnSelect, v.table.OnCopy = v.refresh, v.copyLines
	v.table.Menu = func() *fyne.Menu {
		return fyne.NewMenu("",
			fyne.NewMenuItem(s.T("Copy value"), func() { s.copy(v.rows[v.table.Current()].Value) }),
			fyne.NewMenuItem(s.T("Copy selected lines"), v.copyLines))
	}
	v.reveal = w.NewSwitch(s.T("Show secrets"), false, func(bool) { v.refresh() })
	v.view = w.Column(0, w.Grow(v.table.View), w.Pad(12, 3, w.Row(12, w.Grow(v.whole), v.reveal)))
	return v
}

func (v *headerView) show(rows []headerRow) {
	v.rows = rows
	v.reveal.SetOn(false)
	w.Show(v.reveal, slices.ContainsFunc(rows, func(r headerRow) bool { return r.hidden != r.Value }))
	v.table.Mark(-1)
	v.refresh()
}

func (v *headerView) value(i int) string {
	if !v.reveal.On() {
		return v.rows[i].hidden
	}
	return v.rows[i].Value
}

func (v *headerView) refresh() {
	text := ""
	if i := v.table.Current(); i >= 0 {
		text = capture.Shorten(v.value(i), 400)
	}
	v.whole.SetText(text)
	v.table.Refresh()
}

func (v *headerView) copyLines() {
	var lines []string
	for _, i := range v.table.Selection() {
		lines = append(lines, v.rows[i].Name+": "+v.value(i))
	}
	v.copy(strings.Join(lines, "\n"))
}
