package engine

import (
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

const (
	printsFile    = "secret-prints.json"
	pseudonymFile = "pseudonym.key"
)

// readKeyFile returns nothing for a file that has not been made yet.
func (a *Archive) readKeyFile(name string) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(a.dir.Keys(), name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// updateKeyFile replaces a file with what edit makes of it, unless that is nil.
// It locks, because readers of a data folder use it as well as the owner.
func (a *Archive) updateKeyFile(name string, edit func([]byte) ([]byte, error)) error {
	if err := os.MkdirAll(a.dir.Keys(), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(a.dir.Keys(), "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	content, err := a.readKeyFile(name)
	if err == nil {
		content, err = edit(content)
	}
	if err != nil || content == nil {
		return err
	}
	return datadir.WriteFile(filepath.Join(a.dir.Keys(), name), content)
}

// pseudonymKey is made on first use and never leaves the data folder.
func (a *Archive) pseudonymKey() (key []byte, err error) {
	err = a.updateKeyFile(pseudonymFile, func(saved []byte) ([]byte, error) {
		if key = saved; len(key) > 0 {
			return nil, nil
		}
		key = []byte(rand.Text())
		return key, nil
	})
	return key, err
}

func (a *Archive) prints() ([]scrub.Print, error) {
	content, err := a.readKeyFile(printsFile)
	if err != nil {
		return nil, err
	}
	return a.parsePrints(content)
}

func (a *Archive) parsePrints(content []byte) (prints []scrub.Print, err error) {
	if len(content) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(content, &prints); err != nil {
		return nil, fmt.Errorf("%s is damaged; delete it to go on: %w", filepath.Join(a.dir.Keys(), printsFile), err)
	}
	return prints, nil
}

// rememberSecret hides a secret from logs, and keeps its prints. The app may repeat
// it in a reply, and an export must then drop it although its variable is no longer set.
func (e *Engine) rememberSecret(value string) {
	fresh := scrub.Prints(value)
	if len(fresh) == 0 || value == sampleSecret {
		return
	}
	e.mask.Hide(value)
	err := e.archive.updateKeyFile(printsFile, func(content []byte) ([]byte, error) {
		prints, err := e.archive.parsePrints(content)
		fresh = slices.DeleteFunc(fresh, func(p scrub.Print) bool { return slices.Contains(prints, p) })
		if err != nil || len(fresh) == 0 {
			return nil, err
		}
		return json.Marshal(append(prints, fresh...))
	})
	if err != nil {
		e.trouble(fmt.Errorf("note a secret for exports to drop: %w", err))
	}
}
