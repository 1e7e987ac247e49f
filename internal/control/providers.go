package control

import (
	"context"

	"github.com/hookdrill/hookdrill/internal/engine"
)

// Verify is [engine.Engine.Verify].
func (s *Session) Verify(ctx context.Context, req engine.VerifyRequest) (engine.Verified, error) {
	return call(ctx, s, (*engine.Engine).Verify, req)
}

// SaveProvider is [engine.Engine.SaveProvider].
func (s *Session) SaveProvider(ctx context.Context, definition string) (engine.SavedProvider, error) {
	return call(ctx, s, (*engine.Engine).SaveProvider, definition)
}

// RemoveProvider is [engine.Engine.RemoveProvider].
func (s *Session) RemoveProvider(ctx context.Context, name string) (bool, error) {
	return call(ctx, s, (*engine.Engine).RemoveProvider, name)
}

// EditAddresses is [engine.Engine.EditAddresses].
func (s *Session) EditAddresses(ctx context.Context, req engine.AddressesRequest) (engine.SavedProvider, error) {
	return call(ctx, s, (*engine.Engine).EditAddresses, req)
}

// TestKey is [engine.Engine.TestKey].
func (s *Session) TestKey(ctx context.Context, name string) (string, error) {
	return call(ctx, s, (*engine.Engine).TestKey, name)
}
