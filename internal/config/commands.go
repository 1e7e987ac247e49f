package config

import (
	"maps"
	"slices"

	"github.com/hookdrill/hookdrill/internal/outage"
	"github.com/hookdrill/hookdrill/internal/probe"
)

// Commands lists every shell command that the file can run, for a user to agree
// to. The variables that it sets for a process can change what runs, so they are shown too.
func (f *File) Commands() []string {
	var commands []string
	for _, p := range f.Processes {
		line := p.Run
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(p.Env))) {
			line = name + "=" + p.Env[name] + " " + line
		}
		commands = append(commands, line)
	}
	if d := f.Drill; d != nil {
		commands = append(commands, d.Prepare)
		for _, p := range []*probe.Spec{d.Effects, d.Stored, d.State} {
			if p != nil {
				commands = append(commands, p.Run)
			}
		}
		for _, o := range []*outage.Spec{d.Storage, d.Queue} {
			if o != nil {
				commands = append(commands, o.Break, o.Mend)
			}
		}
	}
	return slices.DeleteFunc(commands, func(command string) bool { return command == "" })
}
