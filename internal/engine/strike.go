package engine

import (
	"fmt"
	"sync"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/process"
)

// logWait is how long after the reply a kill at a log line still waits for it.
const logWait = 30 * time.Second

// A strike is a kill or a pause that happens at most once for a trip.
type strike struct {
	engine     *Engine
	supervisor *process.Supervisor
	fault      *fault.Fault
	captureID  int64
	once       sync.Once
	done       chan struct{}
}

// armStrikes hooks the trip's kills and pauses into its call. finish is called after the last reply.
func (e *Engine) armStrikes(t *trip, call *forward.Call) (finish func()) {
	finish = func() {}
	for _, f := range t.plan {
		if f.Process == "" {
			continue
		}
		s := &strike{engine: e, supervisor: e.current().supervisor, fault: f, captureID: t.capture.ID, done: make(chan struct{})}
		after := s.miss("nothing reached the app")
		switch {
		case s.supervisor == nil:
			after = s.miss("its file has been closed")
		case f.Kind == fault.Pause || f.Point == fault.BeforeSend:
			call.BeforeSend = then(call.BeforeSend, s.fire)
		case f.Point == fault.Sent && f.Wait == 0:
			call.Sent = then(call.Sent, s.fire)
		case f.Point == fault.Sent:
			var sent sync.Once
			call.Sent = then(call.Sent, func() { sent.Do(s.fireLater) })
			miss := after
			after = func() { sent.Do(miss) }
		case f.Point == fault.Acked:
			call.Replied = s.onAcknowledgement(t, call)
			after = s.miss("the app did not acknowledge")
		case f.Point == fault.LogLine:
			after = s.onLog()
		}
		finish = then(finish, after)
	}
	return finish
}

func then(first, second func()) func() {
	if first == nil {
		return second
	}
	return func() {
		first()
		second()
	}
}

func (s *strike) onAcknowledgement(t *trip, call *forward.Call) func(capture.Reply) {
	earlier := call.Replied
	return func(reply capture.Reply) {
		if earlier != nil {
			earlier(reply)
		}
		if t.provider.Judge(call.Request, reply, 0).Acknowledged {
			s.fire()
		}
	}
}

func (s *strike) fireLater() {
	e := s.engine
	e.spawn(func() {
		if sleep(e.ctx, s.fault.Wait) {
			s.fire()
		}
	})
}

func (s *strike) onLog() (after func()) {
	e := s.engine
	cancel := s.supervisor.OnLog(s.fault.Process, s.fault.Pattern, s.fire)
	return func() {
		e.spawn(func() {
			defer cancel()
			waitFor(e.ctx, s.done, logWait)
			s.miss("no log line matched")()
		})
	}
}

func (s *strike) miss(why string) func() {
	return func() { s.once.Do(func() { s.note(time.Now(), s.fault.Name+" did not fire: "+why) }) }
}

func (s *strike) fire() {
	s.once.Do(func() {
		defer close(s.done)
		e, name, at := s.engine, s.fault.Process, time.Now()
		act := s.supervisor.Kill
		if s.fault.Kind == fault.Pause {
			act = s.supervisor.Pause
		}
		if err := act(name); err != nil {
			s.note(at, fmt.Sprintf("%s did not fire: %v", s.fault.Name, err))
			return
		}
		if s.fault.Kind == fault.Pause {
			e.frozen.Store(name, e.faults.IDOf(s.fault))
		}
		s.note(at, s.fault.Name+" fired")
		if s.fault.For > 0 {
			e.spawn(s.bringBack)
		}
	})
}

func (s *strike) bringBack() {
	if e := s.engine; sleep(e.ctx, s.fault.For) {
		e.frozen.Delete(s.fault.Process)
		if err := s.supervisor.Start(e.ctx, s.fault.Process); err != nil && e.ctx.Err() == nil {
			e.notify(Failure, err.Error())
		}
	}
}

func (s *strike) note(at time.Time, text string) {
	if s.captureID != 0 {
		if err := s.engine.writer.Mark(s.captureID, capture.Mark{At: at, Kind: capture.MarkFault, Text: text}); err != nil {
			s.engine.trouble(err)
		}
	}
	s.engine.notify(Info, text)
}
