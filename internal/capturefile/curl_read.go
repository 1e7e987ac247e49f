package capturefile

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// curl's options, with a space on each side. The request does not depend on those that curlCommand.option passes over.
const (
	curlValueOptions = " -X --request -H --header -d --data --data-raw --data-binary --data-ascii --data-urlencode --json" +
		" -F --form --form-string -u --user --oauth2-bearer -b --cookie -A --user-agent -e --referer --url --request-target" +
		" -o --output -w --write-out -m --max-time --connect-timeout --retry --retry-delay --retry-max-time --max-redirs" +
		" -x --proxy --noproxy --resolve --connect-to --cacert --capath -E --cert --key -c --cookie-jar -D --dump-header --limit-rate "
	curlFlags = " -G --get -I --head -s --silent -S --show-error -v --verbose -i --include -k --insecure -L --location" +
		" -f --fail --fail-with-body -g --globoff --path-as-is --compressed -N --no-buffer --no-progress-meter -# --progress-bar" +
		" -0 --http1.0 --http1.1 --http2 --http3 -4 --ipv4 -6 --ipv6 --basic -q --disable -O --remote-name --tlsv1.2 --tlsv1.3 "
)

func readCurl(in *input, emit func(*capture.Record) error) error {
	for shell := (&shellReader{in: in}); ; {
		commands, start, err := shell.pipeline()
		if err == nil && len(commands) == 0 {
			return nil
		}
		var r *capture.Record
		if err == nil {
			r, err = fromPipeline(commands)
		}
		if err == nil {
			r.Refused = shell.refused
			err = emit(r)
		}
		if err != nil {
			return &LineError{cmp.Or(start, in.line()), err}
		}
	}
}

// fromPipeline reads a curl command, which may follow the two that writeCurl
// pipes a body through. Whatever its output is piped to does not matter.
func fromPipeline(commands [][]string) (*capture.Record, error) {
	c := &curlCommand{}
	if first := commands[0]; len(commands) > 2 && len(first) == 3 && first[0] == "printf" && first[1] == "%s" &&
		slices.Equal(commands[1], []string{"base64", "-d"}) {
		body, err := base64.StdEncoding.DecodeString(first[2])
		if err != nil {
			return nil, errors.New("the text piped to base64 is not Base64")
		}
		c.stdin, commands = body, commands[2:]
	}
	words := commands[0]
	if words[0] == "$" && len(words) > 1 {
		words = words[1:]
	}
	if words[0] != "curl" && words[0] != "curl.exe" {
		return nil, fmt.Errorf("%s is not a curl command; nothing else is read, and nothing is run", brief(words[0]))
	}
	if err := c.parse(words[1:]); err != nil {
		return nil, err
	}
	return c.finish()
}

type curlCommand struct {
	record          capture.Record
	stdin           []byte
	address, target string
	data            [][]byte
	form            []param
	implied         capture.Headers // apply unless -H names them
	named           []string        // by -H, in lower case
	get, head       bool
}

func (c *curlCommand) parse(words []string) error {
	for i := 0; i < len(words); i++ {
		name, value, attached := words[i], "", false
		switch {
		case !strings.HasPrefix(name, "-"):
			name, value, attached = "--url", name, true
		case strings.HasPrefix(name, "--"):
			name, value, attached = strings.Cut(name, "=")
		default: // -sSX POST and -XPOST
			for ; len(name) > 2 && strings.Contains(curlFlags, " "+name[:2]+" ") && len(words[i]) < 64; name = "-" + name[2:] {
				_ = c.option(name[:2], "")
			}
			if attached = len(name) > 2; attached {
				name, value = name[:2], name[2:]
			}
		}
		takesValue := strings.Contains(curlValueOptions, " "+name+" ")
		if !takesValue && !strings.Contains(curlFlags, " "+name+" ") {
			return fmt.Errorf("the curl option %s is not supported; take it out", brief(name))
		}
		if takesValue && !attached {
			if i++; i == len(words) {
				return fmt.Errorf("%s needs a value", name)
			}
			value = words[i]
		}
		if err := c.option(name, value); err != nil {
			return err
		}
	}
	return nil
}

func errNamesFile(option string) error {
	return fmt.Errorf("%s names a file, which an import never opens; put its content in the command", option)
}

