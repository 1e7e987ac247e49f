package drill

import (
	_ "embed"
	"html/template"
	"io"
)

//go:embed report.html.tmpl
var htmlPage string

// WriteHTML writes one page that has no script and loads nothing.
func WriteHTML(w io.Writer, reports ...*Report) error {
	page, err := template.New("report").Funcs(template.FuncMap{"brief": brief}).Parse(htmlPage)
	if err != nil {
		return err
	}
	return page.Execute(w, reports)
}
