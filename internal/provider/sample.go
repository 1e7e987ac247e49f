package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/assets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

// A sampleFile is assets/samples/NAME.toml. Its text holds ${name} for a
// variable or a generator. A variable is looked up in the event, then in vars,
// then in ids; what ids generate stays the same through a lifecycle. The
// variables body, ending, layout, method and target make the request.
type sampleFile struct {
	Lifecycles [][]string          `toml:"lifecycles"`
	Headers    map[string]string   `toml:"headers"`
	IDs        map[string]string   `toml:"ids"`
	Vars       map[string]string   `toml:"vars"`
	Events     []map[string]string `toml:"event"`
}

// genericEvent is the type of the sample for a provider that has none written.
const genericEvent = "test.event"

// samples returns nil for a provider that has none written.
func (p *Provider) samples() (*sampleFile, error) {
	text, err := fs.ReadFile(assets.Catalogue(), "samples/"+p.Name()+".toml")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var file sampleFile
	if err := cmp.Or(err, tomlfile.Decode(string(text), &file)); err != nil {
		return nil, fmt.Errorf("samples of %s: %w", p.Name(), err)
	}
	return &file, nil
}

// find returns the index of an event, or -1. A name that lacks its last part,
// such as pull_request, means the first event that starts with it.
func (f *sampleFile) find(event string) int {
	exact := slices.IndexFunc(f.Events, func(vars map[string]string) bool { return event == "" || strings.EqualFold(vars["name"], event) })
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(f.Events, func(vars map[string]string) bool { return hasPrefixFold(vars["name"], event+".") })
}

// Events lists the sample events, the default first. A provider with no written
// samples has one generic event, and Sample gives it any type that is asked for.
func (p *Provider) Events() []string {
	if file, _ := p.samples(); file != nil {
		return mapped(file.Events, func(vars map[string]string) string { return vars["name"] })
	}
	return []string{genericEvent}
}

// Lifecycle returns the sample events of one object in their natural order,
// the given event among them, or nil if it is in no such sequence.
func (p *Provider) Lifecycle(event string) []string {
	if file, _ := p.samples(); file != nil && file.find(event) >= 0 {
		event = file.Events[file.find(event)]["name"]
		for _, events := range file.Lifecycles {
			if slices.Contains(events, event) {
				return events
			}
		}
	}
	return nil
}

// Sample makes an unsigned request for an event, or for the default one, with
// fresh ids. Generators in the same state give the same object ids, whatever the event.
func (p *Provider) Sample(event string, rng *rand.Rand, at time.Time) (capture.Request, error) {
	return p.sample(event, rng.Uint64(), at)
}

// Story makes the samples of Lifecycle(event), all about one object and a second apart, ending at the given time.
func (p *Provider) Story(event string, rng *rand.Rand, at time.Time) ([]capture.Request, error) {
	events, seed := p.Lifecycle(event), rng.Uint64()
	var story []capture.Request
	for i, name := range events {
		req, err := p.sample(name, seed, at.Add(time.Duration(i+1-len(events))*time.Second))
		if err != nil {
			return nil, err
		}
		story = append(story, req)
	}
	return story, nil
}

func (p *Provider) sample(event string, seed uint64, at time.Time) (capture.Request, error) {
	file, err := p.samples()
	if err != nil {
		return capture.Request{}, err
	}
	if file == nil {
		return p.genericSample(cmp.Or(event, genericEvent), rand.New(rand.NewPCG(seed, 0)), at)
	}
	found := file.find(event)
	if found < 0 {
		return capture.Request{}, fmt.Errorf("%s has no sample event %q; it has %s", p.Title(), event, list(p.Events(), "and"))
	}
	e := expander{file: file, event: file.Events[found], seed: seed, at: at.UTC(), known: map[string]string{}}
	req := e.request()
	if e.err != nil {
		return req, fmt.Errorf("sample %s of %s: %w", e.event["name"], p.Name(), e.err)
	}
	return req, nil
}

