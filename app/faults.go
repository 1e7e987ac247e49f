package app

import (
	"strings"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/fault"
)

// faultsPage arms faults at the left and controls the user's processes at the right.
type faultsPage struct {
	*ui
	view      fyne.CanvasObject
	armed     *section
	processes *processPane

	catalog []fault.Entry
	kinds   *w.List
	values  *fyne.Container // the chosen kind's own fields
	spec    *w.Text

	value, after, back, next, attempt, probability, seed, matching *w.Entry
	process, point                                                 *w.Select
}

func newFaultsPage(u *ui) *faultsPage {
	p := &faultsPage{
		ui: u, armed: newSection(4), processes: newProcessPane(u), catalog: fault.Catalog(), values: w.Columns(12),
		spec:    w.Line("", w.Style{Mono: true, Tone: theme.Muted}),
		process: w.NewSelect(w.Plain, nil, ""),
		point:   w.NewSelect(w.Plain, w.Options(string(fault.Acked), string(fault.Sent), string(fault.BeforeSend), string(fault.LogLine)), ""),
	}
	entry := func(placeholder string) *w.Entry {
		e := w.NewEntry("", placeholder)
		e.OnChanged = func(string) { p.spec.SetText(p.specification()) }
		e.OnSubmitted = func(string) { p.arm() }
		return e
	}
	p.value, p.after, p.back = entry(""), entry(""), entry(u.T("never"))
	p.next, p.attempt, p.probability, p.seed, p.matching = entry(u.T("all")), entry(u.T("any")), entry("1"), entry(""), entry("provider:stripe type:invoice.*")
	p.kinds = w.NewList(23, func() int { return len(p.catalog) }, func(painter *w.Painter, i int, b w.Box) {
		b.Left(10)
		painter.Text(b.Left(122), string(p.catalog[i].Kind), w.Style{Mono: true})
		painter.Text(b, u.Phrase(p.catalog[i].Effect), w.Style{Tone: theme.Muted})
	})
	p.kinds.OnSelect = func() {
		_, example, _ := strings.Cut(p.catalog[p.kinds.Current()].Example, "=")
		p.value.SetText(example)
		p.showValues()
	}
	p.kinds.OnOpen = func(int) { p.arm() }
	p.process.OnChanged = func(string) { p.showValues() }
	p.point.OnChanged = p.process.OnChanged
	p.kinds.Mark(0)
	p.showValues()

	form := w.Column(10, p.armed.view, w.Outlined(w.Sized(0, 23*float32(len(p.catalog)), p.kinds)), p.values,
		w.Fields(w.Field(u.T("Next N requests"), p.next), w.Field(u.T("On attempt"), p.attempt), w.Field(u.T("Probability"), p.probability), w.Field(u.T("Seed"), p.seed)),
		w.Field(u.T("Only requests that match"), p.matching))
	left := w.Column(0, w.Grow(w.Scroll(w.Pad(14, 10, form))), w.Rule(),
		w.Pad(14, 8, w.Row(12, w.NewButton(w.Primary, theme.IconFault, u.T("Arm"), p.arm), w.Grow(p.spec))))
	p.view = u.split(pageFaults, 0.5, left, p.processes.view)
	return p
}

func (p *faultsPage) content() fyne.CanvasObject { return p.view }

func (p *faultsPage) mainList() *w.List { return p.kinds }

func (p *faultsPage) refresh(bool) {
	var names []string
	for _, proc := range p.status.Processes {
		names = append(names, proc.Name)
	}
	p.process.Set(w.Options(names...), p.process.Value())
	p.spec.SetText(p.specification())
	p.armed.show(p.armedRows, p.status.Faults)
	p.processes.refresh()
}

func (p *faultsPage) kind() fault.Kind { return p.catalog[p.kinds.Current()].Kind }

func (p *faultsPage) showValues() {
	var fields []fyne.CanvasObject
	add := func(name string, input fyne.CanvasObject) { fields = append(fields, w.Grow(w.Field(name, input))) }
	switch p.kind() {
	case fault.Delay:
		add(p.T("Delay"), p.value)
	case fault.Status:
		add(p.T("Status"), p.value)
	case fault.Duplicate:
		add(p.T("Copies"), p.value)
	case fault.Kill, fault.Pause:
		if add(p.T("Process"), p.process.Button); p.kind() == fault.Kill {
			add(p.T("Kill point"), p.point.Button)
			switch fault.Point(p.point.Value()) {
			case fault.Sent:
				add(p.T("Delay"), p.after)
			case fault.LogLine:
				add(p.T("Pattern"), p.after)
			}
		}
		add(p.T("Bring back after"), p.back)
	}
	w.Replace(p.values, fields...)
	w.Show(p.values, len(fields) > 0)
	p.spec.SetText(p.specification())
}

// specification writes the form as the command line takes it.
func (p *faultsPage) specification() string {
	spec := string(p.kind())
	add := func(prefix string, field *w.Entry) {
		if field.Value() != "" {
			spec += prefix + field.Value()
		}
	}
	switch p.kind() {
	case fault.Kill:
		spec += "=" + p.process.Value() + "@" + p.point.Value()
		if joint, takes := map[fault.Point]string{fault.Sent: "+", fault.LogLine: ":"}[fault.Point(p.point.Value())]; takes {
			add(joint, p.after)
		}
		add(",for=", p.back)
	case fault.Pause:
		spec += "=" + p.process.Value()
		add(",for=", p.back)
	default:
		add("=", p.value)
	}
	add(",next=", p.next)
	add(",attempt=", p.attempt)
	add(",probability=", p.probability)
	add(",seed=", p.seed)
	add(",query=", p.matching)
	return spec
}

func (p *faultsPage) arm() {
	if kind := p.kind(); (kind == fault.Kill || kind == fault.Pause) && p.process.Value() == "" {
		p.tell(warn(p.T("This fault needs a process. Open a hookdrill.toml that lists yours.")), "", button(p.T("Open…"), p.chooseFile))
		return
	}
	p.do(given(p.guest.arm, p.specification()), nil)
}

func (p *faultsPage) armedRows() []fyne.CanvasObject {
	if len(p.status.Faults) == 0 {
		return views(w.Sized(0, 28, titled(p.T("Faults"))), w.Help(p.T("None is armed. Pick one below: it acts on live requests and replays until it is cleared or the window closes.")))
	}
	rows := views(titled(p.T("Faults"), button(p.T("Clear all"), p.clearFaults)))
	for _, f := range p.status.Faults {
		tally := p.F("fired: %d", f.Fired)
		if f.Remaining > 0 {
			tally = joined(tally, p.F("left: %d", f.Remaining))
		}
		rows = append(rows, w.Notice(warn(f.Spec), "", w.Label(tally, w.Style{Tone: theme.Muted}),
			link(p.T("Clear"), func() { p.do(void(p.session.ClearFaults, []int{f.ID}), nil) })))
	}
	return rows
}

func (u *ui) clearFaults() { u.do(void(u.session.ClearFaults, nil), nil) }

func (u *ui) droppingResponses() (ids []int) {
	for _, f := range u.status.Faults {
		if f.Kind == fault.DropResponse {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

func (u *ui) toggleDropResponse() {
	if ids := u.droppingResponses(); len(ids) > 0 {
		u.do(void(u.session.ClearFaults, ids), nil)
	} else {
		u.do(given(u.guest.arm, string(fault.DropResponse)), nil)
	}
}
