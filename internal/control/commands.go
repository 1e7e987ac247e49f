package control

import (
	"context"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/metrics"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

// Status is [engine.Engine.Status].
func (s *Session) Status(ctx context.Context, req engine.StatusRequest) (engine.Status, error) {
	return call(ctx, s, (*engine.Engine).Status, req)
}

// History is [engine.Engine.History].
func (s *Session) History(ctx context.Context, req engine.HistoryRequest) ([]metrics.Point, error) {
	return call(ctx, s, (*engine.Engine).History, req)
}

// Watch is [engine.Engine.Watch].
func (s *Session) Watch(ctx context.Context, req engine.WatchRequest, progress func(engine.Change)) error {
	return done(stream(ctx, s, (*engine.Engine).Watch, req, progress))
}

// Raise is [engine.Engine.Raise].
func (s *Session) Raise(ctx context.Context) error {
	return done(call(ctx, s, (*engine.Engine).Raise, engine.None{}))
}

// SaveEndpoint is [engine.Engine.SaveEndpoint].
func (s *Session) SaveEndpoint(ctx context.Context, req config.Endpoint) error {
	return done(call(ctx, s, (*engine.Engine).SaveEndpoint, req))
}

// RemoveEndpoint is [engine.Engine.RemoveEndpoint].
func (s *Session) RemoveEndpoint(ctx context.Context, name string) error {
	return done(call(ctx, s, (*engine.Engine).RemoveEndpoint, name))
}

// OpenFile is [engine.Engine.OpenFile].
func (s *Session) OpenFile(ctx context.Context, req engine.OpenFileRequest) error {
	return done(call(ctx, s, (*engine.Engine).OpenFile, req))
}

// SetAddr is [engine.Engine.SetAddr].
func (s *Session) SetAddr(ctx context.Context, addr string) error {
	return done(call(ctx, s, (*engine.Engine).SetAddr, addr))
}

// SetThresholds is [engine.Engine.SetThresholds].
func (s *Session) SetThresholds(ctx context.Context, req metrics.Thresholds) error {
	return done(call(ctx, s, (*engine.Engine).SetThresholds, req))
}

// SaveSecret is [engine.Engine.SaveSecret].
func (s *Session) SaveSecret(ctx context.Context, req engine.SecretRequest) (engine.SavedSecret, error) {
	return call(ctx, s, (*engine.Engine).SaveSecret, req)
}

// DeleteSecret is [engine.Engine.DeleteSecret].
func (s *Session) DeleteSecret(ctx context.Context, req engine.SecretRequest) error {
	return done(call(ctx, s, (*engine.Engine).DeleteSecret, req))
}

// OpenTunnel is [engine.Engine.OpenTunnel].
func (s *Session) OpenTunnel(ctx context.Context, req engine.TunnelRequest) (tunnel.Status, error) {
	return call(ctx, s, (*engine.Engine).OpenTunnel, req)
}

// CloseTunnel is [engine.Engine.CloseTunnel].
func (s *Session) CloseTunnel(ctx context.Context) error {
	return done(call(ctx, s, (*engine.Engine).CloseTunnel, engine.None{}))
}

// ForgetToken is [engine.Engine.ForgetToken].
func (s *Session) ForgetToken(ctx context.Context, kind string) error {
	return done(call(ctx, s, (*engine.Engine).ForgetToken, kind))
}

// Replay is [engine.Engine.Replay].
func (s *Session) Replay(ctx context.Context, req engine.ReplayRequest, progress func(engine.Replayed)) (engine.ReplaySummary, error) {
	return stream(ctx, s, (*engine.Engine).Replay, req, progress)
}

// Send is [engine.Engine.Send].
func (s *Session) Send(ctx context.Context, req engine.SendRequest, progress func(engine.Replayed)) (engine.ReplaySummary, error) {
	return stream(ctx, s, (*engine.Engine).Send, req, progress)
}

// ArmFaults is [engine.Engine.ArmFaults].
func (s *Session) ArmFaults(ctx context.Context, specs []string) ([]fault.Armed, error) {
	return call(ctx, s, (*engine.Engine).ArmFaults, specs)
}

// ClearFaults is [engine.Engine.ClearFaults].
func (s *Session) ClearFaults(ctx context.Context, ids []int) (int, error) {
	return call(ctx, s, (*engine.Engine).ClearFaults, ids)
}

// PauseDelivery is [engine.Engine.PauseDelivery].
func (s *Session) PauseDelivery(ctx context.Context, paused bool) error {
	return done(call(ctx, s, (*engine.Engine).PauseDelivery, paused))
}

// Retry is [engine.Engine.Retry].
func (s *Session) Retry(ctx context.Context, req engine.Selection) (int, error) {
	return call(ctx, s, (*engine.Engine).Retry, req)
}

// Process is [engine.Engine.Process].
func (s *Session) Process(ctx context.Context, req engine.ProcessRequest) ([]process.Status, error) {
	return call(ctx, s, (*engine.Engine).Process, req)
}

// Logs is [engine.Engine.Logs].
func (s *Session) Logs(ctx context.Context, req engine.LogsRequest) ([]process.Line, error) {
	return call(ctx, s, (*engine.Engine).Logs, req)
}

// Label is [engine.Engine.Label].
func (s *Session) Label(ctx context.Context, req engine.LabelRequest) (int, error) {
	return call(ctx, s, (*engine.Engine).Label, req)
}

// Delete is [engine.Engine.Delete].
func (s *Session) Delete(ctx context.Context, req engine.DeleteRequest) (engine.Deleted, error) {
	return call(ctx, s, (*engine.Engine).Delete, req)
}

// SetRetention is [engine.Engine.SetRetention].
func (s *Session) SetRetention(ctx context.Context, req engine.Retention) (int, error) {
	return call(ctx, s, (*engine.Engine).SetRetention, req)
}

// StandIn is [engine.Engine.StandIn].
func (s *Session) StandIn(ctx context.Context, req engine.StandInRequest) (engine.StandInStatus, error) {
	return call(ctx, s, (*engine.Engine).StandIn, req)
}

func done(_ engine.None, err error) error { return err }
