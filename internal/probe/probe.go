package probe

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

const (
	timeout   = 15 * time.Second
	maxAnswer = 1 << 20
)

var errTooLong = fmt.Errorf("the answer is longer than %s", capture.ByteSize(maxAnswer))

// IDs name the event that a probe asks about.
type IDs struct {
	EventID  string
	ObjectID string
}

// Env returns the ids as a command gets them.
func (ids IDs) Env() []string {
	return []string{"HOOKDRILL_EVENT_ID=" + ids.EventID, "HOOKDRILL_OBJECT_ID=" + ids.ObjectID}
}

// The placeholders of a query or URL.
const (
	eventID  = ":event_id"
	objectID = ":object_id"
)

// value refuses an empty id: asking about "" would give a confident and wrong zero.
func (ids IDs) value(placeholder string) (string, error) {
	id := ids.EventID
	if placeholder == objectID {
		id = ids.ObjectID
	}
	if id == "" {
		return "", fmt.Errorf("it needs %s, and this event has none", placeholder)
	}
	return id, nil
}

// An answer is what a source said.
type answer struct {
	text    string
	absent  bool // there is no such record, which counts as zero
	items   int  // the length of a JSON array, if isArray
	isArray bool
}

type source interface {
	ask(ctx context.Context, ids IDs) (answer, error)
	close()
}

// A Probe asks one question of the user's system. It is safe for concurrent use.
type Probe struct {
	kind   string
	source source
}

// Open prepares a probe and connects to nothing yet, since the app may still
// have to create its database. dir is the folder of hookdrill.toml. env holds
// NAME=value settings that are added to Hookdrill's own environment.
func Open(spec Spec, dir string, env []string) (*Probe, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	p := &Probe{}
	var err error
	switch {
	case spec.SQLite != "":
		p.kind = "SQLite"
		p.source, err = openSQLite(tomlfile.Resolve(dir, spec.SQLite), spec.Query)
	case spec.PostgresEnv != "":
		p.kind = "PostgreSQL"
		p.source, err = openPostgres(spec.PostgresEnv, env, spec.Query)
	case spec.MySQLEnv != "":
		p.kind = "MySQL"
		p.source, err = openMySQL(spec.MySQLEnv, env, spec.Query)
	case spec.HTTP != "":
		p.kind = "HTTP"
		p.source, err = openHTTP(spec, env)
	default:
		p.kind = "command"
		p.source = command{Line: spec.Run, Dir: dir, Env: env}
	}
	if err != nil {
		return nil, p.failed(err)
	}
	return p, nil
}

func (p *Probe) failed(err error) error { return fmt.Errorf("%s probe: %w", p.kind, err) }

func (p *Probe) ask(ctx context.Context, ids IDs) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	a, err := p.source.ask(ctx, ids)
	if err == nil && len(a.text) > maxAnswer {
		err = errTooLong
	}
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return answer{}, p.failed(err)
	}
	a.text = strings.TrimSpace(strings.TrimPrefix(a.text, "\ufeff"))
	return a, nil
}

// Count returns the probe's answer as a number of times. No row, NULL and false
// are 0, true is 1, and a JSON array counts its items. Anything else that is
// not a whole number is an error.
func (p *Probe) Count(ctx context.Context, ids IDs) (int64, error) {
	a, err := p.ask(ctx, ids)
	switch {
	case err != nil:
		return 0, err
	case a.isArray:
		return int64(a.items), nil
	case a.absent || a.text == "false":
		return 0, nil
	case a.text == "true":
		return 1, nil
	}
	if n, err := strconv.ParseFloat(a.text, 64); err == nil && n >= 0 && n <= 1<<53 && n == math.Trunc(n) {
		return int64(n), nil
	}
	return 0, p.failed(fmt.Errorf("the answer must be one whole number, such as count(*) gives, and it is %q", capture.Shorten(a.text, 60)))
}

// Text returns the probe's answer as it is, or "" when there is no such record.
// SQL rows are on separate lines, with tabs between columns.
func (p *Probe) Text(ctx context.Context, ids IDs) (string, error) {
	a, err := p.ask(ctx, ids)
	return a.text, err
}

// Close ends the probe's connections.
func (p *Probe) Close() error {
	p.source.close()
	return nil
}

type command process.Command

func (c command) ask(ctx context.Context, ids IDs) (answer, error) {
	c.Env = slices.Concat(c.Env, ids.Env())
	out, err := process.Command(c).Run(ctx)
	return answer{text: string(out)}, err
}

func (command) close() {}

// lookup reads a variable from env, or else from Hookdrill's own environment.
func lookup(name string, env []string) (string, error) {
	value := os.Getenv(name)
	for _, setting := range env {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = v
		}
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", errors.New("the environment variable " + name + " is not set")
	}
	return value, nil
}
