// Package starter writes a first hookdrill.toml.
package starter

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/provider"
)

//go:embed hookdrill.toml.tmpl
var starterText string

// A Form is what the user has said about the app. Every field may be empty.
type Form struct {
	Name      string // of the endpoint
	Path      string
	Provider  string
	Event     string
	Forward   string
	SecretEnv string
	Handler   string // the command that runs it
	Worker    string // the command that runs it

	SQLite       string // one of these three names the app's database
	PostgresEnv  string
	MySQLEnv     string
	EffectsQuery string
	StoredQuery  string
}

// Write saves a commented file. Unless told to overwrite, it refuses to replace one.
func Write(path string, form Form, catalog *provider.Catalog, overwrite bool) error {
	text, err := form.text(catalog)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := os.O_EXCL
	if overwrite {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; check it with --check, or replace it with --force", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// text fills in the defaults and refuses whatever would make a file that does not load.
func (f Form) text(catalog *provider.Catalog) ([]byte, error) {
	p, err := catalog.Get(cmp.Or(f.Provider, "stripe"))
	if err != nil {
		return nil, err
	}
	f.Name, f.Path = cmp.Or(f.Name, "webhooks"), cmp.Or(f.Path, "/")
	f.Provider, f.Event = p.Name(), cmp.Or(f.Event, p.Events()[0])
	if _, err := p.Sample(f.Event, rand.New(rand.NewPCG(1, 1)), time.Now()); err != nil {
		return nil, err
	}
	target, err := forward.ParseTarget(cmp.Or(f.Forward, "http://127.0.0.1:8000/webhooks/"+p.Name()))
	if err != nil {
		return nil, err
	}
	f.Forward = cmp.Or(f.Forward, target.String())
	if f.SecretEnv == "" && p.Signs() && p.NeedsSecret() {
		f.SecretEnv = strings.ToUpper(strings.ReplaceAll(p.Name(), "-", "_")) + "_WEBHOOK_SECRET"
	}
	if err := config.CheckVariable(f.SecretEnv); f.SecretEnv != "" && err != nil {
		return nil, err
	}
	if f.SQLite == "" && f.PostgresEnv == "" && f.MySQLEnv == "" {
		f.SQLite = "app.db"
	}
	f.Handler, f.Worker = strings.TrimSpace(f.Handler), strings.TrimSpace(f.Worker)
	f.EffectsQuery = cmp.Or(f.EffectsQuery, "select count(*) from shipments where payment_id = :object_id")
	if err := (probe.Spec{SQLite: f.SQLite, PostgresEnv: f.PostgresEnv, MySQLEnv: f.MySQLEnv, Query: f.EffectsQuery}).Validate(); err != nil {
		return nil, err
	}

	page, err := template.New("").Funcs(template.FuncMap{"set": setting}).Parse(starterText)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = page.Execute(&b, struct {
		Form
		Ready string
	}{f, "tcp://" + target.Address()})
	return b.Bytes(), err
}

// setting writes one key, or nothing for an empty value.
func setting(key, value string) (string, error) {
	if value == "" {
		return "", nil
	}
	line, err := toml.Marshal(map[string]string{key: strings.ToValidUTF8(value, "\ufffd")})
	return strings.TrimSuffix(string(line), "\n"), err
}
