package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/starter"
)

// A DrillRequest chooses drills. Naming a file is consent to run its commands.
type DrillRequest struct {
	File        string // absolute; "" is the open file, if its commands were agreed to
	Names       []string
	Seed        uint64
	AllowRemote bool
	Env         []string // the caller's environment, which the owner's may lack
}

// Drill runs drills, and stores each request that they send as a capture. When
// it is interrupted it returns the report so far with the error.
func (e *Engine) Drill(ctx context.Context, req DrillRequest, progress func(drill.Progress)) (drill.Report, error) {
	setup, err := e.drillSetup(req)
	if err != nil {
		return drill.Report{}, err
	}
	if _, running := e.drilling.LoadOrStore(setup.File.Path, true); running {
		return drill.Report{}, fmt.Errorf("drills are already running for %s", setup.File.Path)
	}
	defer e.watchers.changed()
	defer e.drilling.Delete(setup.File.Path)
	setup.OnProcesses = func(s *process.Supervisor) { e.drilling.Store(setup.File.Path, s) }

	var unrecorded error
	setup.OnSend = func(s drill.Sent) {
		unrecorded = cmp.Or(unrecorded, e.writer.Add(drillRecord(s)))
		e.watchers.changed()
	}
	report, err := drill.Run(ctx, setup, progress)
	if unrecorded != nil {
		report.Notes = append(report.Notes, "Some of the requests could not be stored as captures: "+capture.Printable(unrecorded.Error()))
	}
	return report, err
}

func (e *Engine) drillSetup(req DrillRequest) (drill.Setup, error) {
	setup := drill.Setup{
		Catalog: e.catalog.Load(), TestKeys: e.testKeys, Mask: e.mask,
		Names: req.Names, Seed: req.Seed, AllowRemote: req.AllowRemote, Env: req.Env,
	}
	var err error
	if req.File == "" {
		if setup.File = e.agreedFile(); setup.File == nil {
			return setup, errors.New("open a hookdrill.toml and agree to its commands first")
		}
	} else if setup.File, err = config.Load(req.File); errors.Is(err, fs.ErrNotExist) {
		return setup, fmt.Errorf("there is no %s; write one with `hookdrill init`, or name one with -f", req.File)
	} else if err != nil {
		return setup, err
	}
	endpoint, err := setup.File.DrillEndpoint()
	open := e.current()
	if err != nil || open.file == nil || open.file.Path != setup.File.Path {
		return setup, err
	}

	if open.supervisor != nil && slices.ContainsFunc(open.supervisor.Status(), func(s process.Status) bool { return s.PID != 0 }) {
		if !reflect.DeepEqual(open.file.Processes, setup.File.Processes) {
			return setup, errors.New("the file's [[process]] entries have changed since they were started; restart `hookdrill listen`, or open the file again")
		}
		// The running app has the owner's secret, whatever the caller's may be.
		setup.Supervisor, setup.Secret = open.supervisor, os.Getenv(endpoint.SecretEnv)
	}
	callerHasOne := slices.ContainsFunc(req.Env, func(s string) bool { return strings.HasPrefix(s, endpoint.SecretEnv+"=") })
	if setup.Secret == "" && !callerHasOne {
		if secrets, _ := e.archive.endpointSecrets(*endpoint, true); len(secrets) > 0 { // with none, the drills say what is missing
			setup.Secret = secrets[0].Value
		}
	}
	return setup, nil
}

func drillRecord(s drill.Sent) *capture.Record {
	r := &capture.Record{Attempts: []capture.Attempt{s.Attempt}}
	r.Request, r.Event, r.ReceivedAt = s.Request, s.Event, s.Attempt.StartedAt
	r.Via, r.Tags, r.Refused = capture.ViaDrill, []string{s.Drill}, s.Hostile
	r.Check = capture.Check{Verdict: capture.Unchecked, Reason: "made here by the drill " + s.Attempt.Why}
	r.LastStatus, r.LastTook = s.Attempt.Reply.Status, s.Attempt.Took
	if !s.Attempt.Acknowledged {
		r.LastError = cmp.Or(s.Attempt.Error, s.Attempt.Judgement)
	}
	r.Origin = addressTo(&r.Request, s.Attempt.URL)
	return r
}

// CheckDrills tries a file's set-up. It starts no process and sends no event.
func (e *Engine) CheckDrills(ctx context.Context, req DrillRequest) ([]drill.Check, error) {
	setup, err := e.drillSetup(req)
	if err != nil {
		return nil, err
	}
	return drill.Inspect(ctx, setup), ctx.Err()
}

// An InitRequest describes the starter file to write.
type InitRequest struct {
	File      string // absolute
	Overwrite bool
	starter.Form
	Env []string // the caller's environment, for the checks
}

// An InitResult says what was written and what is left to do.
type InitResult struct {
	File   string
	Checks []drill.Check
}

// Init writes a commented hookdrill.toml and checks it.
func (e *Engine) Init(ctx context.Context, req InitRequest) (InitResult, error) {
	if err := starter.Write(req.File, req.Form, e.catalog.Load(), req.Overwrite); err != nil {
		return InitResult{}, err
	}
	checks, err := e.CheckDrills(ctx, DrillRequest{File: req.File, Env: req.Env})
	return InitResult{req.File, checks}, err
}

// A DemoRequest chooses the demo's provider: stripe, which "" means, or yookassa.
type DemoRequest struct{ Provider string }

// Demo drills a buggy shop and then a mended one. It stores nothing.
func (e *Engine) Demo(ctx context.Context, req DemoRequest, progress func(demo.Progress)) (demo.Result, error) {
	return demo.Run(ctx, req.Provider, progress)
}
