package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"fyne.io/fyne/v2"

	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/query"
)

// A reader turns a form's fields into values and keeps the first mistake. An
// empty field reads as zero.
type reader struct{ err error }

func read[T any](r *reader, field *w.Entry, parse func(string) (T, error), mistake string) (value T) {
	if field.Value() == "" {
		return value
	}
	value, err := parse(field.Value())
	if err != nil && r.err == nil {
		r.err = errors.New(mistake)
	}
	return value
}

func (r *reader) integer(s *shell, field *w.Entry, name string) int {
	return read(r, field, strconv.Atoi, s.F("%s must be a whole number.", name))
}

func (r *reader) duration(s *shell, field *w.Entry, name string) time.Duration {
	return read(r, field, query.ParseAge, s.F("%s must be a length of time such as 30s, 5m or 7d.", name))
}

// list splits text at commas and blanks.
func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// lines returns the lines of text that are not blank.
func lines(text string) []string {
	var kept []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			kept = append(kept, line)
		}
	}
	return kept
}

// unlessZero writes a value for a field that is left empty to mean the default.
func unlessZero[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}

// disclosure returns a switch that shows the less common fields of a form.
func disclosure(label string, open bool, fields ...fyne.CanvasObject) fyne.CanvasObject {
	more := w.Column(12, fields...)
	w.Show(more, open)
	return w.Column(8, w.Row(0, w.NewSwitch(label, open, func(on bool) { w.Show(more, on) })), more)
}

// A providerField is a button that names a provider and opens the catalogue to pick another.
type providerField struct {
	button    *w.Button
	name      string
	onChanged func()
	set       func(name string)
}

// newProviderField offers no provider too, under the label none, unless that is "".
func (u *ui) newProviderField(name, none string) *providerField {
	f := &providerField{name: name, onChanged: func() {}}
	options := u.providerOptions()
	if none != "" {
		options = slices.Insert(options, 0, w.Option{Label: none})
	}
	f.button = w.NewPickButton(func() {
		picker := w.NewPicker(options, f.name, u.T("Type a name"), u.T("No provider has that name. You can add your own under Endpoints."), 11)
		var d *dialog
		d = u.open(narrow, u.T("Provider"), primary(u.T("Choose"), func() {
			if !picker.Empty() {
				d.close()
				f.set(picker.Value())
			}
		}), picker.View).focus(picker.Search)
		picker.OnOpened = d.confirm.OnTap
	})
	f.set = func(name string) {
		f.name = name
		f.button.SetText(cmp.Or(u.title(name), none))
		f.onChanged()
	}
	f.set(name)
	return f
}

// newSampleFields choose a provider and one of its sample events.
func (u *ui) newSampleFields(name string) (*providerField, *w.Select) {
	sender, event := u.newProviderField(cmp.Or(name, "stripe"), ""), w.NewSelect(w.Plain, nil, "")
	sender.onChanged = func() {
		if p := u.provider(sender.name); p != nil {
			event.Set(w.Options(p.Events()...), "")
		}
	}
	sender.onChanged()
	return sender, event
}

// title returns the name that people know a provider by.
func (u *ui) title(name string) string {
	if p := u.provider(name); p != nil {
		return p.Title()
	}
	return name
}

// secretHelp says where a provider keeps its secret.
func (u *ui) secretHelp(name string) string {
	p := u.provider(name)
	if p == nil {
		return u.T("With a secret, only requests that it verifies are forwarded.")
	}
	if where := p.Info().SecretWhere; where != "" {
		return u.sentence(where)
	}
	if !p.NeedsSecret() {
		return u.F("%s needs no secret.", p.Title())
	}
	return u.F("The signing secret in the webhook settings at %s.", p.Title())
}

// Placeholders that show what a field takes.
const (
	exampleTarget = "http://127.0.0.1:8000/webhooks"
	exampleSet    = "data.object.amount=500"
)
