package engine

import (
	"io"
	"log/slog"
	"os"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/datadir"
)

// LogVariable adds a line for each stage of each capture when it is "debug".
const LogVariable = "HOOKDRILL_LOG"

func openLog(dir datadir.Dir) (*slog.Logger, io.Closer) {
	file := &lumberjack.Logger{Filename: dir.Join("hookdrill.log"), MaxSize: 10, MaxBackups: 1}
	level := slog.LevelInfo
	if os.Getenv(LogVariable) == "debug" {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewJSONHandler(file, &slog.HandlerOptions{Level: level})), file
}

// logStage records that a capture has passed or failed a stage. It names no
// target, header or body, any of which can hold a token.
func (e *Engine) logStage(stage string, s *capture.Summary, failed bool) {
	level, result := slog.LevelDebug, "passed"
	if failed {
		level, result = slog.LevelWarn, "failed"
	}
	if e.log.Enabled(e.ctx, level) {
		e.log.Log(e.ctx, level, result, "receipt", s.ID, "stage", stage, "endpoint", s.Endpoint,
			"provider", s.Provider, "verdict", s.Verdict, "state", s.State, "status", s.LastStatus)
	}
}
