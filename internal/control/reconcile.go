package control

import (
	"context"

	"github.com/hookdrill/hookdrill/internal/engine"
)

// Reconcile is [engine.Engine.Reconcile].
func (s *Session) Reconcile(ctx context.Context, req engine.ReconcileRequest, progress func(engine.ReconcileProgress)) (engine.Reconciliation, error) {
	return stream(ctx, s, (*engine.Engine).Reconcile, req, progress)
}
