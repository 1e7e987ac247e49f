package control

import (
	"context"

	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// Drill is [engine.Engine.Drill].
func (s *Session) Drill(ctx context.Context, req engine.DrillRequest, progress func(drill.Progress)) (drill.Report, error) {
	return stream(ctx, s, (*engine.Engine).Drill, req, progress)
}

// CheckDrills is [engine.Engine.CheckDrills].
func (s *Session) CheckDrills(ctx context.Context, req engine.DrillRequest) ([]drill.Check, error) {
	return call(ctx, s, (*engine.Engine).CheckDrills, req)
}

// Init is [engine.Engine.Init].
func (s *Session) Init(ctx context.Context, req engine.InitRequest) (engine.InitResult, error) {
	return call(ctx, s, (*engine.Engine).Init, req)
}

// Demo is [engine.Engine.Demo].
func (s *Session) Demo(ctx context.Context, req engine.DemoRequest, progress func(demo.Progress)) (demo.Result, error) {
	return stream(ctx, s, (*engine.Engine).Demo, req, progress)
}
