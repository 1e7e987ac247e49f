package control

import (
	"context"

	"github.com/hookdrill/hookdrill/internal/engine"
)

// Import is [engine.Engine.Import].
func (s *Session) Import(ctx context.Context, req engine.ImportRequest) (engine.Imported, error) {
	return call(ctx, s, (*engine.Engine).Import, req)
}
