package diagnose

import (
	_ "embed"
	"fmt"
	"html/template"
	"regexp"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Document is a report before it has a format. Every string in it is plain
// text, and stays so in each format.
type Document struct {
	Title    string
	Sections []Section
}

// A Section has a paragraph, then a table, then a list. Each may be empty.
type Section struct {
	Heading string
	Text    string
	Columns []string
	Rows    [][]string
	Items   []string
}

// A Format is a way to write a Document.
type Format string

// The formats.
const (
	Markdown Format = "markdown"
	HTML     Format = "html"
)

// ParseFormat reads the name of a format or a file's ending. "" means Markdown.
func ParseFormat(name string) (Format, error) {
	switch strings.ToLower(strings.TrimPrefix(name, ".")) {
	case "", "md", "markdown", "txt":
		return Markdown, nil
	case "html", "htm":
		return HTML, nil
	}
	return "", fmt.Errorf("a report is written as markdown (.md) or html (.html), not %q", name)
}

//go:embed document.html
var htmlTemplate string

// Write renders the document, passing each piece of text through clean first.
func (d Document) Write(format Format, clean func(string) string) (string, error) {
	text := func(s string) string { return capture.Printable(clean(s)) }
	if format == Markdown {
		return d.markdown(func(s string) string { return escapeMarkdown(text(s)) }), nil
	}
	page, err := template.New("").Funcs(template.FuncMap{"text": text}).Parse(htmlTemplate)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	err = page.Execute(&b, d)
	return b.String(), err
}

func (d Document) markdown(text func(string) string) string {
	var b strings.Builder
	row := func(cells []string) {
		for _, cell := range cells {
			b.WriteString("| " + text(cell) + " ")
		}
		b.WriteString("|\n")
	}
	b.WriteString("# " + text(d.Title) + "\n")
	for _, s := range d.Sections {
		if s.Heading != "" {
			b.WriteString("\n## " + text(s.Heading) + "\n")
		}
		if s.Text != "" {
			b.WriteString("\n" + text(s.Text) + "\n")
		}
		if len(s.Rows) > 0 {
			b.WriteString("\n")
			row(s.Columns)
			b.WriteString(strings.Repeat("|---", len(s.Columns)) + "|\n")
			for _, cells := range s.Rows {
				row(cells)
			}
		}
		if len(s.Items) > 0 {
			b.WriteString("\n")
		}
		for _, item := range s.Items {
			b.WriteString("- " + text(item) + "\n")
		}
	}
	return b.String()
}

var (
	words = regexp.MustCompile(`[^ ]+`)
	// linkable matches words that a Markdown viewer would turn into a link or a mention.
	linkable = regexp.MustCompile(`(?i)://|www\.|@`)
	// markup leaves out an underscore between letters, as in an event id, which means nothing.
	markup     = regexp.MustCompile("[\\\\`*\\[\\]<>|&~#$]|\\b_+|_+\\b")
	blockStart = regexp.MustCompile(`^(\d*)([-+=.)])( |$|[-=])`)
)

// escapeMarkdown keeps one line of text from being read as markup.
func escapeMarkdown(line string) string {
	line = words.ReplaceAllStringFunc(strings.TrimSpace(line), func(word string) string {
		if !linkable.MatchString(word) {
			return markup.ReplaceAllStringFunc(word, func(marks string) string { return strings.Repeat(`\`+marks[:1], len(marks)) })
		}
		// A backslash does not stop a link, and a code span does. The characters that
		// could end the span or its table cell are written as they would be in a URL.
		address := strings.TrimRight(word, ".,;:")
		return "`" + strings.NewReplacer("`", "%60", "|", "%7C", `\`, "%5C").Replace(address) + "`" + word[len(address):]
	})
	return blockStart.ReplaceAllString(line, `$1\$2$3`)
}
