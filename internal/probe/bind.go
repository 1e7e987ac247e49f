package probe

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A dialect is what binding needs to know of one kind of SQL.
type dialect struct {
	// tokens matches each piece of a query in which a colon is not a
	// placeholder, and each word that may be one.
	tokens   *regexp.Regexp
	numbered bool // parameters are $1, $2 and so on, and strings may be dollar-quoted
}

const (
	commonTokens = `--[^\n]*|/\*(?s:.*?)\*/|::+\w*|:\w+`
	plainQuotes  = `'[^']*'|"[^"]*"`
	escapedQuote = `'(?:[^'\\]|\\(?s:.))*'`
)

var (
	sqliteDialect   = dialect{tokens: regexp.MustCompile(commonTokens + `|` + plainQuotes + "|`[^`]*`" + `|\[[^\]]*\]`)}
	mysqlDialect    = dialect{tokens: regexp.MustCompile(commonTokens + `|#[^\n]*|` + escapedQuote + `|"(?:[^"\\]|\\(?s:.))*"` + "|`[^`]*`")}
	postgresDialect = dialect{tokens: regexp.MustCompile(commonTokens + `|\b[eE]` + escapedQuote + `|` + plainQuotes + `|\B\$(?:[A-Za-z_]\w*)?\$`), numbered: true}
)

// bind replaces each placeholder by a parameter, and lists the placeholders in order.
func (d dialect) bind(query string) (text string, placeholders []string, err error) {
	var b strings.Builder
	quoted := ""
	for {
		at := d.tokens.FindStringIndex(query)
		if at == nil {
			break
		}
		token, end := query[at[0]:at[1]], at[1]
		switch {
		case token == eventID || token == objectID:
			placeholders = append(placeholders, token)
			b.WriteString(query[:at[0]] + d.parameter(len(placeholders)))
			query = query[end:]
			continue
		case token[0] == '$':
			if i := strings.Index(query[end:], token); i >= 0 {
				end += i + len(token)
			} else {
				end = len(query)
			}
		case token[0] == '\'' || token[0] == '"':
			if strings.Contains(token, eventID) || strings.Contains(token, objectID) {
				quoted = token
			}
		case token[0] == ':' && isLetter(token[1]) && (at[0] == 0 || strings.ContainsRune(" \t\r\n=(,<>", rune(query[at[0]-1]))):
			return "", nil, fmt.Errorf("the query has %s; only %s and %s are filled in", token, eventID, objectID)
		}
		b.WriteString(query[:end])
		query = query[end:]
	}
	if quoted != "" && len(placeholders) == 0 {
		return "", nil, fmt.Errorf("the query has its placeholder inside quotes, in %s, where it is only text; write it bare, as in id = %s", quoted, eventID)
	}
	return b.String() + query, placeholders, nil
}

func (d dialect) parameter(n int) string {
	if d.numbered {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