func (c *curlCommand) option(name, value string) error {
	switch name {
	case "--url":
		if c.address != "" {
			return fmt.Errorf("the command has a second URL, %s", brief(value))
		}
		c.address = value
	case "--request-target":
		c.target = value
	case "-X", "--request":
		c.record.Request.Method = value
	case "-G", "--get":
		c.get = true
	case "-I", "--head":
		c.head = true
	case "-H", "--header":
		return c.header(value)
	case "-u", "--user":
		c.imply("Authorization", basicAuth(value))
	case "--oauth2-bearer":
		c.imply("Authorization", "Bearer "+value)
	case "-A", "--user-agent":
		c.imply("User-Agent", value)
	case "-e", "--referer":
		c.imply("Referer", value)
	case "-b", "--cookie":
		if !strings.Contains(value, "=") {
			return errNamesFile(name)
		}
		c.imply("Cookie", value)
	case "-F", "--form", "--form-string":
		var field param
		if field.name, field.value, _ = strings.Cut(value, "="); name != "--form-string" {
			if strings.HasPrefix(field.value, "@") || strings.HasPrefix(field.value, "<") {
				return errNamesFile(name)
			}
			field.readOptions()
		}
		c.form = append(c.form, field)
		c.imply("Content-Type", "multipart/form-data")
	case "-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--data-urlencode", "--json":
		return c.addData(name, value)
	}
	return nil
}

func (c *curlCommand) imply(name, value string) { c.implied = c.implied.With(name, value) }

func (c *curlCommand) header(line string) error {
	name, value, hasColon := strings.Cut(line, ":")
	if !hasColon {
		var isEmpty bool
		if name, isEmpty = strings.CutSuffix(line, ";"); strings.HasPrefix(line, "@") {
			return errNamesFile("-H")
		} else if !isEmpty {
			return fmt.Errorf(`the header %s is not written "Name: value"`, brief(line))
		}
	}
	c.named = append(c.named, strings.ToLower(name))
	if value = strings.Trim(value, " \t"); name != "" && (value != "" || !hasColon) {
		addHeader(&c.record.Request, name, value)
	}
	return nil
}

func (c *curlCommand) addData(option, value string) error {
	var piped []byte
	switch {
	case option == "--data-urlencode":
		key, text, named := strings.Cut(value, "=")
		if strings.Contains(key, "@") {
			return errNamesFile(option)
		}
		if !named {
			key, text = "", value
		}
		value = unless(key == "", key+"=") + url.QueryEscape(text)
	case option == "--data-binary" && value == "@-" && c.stdin != nil:
		piped, value, c.stdin = c.stdin, "", nil
	case option != "--data-raw" && strings.HasPrefix(value, "@"):
		return errNamesFile(option)
	}
	if option == "--json" {
		c.imply("Content-Type", "application/json")
		c.imply("Accept", "application/json")
	} else if len(c.data) > 0 {
		c.data = append(c.data, []byte("&"))
	}
	c.data = append(c.data, append(piped, value...))
	return nil
}

func (c *curlCommand) finish() (*capture.Record, error) {
	r, method := &c.record, http.MethodGet
	var data []byte
	if len(c.data) == 1 {
		data = c.data[0] // it may be large
	} else {
		data = bytes.Join(c.data, nil)
	}
	req := &r.Request
	switch {
	case c.address == "":
		return nil, errors.New("the command has no URL")
	case c.head:
		method = http.MethodHead
	case c.get && len(data) > 0 && strings.Contains(c.address, "?"):
		c.address += "&" + string(data)
	case c.get && len(data) > 0:
		c.address += "?" + string(data)
	case c.data != nil || c.form != nil:
		method, req.Body = http.MethodPost, data
		c.imply("Content-Type", cmp.Or(c.implied.Get("Content-Type"), formType))
	}
	req.Method = cmp.Or(req.Method, method)
	for _, h := range c.implied {
		if !slices.Contains(c.named, strings.ToLower(h.Name)) {
			req.Headers = append(req.Headers, h)
		}
	}
	if !SetURL(r, unless(strings.Contains(c.address, "://"), "http://")+c.address) {
		return nil, fmt.Errorf("%s is not an http or https URL", brief(c.address))
	}
	req.Target = cmp.Or(c.target, req.Target)
	if c.form != nil {
		return r, rebuildBody(r, c.form)
	}
	checkLength(r)
	return r, nil
}

func basicAuth(user string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+unless(strings.Contains(user, ":"), ":")))
}

// readOptions takes ;type= and ;filename= off the value of a -F, as curl does.
func (p *param) readOptions() {
	var rest string
	for p.value, rest = formWord(p.value); rest != ""; {
		var word string
		if name, ok := strings.CutPrefix(strings.TrimSpace(rest), "filename="); ok {
			p.filename, rest = formWord(name)
		} else if word, rest = formWord(rest); p.contentType != "" {
			p.contentType += ";" + word
		} else if contentType, ok := strings.CutPrefix(word, "type="); ok {
			p.contentType = contentType
		}
	}
}

// formWord reads up to the next semicolon that is not in double quotes.
func formWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		word, _ = strconv.Unquote(quoted)
		_, rest, _ = strings.Cut(text[len(quoted):], ";")
		return word, rest
	}
	word, rest, _ = strings.Cut(text, ";")
	return strings.TrimSpace(word), rest
}
