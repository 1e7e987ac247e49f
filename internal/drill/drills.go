package drill

import (
	"fmt"
	"slices"
	"strings"
)

// Info describes a drill.
type Info struct {
	Name    string
	Does    string
	Expects string
}

// A phase groups drills that can share one watch for late effects. A kill or a
// blocked queue could hide an earlier event's late effect, so each phase's watch
// runs out before the next phase starts.
type phase int

const (
	calm phase = iota
	crashing
	poisoning
)

type definition struct {
	Info
	phase  phase
	want   Evidence
	needs  []need
	script func(*trial)
}

func definitions() []definition {
	return []definition{
		deliverDrill(), storageDownDrill(), lostReplyDrill(), workerStoppedDrill(), forgedDrill(),
		undispatchedDrill(), duplicatesDrill(), killAfterAckDrill(), killSweepDrill(), outOfOrderDrill(),
		staleDrill(), poisonDrill(), burstDrill(),
	}
}

// All lists the drills.
func All() []Info {
	var all []Info
	for _, d := range definitions() {
		all = append(all, d.Info)
	}
	return all
}

// choose returns the named drills, or all of them for no names.
func choose(names []string) ([]definition, error) {
	all := definitions()
	var known []string
	for _, d := range all {
		known = append(known, d.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no drill named %q; the drills are %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(d definition) bool { return len(names) > 0 && !slices.Contains(names, d.Name) }), nil
}

// A need says what stands in a drill's way, or returns nil.
type need func(*plan) *obstacle

type obstacle struct{ why, advice string }

func (d *definition) obstacle(p *plan) *obstacle {
	for _, check := range append([]need{needEffects}, d.needs...) {
		if o := check(p); o != nil {
			return o
		}
	}
	return nil
}

func needEffects(p *plan) *obstacle {
	if p.settings.Effects != nil {
		return nil
	}
	return &obstacle{"nothing tells whether an event took effect",
		"Add [drill.effects] with a query that counts what one event did, such as the shipments for :object_id."}
}

func needRole(role string) need {
	return func(p *plan) *obstacle {
		if len(p.named(role)) > 0 {
			return nil
		}
		return &obstacle{"Hookdrill does not run the app's " + role,
			fmt.Sprintf("If the app has one, add a [[process]] with role = %q and the command that runs it.", role)}
	}
}

func needSecret(p *plan) *obstacle {
	if !p.provider.Signs() || p.signs() {
		return nil
	}
	return &obstacle{"there is no secret to sign with", "Add secret_env to the endpoint."}
}
