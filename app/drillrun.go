package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/drill"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// report may be called from any goroutine.
func (p *drillsPage) report(run string, progress drill.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.news = append(p.news, drillRow{run, progress})
}

// collect runs on every tick. Until the user picks a row, the first failure is shown.
func (p *drillsPage) collect() {
	p.mu.Lock()
	news := p.news
	p.news = nil
	p.mu.Unlock()
	for _, n := range news {
		if n.Drill == "" {
			continue
		}
		if !slices.ContainsFunc(p.rows, func(row drillRow) bool { return row.run == n.run }) {
			p.rows = append(p.rows, drillRow{run: n.run})
		}
		i := slices.IndexFunc(p.rows, func(row drillRow) bool { return row.run == n.run && row.Drill == n.Drill })
		if i < 0 {
			i, p.rows = len(p.rows), append(p.rows, n)
		}
		p.rows[i] = n
		if failed := n.Result != nil && n.Result.Verdict == drill.Fail; failed && !p.chosen {
			p.table.Select(i)
		}
	}
	if len(news) > 0 {
		p.table.Refresh()
		p.show()
	}
}

// start carries out runs. A drill that is not among the rows joins them when it is announced.
func (p *drillsPage) start(rows []drillRow, work func(context.Context, *job) ([]*drill.Report, error)) {
	if p.running {
		return
	}
	p.running, p.chosen, p.file, p.reports, p.rows = true, false, p.status.File, nil, rows
	p.table.Mark(-1)
	p.show()
	runJob(p.shell, p.T("Running drills"), func(ctx context.Context, j *job) ([]*drill.Report, error) {
		defer p.post(func() {
			p.collect()
			p.running = false
			p.table.Refresh()
			p.show()
		})
		return work(ctx, j)
	}, func(reports []*drill.Report) {
		p.reports = reports
		if !p.chosen {
			p.table.Select(slices.IndexFunc(p.rows, func(row drillRow) bool { return row.Result != nil }))
		}
		p.show()
	})
}

// tally counts a run's drills for its job.
func tally(j *job, progress drill.Progress) {
	if progress.Drill != "" && progress.Stage == drill.Waiting {
		j.total.Add(1)
	} else if progress.Result != nil {
		j.done.Add(1)
	}
}

func (p *drillsPage) runAll() { p.run(nil) }

func (p *drillsPage) runSelected() {
	var names []string
	for _, i := range p.table.Selection() {
		if name := p.rows[i].Drill; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	p.run(names)
}

// withFile runs an action once the open file's commands, as they are now, have been agreed to.
func (p *drillsPage) withFile(action func(engine.DrillRequest)) {
	var r reader
	request := engine.DrillRequest{File: p.status.File, AllowRemote: p.remote.On()}
	request.Seed = read(&r, p.seed, func(s string) (uint64, error) { return strconv.ParseUint(s, 10, 64) }, p.F("%s must be a whole number.", p.T("Seed")))
	switch {
	case r.err != nil:
		p.fail(r.err)
	case p.status.File == "":
		p.chooseFile()
	default:
		fetch(p.shell, inspect(p.status.File), func(info engine.FileInfo) {
			named := p.status.Settings.File != info.Path // on the command line, which is consent
			if p.status.FileAgreed && (named || info.Digest == p.status.Settings.Agreed) {
				action(request)
			} else {
				p.agree(info, func() { action(request) })
			}
		})
	}
}

func (p *drillsPage) run(names []string) {
	p.withFile(func(request engine.DrillRequest) {
		request.Names = names
		p.start(everyDrill(), func(ctx context.Context, j *job) ([]*drill.Report, error) {
			report, err := p.session.Drill(ctx, request, func(progress drill.Progress) {
				tally(j, progress)
				p.report("", progress)
			})
			return []*drill.Report{&report}, err
		})
	})
}

func (p *drillsPage) runDemo() {
	p.start(nil, func(ctx context.Context, j *job) ([]*drill.Report, error) {
		result, err := p.session.Demo(ctx, engine.DemoRequest{}, func(progress demo.Progress) {
			tally(j, progress.Progress)
			p.report(progress.Shop, progress.Progress)
		})
		return []*drill.Report{&result.Buggy, &result.Mended}, err
	})
}

func (p *drillsPage) check() {
	p.withFile(func(request engine.DrillRequest) {
		runJob(p.shell, p.T("Checking…"), func(ctx context.Context, _ *job) ([]drill.Check, error) { return p.session.CheckDrills(ctx, request) }, p.showChecks)
	})
}

func (p *drillsPage) saveReports() {
	reports := p.reports
	p.saveAs(p.T("Save the report"), "drills.html", p.T("A self-contained HTML page; JUnit if the name ends in .xml, JSON lines if in .json."), func(_ context.Context, path string) error {
		return datadir.Replace(path, func(file *os.File) error {
			switch last := reports[len(reports)-1]; strings.ToLower(filepath.Ext(path)) {
			case ".xml":
				return drill.WriteJUnit(file, last)
			case ".json":
				return drill.WriteJSON(file, last)
			}
			return drill.WriteHTML(file, reports...)
		})
	})
}
