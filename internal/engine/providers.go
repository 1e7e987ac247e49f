package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hookdrill/hookdrill/internal/provider"
)

// SavedProvider says what saving a definition did.
type SavedProvider struct {
	Info provider.Info
	Rechecked
}

// SaveProvider stores a definition's text, puts it in force, and checks again
// the captures that were not valid.
func (e *Engine) SaveProvider(ctx context.Context, definition string) (saved SavedProvider, err error) {
	name, err := e.catalog.Load().Save(e.archive.dir.Providers(), definition)
	if err != nil {
		return saved, err
	}
	if _, err := e.Reload(ctx, None{}); err != nil {
		return saved, err
	}
	p, err := e.catalog.Load().Get(name)
	if err != nil {
		return saved, err
	}
	saved.Info = p.Info()
	saved.Rechecked, err = e.recheckUnproven(ctx)
	return saved, err
}

func (e *Engine) recheckUnproven(ctx context.Context) (Rechecked, error) {
	return e.Recheck(ctx, RecheckRequest{Query: "verdict:unchecked,invalid"})
}

// RemoveProvider deletes the user's definition of a provider, unless an
// endpoint would be left naming nothing. It reports whether a built-in one
// applies again, by which the captures that were not valid are then checked.
func (e *Engine) RemoveProvider(ctx context.Context, name string) (restored bool, err error) {
	catalog := e.catalog.Load()
	p, err := catalog.Get(name)
	if err != nil {
		return false, err
	}
	if err := catalog.Remove(name); err != nil {
		return false, err
	}
	if _, err := e.Reload(ctx, None{}); err != nil {
		_, undoErr := catalog.Save(e.archive.dir.Providers(), p.Definition())
		return false, errors.Join(fmt.Errorf("%s is kept, because without it: %w", p.Name(), err), undoErr)
	}
	if restored = p.Info().Origin == provider.OriginOverride; restored {
		_, err = e.recheckUnproven(ctx)
	}
	return restored, err
}

// An AddressesRequest changes the addresses that a provider is known to send from.
type AddressesRequest struct {
	Provider    string
	Add, Remove []string
}

// EditAddresses saves the provider's definition with a changed address list.
func (e *Engine) EditAddresses(ctx context.Context, req AddressesRequest) (SavedProvider, error) {
	e.addressChange.Lock()
	defer e.addressChange.Unlock()
	p, err := e.catalog.Load().Get(req.Provider)
	if err != nil {
		return SavedProvider{}, err
	}
	addresses := p.Info().Sources
	for _, address := range req.Remove {
		at := slices.Index(addresses, address)
		if at < 0 {
			return SavedProvider{}, fmt.Errorf("%s is not in the list of %s", address, p.Name())
		}
		addresses = slices.Delete(addresses, at, at+1)
	}
	definition, err := p.WithSources(append(addresses, req.Add...))
	if err != nil {
		return SavedProvider{}, err
	}
	return e.SaveProvider(ctx, definition)
}

// TestKey returns the public key that an app must trust to accept a provider's
// requests as signed here. The key is made if there is none yet.
func (e *Engine) TestKey(_ context.Context, name string) (string, error) {
	p, err := e.catalog.Load().Get(name)
	if err != nil {
		return "", err
	}
	return e.testKeys.PublicKey(p)
}
