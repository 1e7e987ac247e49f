// Package words translates the window's text. English is written in the code
// and is the key into each other language's table.
package words

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"

	"github.com/hookdrill/hookdrill/assets"
)

// Words is one language's text. The zero value is English.
type Words struct {
	tag      language.Tag
	window   map[string]string
	engine   map[string]string
	patterns []*pattern
}

// For returns the words for a locale such as "ru-RU"; English if there are no others.
func For(locale string) (*Words, error) {
	tag := language.Make(locale)
	base, _ := tag.Base()
	data, err := assets.Translation(base.String())
	if errors.Is(err, fs.ErrNotExist) {
		return &Words{}, nil
	}
	var file struct{ Window, Engine map[string]string }
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("read the translation for %s: %w", base, err)
	}
	return &Words{tag, file.Window, file.Engine, compile(file.Engine)}, nil
}

// T translates a piece of the window's text.
func (w *Words) T(english string) string {
	if text, ok := w.window[english]; ok {
		return text
	}
	return english
}

// F translates a format and fills it in.
func (w *Words) F(english string, args ...any) string { return fmt.Sprintf(w.T(english), args...) }

// N writes a number into the form that agrees with it. A translation is keyed
// by the plural and lists the forms for one, a few and many, divided by "|".
func (w *Words) N(n int, one, many string) string {
	text, ok := w.window[many]
	switch forms := strings.Split(text, "|"); {
	case !ok && n == 1:
		text = one
	case !ok:
		text = many
	default:
		index := slices.Index([]plural.Form{plural.One, plural.Few}, plural.Cardinal.MatchPlural(w.tag, n, 0, 0, 0, 0))
		if index < 0 || index >= len(forms) {
			index = len(forms) - 1
		}
		text = forms[index]
	}
	return fmt.Sprintf(text, n)
}