// An expander fills in one sample event.
type expander struct {
	file  *sampleFile
	event map[string]string
	seed  uint64
	at    time.Time
	known map[string]string
	err   error
}

func (e *expander) request() capture.Request {
	body, _ := e.variable("body")
	layout, _ := e.variable("layout")
	method, _ := e.variable("method")
	target, _ := e.variable("target")
	req := capture.Request{Method: cmp.Or(method, http.MethodPost), Target: cmp.Or(target, "/"), Proto: "HTTP/1.1"}
	var out bytes.Buffer
	var err error
	contentType := "application/json"
	switch body = strings.TrimSpace(body); layout {
	case "form":
		contentType = "application/x-www-form-urlencoded"
		out.WriteString(encodeLines(body))
	case "indented":
		err = json.Indent(&out, []byte(body), "", "  ")
	default:
		err = json.Compact(&out, []byte(body))
	}
	ending, _ := e.variable("ending")
	out.WriteString(ending)
	e.err, req.Body = cmp.Or(e.err, err), out.Bytes()
	req.Headers = capture.Headers{{Name: "Content-Type", Value: contentType}}
	for _, name := range slices.Sorted(maps.Keys(e.file.Headers)) {
		if value := e.expand(e.file.Headers[name], e.event["name"]+" header "+name); value != "" {
			req.Headers = req.Headers.With(name, value)
		}
	}
	return req
}

// encodeLines makes a form of lines that each read name=value.
func encodeLines(text string) string {
	var pairs []string
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value))
		}
	}
	return strings.Join(pairs, "&")
}

func (e *expander) variable(name string) (string, bool) {
	if value, ok := e.known[name]; ok {
		return value, true
	}
	for i, vars := range [...]map[string]string{e.event, e.file.Vars, e.file.IDs} {
		if text, ok := vars[name]; ok {
			scope := name
			if i < 2 {
				scope = e.event["name"] + " " + name
			}
			e.known[name] = e.expand(text, scope)
			return e.known[name], true
		}
	}
	return "", false
}

// expand fills in text. Its random values depend only on the seed and the scope.
func (e *expander) expand(text, scope string) string {
	h := fnv.New64a()
	h.Write([]byte(scope))
	rng := rand.New(rand.NewPCG(e.seed, h.Sum64()))
	return os.Expand(text, func(name string) string {
		value, ok := e.variable(name)
		if !ok {
			if value, ok = generate(name, rng, e.at); !ok {
				e.err = fmt.Errorf("${%s} is not defined", name)
			}
		}
		return value
	})
}

func generate(name string, rng *rand.Rand, at time.Time) (string, bool) {
	kind, argument, _ := strings.Cut(name, ":")
	n, _ := strconv.Atoi(argument)
	switch kind {
	case "uuid":
		return newUUID(rng), true
	case "hex":
		return random(rng, hexDigits, n), true
	case "digits":
		return random(rng, digits[1:8], 1) + random(rng, digits, n-1), true
	case "lower":
		return random(rng, digits+lowerLetters, n), true
	case "upper":
		return random(rng, digits+upperLetters, n), true
	case "mixed":
		return random(rng, digits+lowerLetters+upperLetters, n), true
	case "unix":
		return strconv.FormatInt(at.Unix()+int64(n), 10), true
	case "ms":
		return strconv.FormatInt(at.UnixMilli(), 10), true
	case "iso":
		return at.Format(time.RFC3339), true
	case "iso_ms":
		return at.Add(time.Duration(n) * time.Second).Format("2006-01-02T15:04:05.000Z"), true
	case "datetime":
		return at.Format(time.DateTime), true
	}
	return "", false
}

func random(rng *rand.Rand, alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(b)
}

func newUUID(rng *rand.Rand) string {
	h := random(rng, hexDigits, 30)
	return h[:8] + "-" + h[8:12] + "-4" + h[12:15] + "-" + random(rng, "89ab", 1) + h[15:18] + "-" + h[18:]
}
