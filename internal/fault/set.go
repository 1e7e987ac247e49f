package fault

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// A Set holds armed faults. The zero value is empty and safe for concurrent use.
type Set struct {
	mu     sync.Mutex
	armed  []*armed
	spent  []*armed // the latest that were used up
	lastID int
}

type armed struct {
	*Fault
	id     int
	fired  int
	random *rand.Rand
}

// Armed describes a fault in a set.
type Armed struct {
	ID        int
	Kind      Kind
	Spec      string // arms the same again
	Fired     int
	Remaining int // 0 when it stays until cleared
}

// Arm adds a fault. One with a probability and no seed is given one.
func (s *Set) Arm(f *Fault) Armed {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.Probability > 0 && f.Seed == 0 {
		f.Seed = 1 + rand.Uint64N(999_999)
	}
	s.lastID++
	a := &armed{Fault: f, id: s.lastID, random: rand.New(rand.NewPCG(f.Seed, 0))}
	s.armed = append(s.armed, a)
	return a.describe()
}

func (a *armed) describe() Armed {
	return Armed{ID: a.id, Kind: a.Kind, Spec: a.String(), Fired: a.fired, Remaining: max(0, a.Next-a.fired)}
}

// List returns what is armed, oldest first.
func (s *Set) List() []Armed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return describe(s.armed)
}

// History is List, after the faults that have been used up.
func (s *Set) History() []Armed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return describe(slices.Concat(s.spent, s.armed))
}

func describe(faults []*armed) (list []Armed) {
	for _, a := range faults {
		list = append(list, a.describe())
	}
	return list
}

// IDOf returns the id of a fault in the set's history, or 0.
func (s *Set) IDOf(f *Fault) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range slices.Concat(s.spent, s.armed) {
		if a.Fault == f {
			return a.id
		}
	}
	return 0
}

// Clear disarms the faults with these ids, or all if none is given, and returns how many.
func (s *Set) Clear(ids ...int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.armed)
	s.armed = slices.DeleteFunc(s.armed, func(a *armed) bool { return len(ids) == 0 || slices.Contains(ids, a.id) })
	return before - len(s.armed)
}

// A Plan is the faults that fire for one request.
type Plan []*Fault

// Find returns the plan's first fault of a kind, or nil.
func (p Plan) Find(kind Kind) *Fault {
	if i := slices.IndexFunc(p, func(f *Fault) bool { return f.Kind == kind }); i >= 0 {
		return p[i]
	}
	return nil
}

// Decide picks the faults for one request, among the kinds that possible
// allows. attempt gives its attempt number, and is called only if that matters.
// The same seeds and the same requests in the same order give the same plans.
func (s *Set) Decide(c *capture.Capture, attempt func() int, possible func(Kind) bool) Plan {
	s.mu.Lock()
	candidates := slices.Clone(s.armed)
	s.mu.Unlock()
	// Queries can be slow, so they run outside the lock.
	candidates = slices.DeleteFunc(candidates, func(a *armed) bool {
		return !possible(a.Kind) || !a.Query.Match(c) || a.Attempt > 0 && a.Attempt != attempt()
	})
	if len(candidates) == 0 {
		return nil
	}
	// A request that never goes out can use up no other fault, so those that stop it are asked first.
	others := slices.DeleteFunc(slices.Clone(candidates), (*armed).stops)
	candidates = append(slices.DeleteFunc(candidates, func(a *armed) bool { return !a.stops() }), others...)
	s.mu.Lock()
	defer s.mu.Unlock()
	var plan Plan
	for _, a := range candidates {
		// A second of one kind would do nothing, so it waits for a later request.
		idle := plan.Stopped() != nil || a.Process == "" && plan.Find(a.Kind) != nil
		if idle || !slices.Contains(s.armed, a) || a.Probability > 0 && a.random.Float64() >= a.Probability {
			continue
		}
		plan = append(plan, a.Fault)
		if a.fired++; a.fired == a.Next {
			s.armed = slices.DeleteFunc(s.armed, func(other *armed) bool { return other == a })
			s.spent = append(s.spent[max(0, len(s.spent)-99):], a)
		}
	}
	return plan
}

// Stopped returns the fault that keeps the request from the app, or nil.
func (p Plan) Stopped() *Fault {
	for _, f := range p {
		if f.stops() {
			return f
		}
	}
	return nil
}

func (f *Fault) stops() bool { return f.Kind == DropRequest || f.Kind == Status }
