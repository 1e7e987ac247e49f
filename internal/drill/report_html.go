package drill

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/hookdrill/hookdrill/internal/capture"
)

//go:embed report.html.tmpl
var htmlPage string

// WriteHTML writes one page that has no script and loads nothing.
func WriteHTML(w io.Writer, reports ...*Report) error {
	page, err := template.New("report").Funcs(template.FuncMap{"elapsed": capture.Elapsed}).Parse(htmlPage)
	if err != nil {
		return err
	}
	return page.Execute(w, reports)
}
