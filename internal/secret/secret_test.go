package secret_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/secret"
)

func TestSecretsGoToTheKeyringOrElseAFile(t *testing.T) {
	t.Setenv(secret.KeyringVariable, "")
	for hasKeyring, mock := range map[bool]func(){true: keyring.MockInit, false: func() { keyring.MockInitWithError(errors.New("no keyring")) }} {
		mock()
		dir := datadir.Dir(t.TempDir())
		store, old, fresh := secret.Open(dir), capture.Secret{Label: "old", Value: "whsec_1 "}, capture.Secret{Label: "new", Value: "whsec_2"}
		for _, s := range []capture.Secret{{Label: "old", Value: "replaced"}, old, fresh} {
			if entry, err := store.Save("shop", s); err != nil || entry.InKeyring != hasKeyring {
				t.Fatalf("saved as %+v, %v", entry, err)
			}
		}
		if got, err := secret.Open(dir).Get("shop"); err != nil || !slices.Equal(got, []capture.Secret{fresh, old}) {
			t.Errorf("read back %v, %v", got, err)
		}
		if file, _ := os.ReadFile(dir.Join("secrets.json")); strings.Contains(string(file), `"value"`) == hasKeyring {
			t.Errorf("with a keyring: %v; the file holds %s", hasKeyring, file)
		}
		err := store.Delete("shop", "old")
		if got, _ := store.Get(""); err != nil || !slices.Equal(got, []capture.Secret{fresh}) {
			t.Errorf("after deleting one: %v, %v", got, err)
		}
	}
}

func TestLockedKeyringIsAnErrorNotAnEmptyList(t *testing.T) {
	t.Setenv(secret.KeyringVariable, "")
	keyring.MockInit()
	store := secret.Open(datadir.Dir(t.TempDir()))
	if _, err := store.Save("shop", capture.Secret{Label: "a", Value: "b"}); err != nil {
		t.Fatal(err)
	}
	keyring.MockInitWithError(errors.New("locked"))
	if _, err := store.Get("shop"); !strings.Contains(fmt.Sprint(err), "unlocked") {
		t.Errorf("got %v", err)
	}
}
