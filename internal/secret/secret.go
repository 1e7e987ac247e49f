// Package secret keeps signing secrets and tunnel tokens in the system's
// keyring, or in an owner-only file where there is none.
package secret

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/zalando/go-keyring"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
)

// KeyringVariable keeps new secrets out of the keyring when it is "off".
const KeyringVariable = "HOOKDRILL_KEYRING"

const service = "Hookdrill"

// A Store holds the secrets of one data folder. Only the folder's owner may change it.
type Store struct{ dir datadir.Dir }

// Open returns the folder's store. The keyring is not touched until a secret
// that it holds is needed.
func Open(dir datadir.Dir) Store { return Store{dir} }

// An Entry describes a saved secret without giving it away.
type Entry struct {
	Owner     string `json:"owner"` // an endpoint's name, or a tunnel's
	Label     string `json:"label"`
	InKeyring bool   `json:"keyring,omitempty"`
}

type record struct {
	Entry
	Value []byte `json:"value,omitempty"`
}

func (s Store) path() string { return s.dir.Join("secrets.json") }

func (s Store) account(e Entry) string { return fmt.Sprintf("%s/%s (%s)", e.Owner, e.Label, s.dir) }

func (s Store) read() ([]record, error) {
	text, err := os.ReadFile(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var records []record
	if err == nil {
		err = json.Unmarshal(text, &records)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.path(), err)
	}
	return records, nil
}

func (s Store) write(records []record) error {
	text, err := json.MarshalIndent(records, "", "  ")
	if err != nil {
		return err
	}
	return datadir.WriteFile(s.path(), text)
}

// Entries lists what is saved, newest first.
func (s Store) Entries() ([]Entry, error) {
	records, err := s.read()
	entries := make([]Entry, len(records))
	for i, r := range records {
		entries[i] = r.Entry
	}
	return entries, err
}

// Get returns an owner's secrets, newest first; "" stands for every owner.
func (s Store) Get(owner string) ([]capture.Secret, error) {
	records, err := s.read()
	if err != nil {
		return nil, err
	}
	var secrets []capture.Secret
	for _, r := range records {
		if owner != "" && r.Owner != owner {
			continue
		}
		value := string(r.Value)
		if r.InKeyring {
			if value, err = keyring.Get(service, s.account(r.Entry)); err != nil {
				return nil, fmt.Errorf("read the secret %q of %s from the keyring (is it unlocked?): %w", r.Label, r.Owner, err)
			}
		}
		secrets = append(secrets, capture.Secret{Label: r.Label, Value: value})
	}
	return secrets, nil
}

// Save stores a secret, in place of any with the same owner and label.
func (s Store) Save(owner string, secret capture.Secret) (Entry, error) {
	records, err := s.read()
	if err != nil {
		return Entry{}, err
	}
	r := record{Owner: owner, Label: secret.Label}
	r.InKeyring = os.Getenv(KeyringVariable) != "off" && keyring.Set(service, s.account(r.Entry), secret.Value) == nil
	if !r.InKeyring {
		r.Value = []byte(secret.Value)
	}
	records = slices.DeleteFunc(records, func(old record) bool { return old.Owner == owner && old.Label == r.Label })
	return r.Entry, s.write(slices.Insert(records, 0, r))
}

// Delete forgets one secret, or with no label all of an owner's.
func (s Store) Delete(owner, label string) error {
	records, err := s.read()
	if err != nil {
		return err
	}
	var kept []record
	for _, r := range records {
		switch {
		case r.Owner != owner || label != "" && r.Label != label:
			kept = append(kept, r)
		case r.InKeyring:
			if err := keyring.Delete(service, s.account(r.Entry)); err != nil && !errors.Is(err, keyring.ErrNotFound) {
				return fmt.Errorf("delete the secret %q from the keyring: %w", r.Label, err)
			}
		}
	}
	if label != "" && len(kept) == len(records) {
		return fmt.Errorf("%s has no saved secret %q", owner, label)
	}
	return s.write(kept)
}
