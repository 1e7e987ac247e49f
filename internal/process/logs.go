package process

import (
	"regexp"
	"slices"
	"time"
)

const (
	keptLines   = 5000    // of each process
	maxLineSize = 8 << 10 // the rest of a longer line is dropped
)

// A Line is one line of a process's standard output or error. Its text is
// untrusted: show it through capture.Printable.
type Line struct {
	At      time.Time
	Process string
	Text    string
	Event   bool // Hookdrill's own record of a change, such as "killed"
}

// A ring keeps the latest lines.
type ring struct {
	lines  []Line
	oldest int
}

func (r *ring) add(line Line) {
	if len(r.lines) < keptLines {
		r.lines = append(r.lines, line)
		return
	}
	r.lines[r.oldest] = line
	r.oldest = (r.oldest + 1) % keptLines
}

func (r *ring) between(from, to time.Time) []Line {
	var lines []Line
	for i := range r.lines {
		line := r.lines[(r.oldest+i)%len(r.lines)]
		if !line.At.Before(from) && (to.IsZero() || !line.At.After(to)) {
			lines = append(lines, line)
		}
	}
	return lines
}

// A watch waits for lines that match.
type watch struct {
	process string
	pattern *regexp.Regexp
	matched func()
}

// Logs returns the kept lines of one process, or of all for "", oldest first.
// A zero time leaves that end of the period open.
func (s *Supervisor) Logs(name string, from, to time.Time) []Line {
	var lines []Line
	s.logMu.Lock()
	for _, p := range s.processes {
		if name == "" || name == p.spec.Name {
			lines = append(lines, p.log.between(from, to)...)
		}
	}
	s.logMu.Unlock()
	slices.SortStableFunc(lines, func(a, b Line) int { return a.At.Compare(b.At) })
	return lines
}

// OnLog calls matched for each later line of the process (any, for "") that
// the pattern matches, until cancelled. Each call has a goroutine of its own,
// so it may kill the process.
func (s *Supervisor) OnLog(name string, pattern *regexp.Regexp, matched func()) (cancel func()) {
	w := &watch{name, pattern, matched}
	s.logMu.Lock()
	defer s.logMu.Unlock()
	s.watches[w] = struct{}{}
	return func() {
		s.logMu.Lock()
		defer s.logMu.Unlock()
		delete(s.watches, w)
	}
}

func (s *Supervisor) record(p *managed, text string, event bool) {
	line := Line{Process: p.spec.Name, Text: text, Event: event}
	if s.options.Mask != nil {
		line.Text = s.options.Mask(text)
	}
	s.logMu.Lock()
	line.At = time.Now()
	p.log.add(line)
	for w := range s.watches {
		if !event && (w.process == "" || w.process == line.Process) && w.pattern.MatchString(text) {
			s.work.Go(w.matched)
		}
	}
	s.logMu.Unlock()
	if s.options.OnLine != nil {
		s.options.OnLine(line)
	}
}

// lastWords quotes the end of what a process has printed since a time.
func (s *Supervisor) lastWords(p *managed, since time.Time) string {
	var texts []string
	for _, line := range s.Logs(p.spec.Name, since, time.Time{}) {
		if !line.Event {
			texts = append(texts, line.Text)
		}
	}
	return quote(texts)
}
