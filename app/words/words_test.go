package words

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/query"
)

func russian(t *testing.T) *Words {
	t.Helper()
	w, err := For("ru-RU")
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// written returns the text of every T, F and N call in the window's code, and whether it is a plural.
func written(t *testing.T) map[string]bool {
	t.Helper()
	files, _ := filepath.Glob("../*.go")
	texts, set := map[string]bool{}, token.NewFileSet()
	for _, name := range append(files, "../../cmd/hookdrill-desktop/main.go") {
		file, err := parser.ParseFile(set, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				continue
			}
			method, ok := call.Fun.(*ast.SelectorExpr)
			if !ok {
				continue
			}
			position, translates := map[string]int{"T": 0, "F": 0, "N": 2}[method.Sel.Name]
			if !translates {
				continue
			}
			literal, ok := call.Args[position].(*ast.BasicLit)
			if !ok {
				t.Errorf("%s: the text must be written out, so that it can be checked", set.Position(call.Pos()))
				continue
			}
			text, _ := strconv.Unquote(literal.Value)
			texts[text] = position == 2
		}
	}
	return texts
}

func TestEveryStringHasARussianTranslation(t *testing.T) {
	w, texts := russian(t), written(t)
	if len(texts) < 100 {
		t.Fatalf("only %d strings were found", len(texts))
	}
	verbs := regexp.MustCompile(`%[.\d]*[a-z]`)
	for english, isPlural := range texts {
		forms := strings.Split(w.window[english], "|")
		switch {
		case forms[0] == "":
			t.Errorf("no translation: %q", english)
		case isPlural != (len(forms) == 3):
			t.Errorf("%q has %d forms", english, len(forms))
		case slices.ContainsFunc(forms, func(form string) bool {
			return !slices.Equal(verbs.FindAllString(form, -1), verbs.FindAllString(english, -1))
		}):
			t.Errorf("%q: the translation has other blanks", english)
		}
	}
	for english := range w.window {
		if _, used := texts[english]; !used {
			t.Errorf("no longer used: %q", english)
		}
	}
	for english, translation := range w.engine {
		if strings.Count(english, "%") != strings.Count(translation, "%") {
			t.Errorf("%q: the translation has other blanks", english)
		}
	}
}

func TestPlurals(t *testing.T) {
	german, err := For("de-DE")
	if err != nil {
		t.Fatal(err)
	}
	ru := russian(t)
	for n, want := range map[int][2]string{
		1: {"1 capture", "1 запрос"}, 3: {"3 captures", "3 запроса"}, 11: {"11 captures", "11 запросов"}, 21: {"21 captures", "21 запрос"},
	} {
		if got := [2]string{german.N(n, "%d capture", "%d captures"), ru.N(n, "%d capture", "%d captures")}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAMistakeInAQueryIsTranslatedButNotTheWordsToType(t *testing.T) {
	for text, want := range map[string]string{"verdict:name": "принимает valid, invalid", "secret:x": `(secret:x): поля "secret" нет`} {
		_, err := query.Parse(text, time.Now())
		if got := russian(t).Phrase(fmt.Sprint(err)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q in it", text, got, want)
		}
	}
}

var (
	englishWords = regexp.MustCompile(`(?i)(^|[ (])(an?|the|is|are|of|and|or|in|with|for|to|from|its?|not?|by|on|as|only)[ ,]|( [a-z]{2,}){3}`)
	quotedName   = regexp.MustCompile(`«[^»]*»`)
)

// hasEnglish tells whether English is left, other than a name in «quotes».
func hasEnglish(text string) bool {
	return englishWords.MatchString(quotedName.ReplaceAllString(text, "«»"))
}

func TestEveryProvidersContractIsTranslated(t *testing.T) {
	catalog, err := provider.Load("")
	if err != nil {
		t.Fatal(err)
	}
	ru := russian(t)
	for _, p := range catalog.All() {
		for _, fact := range p.Info().Facts() {
			if text := ru.Phrase(fact[0]) + ": " + ru.Phrase(fact[1]); hasEnglish(text) {
				t.Errorf("%s: %s", p.Name(), text)
			}
		}
	}
}

func TestPhrase(t *testing.T) {
	ru := russian(t)
	for english, want := range map[string]string{
		"The request is valid (192.0.2.1 is one of YooKassa's addresses).":        "Запрос подлинный (192.0.2.1 входит в адреса YooKassa).",
		"Not checked: there is no [drill.stored] probe. A 200 does not prove it.": "Не проверено: нет пробы [drill.stored]. Ответ 200 этого не доказывает.",
		"acknowledged with 200 in 4.6 ms; stored; one effect":                     "подтверждено кодом 200 за 4.6 мс; сохранено; один эффект",
		"SHA-1 of {body}, hex, in the X-Sig header as v1={sig}; good for 5 min":   "SHA-1 от {body}, hex, в заголовке X-Sig в виде v1={sig}; действует 5 мин",
		"the event whose worker was killed at commit 2 took effect twice":         "событие (воркер убит на коммите 2) сработало дважды",
		"the X-A header; the X-B header":                                          "заголовок X-A; заголовок X-B",
		"none: the provider signs nothing":                                        "нет: провайдер ничего не подписывает",
		"the value that you put in a header":                                      "the value that you put in a header",
		"something unheard of took effect; stored":                                "something unheard of took effect; сохранено",
		"it joins the portal, the event, and the time":                            "it joins the portal, the event, and the time",
		"Nothing known, 100%d: so; it stays. As it is.":                           "Nothing known, 100%d: so; it stays. As it is.",
	} {
		if got := ru.Phrase(english); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
