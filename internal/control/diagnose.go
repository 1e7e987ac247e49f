package control

import (
	"context"

	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/process"
)

// hasOwner lets a read add what only an owner knows, without ever becoming one.
func (s *Session) hasOwner() bool {
	if s.IsOwner() {
		return true
	}
	l, err := dial(s.dir)
	if err == nil {
		_ = l.conn.Close()
	}
	return err == nil
}

func loadNamed(path string) (*config.File, error) {
	if path == "" {
		return nil, nil
	}
	return config.Load(path)
}

// readProbes runs a named file's probes here, with this process's environment, and otherwise asks the owner's.
func (s *Session) readProbes(ctx context.Context, archive *engine.Archive, id int64, f *config.File, owned bool) (engine.Readings, error) {
	if f == nil && owned {
		return call(ctx, s, (*engine.Engine).ReadProbes, id)
	}
	return archive.ReadProbes(ctx, id, f)
}

// Diagnose returns a capture's evidence chain, hints and log lines. It may run probes.
func (s *Session) Diagnose(ctx context.Context, req engine.DiagnoseRequest) (none engine.Diagnosis, err error) {
	f, err := loadNamed(req.File)
	if err != nil {
		return none, err
	}
	archive, err := s.Archive(ctx)
	if err != nil {
		return none, err
	}
	summary, err := archive.Summary(req.ID)
	if err != nil {
		return none, err
	}
	owned := s.hasOwner()
	readings, err := s.readProbes(ctx, archive, req.ID, f, owned)
	var lines []process.Line
	if err == nil && owned {
		lines, err = s.Logs(ctx, engine.LogsRequest{From: summary.ReceivedAt})
	}
	if err != nil {
		return none, err
	}
	return archive.Diagnose(ctx, req.ID, readings, lines)
}

// Report returns an incident report, for which it may run probes, or the runbook.
func (s *Session) Report(ctx context.Context, req engine.ReportRequest) (string, error) {
	f, err := loadNamed(req.File)
	if err != nil {
		return "", err
	}
	archive, err := s.Archive(ctx)
	if err != nil {
		return "", err
	}
	var readings engine.Readings
	if req.ID != 0 {
		if readings, err = s.readProbes(ctx, archive, req.ID, f, s.hasOwner()); err != nil {
			return "", err
		}
	}
	return archive.Report(ctx, req, f, readings)
}

// Doctor is [engine.CheckAddress], or with no URL [engine.Engine.RoundTrip].
func (s *Session) Doctor(ctx context.Context, req engine.DoctorRequest) (diagnose.Checkup, error) {
	if req.URL == "" {
		return call(ctx, s, (*engine.Engine).RoundTrip, req)
	}
	catalog, err := s.Catalog()
	if err != nil {
		return diagnose.Checkup{}, err
	}
	return engine.CheckAddress(ctx, catalog, req)
}
