package provider

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hookdrill/hookdrill/assets"
)

// A Catalog is a set of providers. It never changes once loaded and is safe
// for concurrent use; load it again to see a saved definition.
type Catalog struct {
	byName  map[string]*Provider
	aliases map[string]string
	all     []*Provider
	index   index

	guesses sync.Map // what unsafeToGuess said, which is too slow to repeat for each request
}

// Load reads the built-in definitions and then userDir/*.toml, which add to or
// replace them. userDir may be empty or absent. If a user's file is bad, the
// error names it and the catalogue is nil: verifying by another rule than the
// one the user wrote would be wrong.
func Load(userDir string) (*Catalog, error) {
	c := &Catalog{byName: map[string]*Provider{}, aliases: map[string]string{}}
	if err := c.loadBuiltIn(); err != nil {
		return nil, err
	}
	if err := c.loadUser(userDir); err != nil {
		return nil, err
	}
	c.all = slices.SortedFunc(maps.Values(c.byName), func(a, b *Provider) int { return cmp.Compare(a.Name(), b.Name()) })
	for _, p := range c.all {
		for _, alias := range p.def.Aliases {
			c.aliases[alias] = p.Name()
		}
	}
	c.index = newIndex(c.all)
	return c, nil
}

func (c *Catalog) loadBuiltIn() error {
	entries, err := fs.ReadDir(assets.Catalogue(), "providers")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := fs.ReadFile(assets.Catalogue(), "providers/"+entry.Name())
		if err != nil {
			return err
		}
		p, err := parse(string(text))
		if err != nil {
			return fmt.Errorf("built-in provider %s: %w", entry.Name(), err)
		}
		p.builtIn = p.text
		c.byName[p.Name()] = p
	}
	return nil
}

func (c *Catalog) loadUser(dir string) error {
	if dir == "" {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read provider definitions: %w", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() || name[0] == '.' || !strings.EqualFold(filepath.Ext(name), ".toml") {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		p, err := parseFile(file)
		if err != nil {
			return fmt.Errorf("%w; mend or delete that file", err)
		}
		if old := c.byName[p.Name()]; old != nil && old.file != "" {
			return fmt.Errorf("%s and %s both define %s", old.file, file, p.Name())
		} else if old != nil {
			p.builtIn = old.builtIn
		}
		c.byName[p.Name()] = p
	}
	return nil
}

// All returns every provider, by name.
func (c *Catalog) All() []*Provider { return slices.Clone(c.all) }

// Get returns a provider by its name or an alias, in any case. The error suggests near names.
func (c *Catalog) Get(name string) (*Provider, error) {
	lower := strings.ToLower(name)
	if p := cmp.Or(c.byName[lower], c.byName[c.aliases[lower]]); p != nil {
		return p, nil
	}
	if near := nearest(lower, mapped(c.all, (*Provider).Name)); len(near) > 0 {
		return nil, fmt.Errorf("unknown provider %q; did you mean %s?", name, list(near, "or"))
	}
	return nil, fmt.Errorf("unknown provider %q; `hookdrill providers` lists them", name)
}

// nearest picks the few names that contain word or share most of its letter pairs.
func nearest(word string, names []string) []string {
	if len(word) < 2 || len(word) > 64 {
		return nil
	}
	likeness := func(name string) int {
		shared := 0
		padded, other := " "+word+" ", " "+name+" "
		for i := range len(padded) - 1 {
			if strings.Contains(other, padded[i:i+2]) {
				shared++
			}
		}
		if score := 200 * shared / (len(word) + len(name) + 2); score > 60 || !strings.Contains(name, word) {
			return score
		}
		return 60
	}
	near := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return likeness(name) < 50 })
	slices.SortStableFunc(near, func(a, b string) int { return likeness(b) - likeness(a) })
	return near[:min(len(near), 3)]
}

// Credentials are the places where providers put a secret in clear.
type Credentials struct {
	Headers []string
	Query   []string
	Fields  []string // form field names, and the last step of JSON paths
}

// Credentials lists every such place in the catalogue, for masking.
func (c *Catalog) Credentials() Credentials {
	var found Credentials
	for _, p := range c.all {
		for _, r := range p.secretPlaces() {
			switch r.kind {
			case inHeader:
				found.Headers = append(found.Headers, r.first().name)
			case inQuery:
				found.Query = append(found.Query, r.name)
			case inJSON:
				found.Fields = append(found.Fields, r.name[strings.LastIndexByte(r.name, '.')+1:])
			case inField:
				found.Query = append(found.Query, r.name)
				fallthrough
			case inForm:
				found.Fields = append(found.Fields, r.name)
			}
		}
	}
	for _, names := range []*[]string{&found.Headers, &found.Query, &found.Fields} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return found
}

func (p *Provider) secretPlaces() []ref {
	places := slices.Clone(p.def.Sensitive)
	for _, s := range p.schemes {
		if s.isToken() {
			places = append(places, s.In)
		}
	}
	return places
}
