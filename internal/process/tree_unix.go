//go:build linux || darwin

package process

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// guardScript ends a tree when Hookdrill dies in any way, as that closes its
// input. Each line that it reads lists the tree's other process groups.
const guardScript = `trap '' HUP INT TERM
while read -r line; do groups=$line; done
kill -s KILL -- $groups 0`

// A tree is a command with all its descendants: one process group, and any
// groups that those descendants went on to make.
//
// The first group is led by a guard, which is reaped last, so that group's id
// cannot pass to a stranger while we still signal it.
type tree struct {
	guard   *exec.Cmd
	toGuard io.WriteCloser

	surveying sync.Mutex // held for the slow part, so that mu never is

	mu     sync.Mutex
	groups []int // the guard's first; nil once released
}

// An entry is one live process in the system's table.
type entry struct {
	pid, parent, group int
	active             bool // able to run: not stopped
}

func shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

func startTree(cmd *exec.Cmd) (*tree, error) {
	t := &tree{guard: shell(guardScript)}
	t.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	t.guard.Dir, t.guard.Env = "/", []string{}
	var err error
	if t.toGuard, err = t.guard.StdinPipe(); err != nil {
		return nil, err
	}
	if err := t.guard.Start(); err != nil {
		return nil, err
	}
	t.groups = []int{t.guard.Process.Pid}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: t.guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		t.release()
		return nil, err
	}
	return t, nil
}

// signal reaches every known group. A group that has just emptied refuses the
// signal, so callers judge the result by a survey.
func (t *tree) signal(sig syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, group := range t.groups {
		_ = syscall.Kill(-group, sig)
	}
	if sig == syscall.SIGSTOP && t.groups != nil {
		_ = syscall.Kill(t.groups[0], syscall.SIGCONT) // the guard stays on watch
	}
}

// survey counts the tree's processes, and adopts the groups that they have made.
func (t *tree) survey() (census, error) {
	t.surveying.Lock()
	defer t.surveying.Unlock()
	t.mu.Lock()
	known := t.groups
	t.mu.Unlock()
	if known == nil {
		return census{}, nil
	}
	table, err := processTable()
	if err != nil {
		return census{}, fmt.Errorf("list processes: %w", err)
	}
	found, groups := members(table, known)

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.groups != nil && !slices.Equal(groups, known) {
		t.groups = groups
		var line strings.Builder
		for _, group := range groups[1:] {
			fmt.Fprintf(&line, " -%d", group)
		}
		_, _ = fmt.Fprintln(t.toGuard, line.String()) // fails only if the guard was killed with its group
	}
	return found, nil
}

// members finds the processes in the known groups, and in groups led by their
// children. It leaves out the guard, and groups that have emptied.
func members(table []entry, known []int) (found census, groups []int) {
	byGroup, ledByChildOf := map[int][]entry{}, map[int][]int{}
	for _, e := range table {
		byGroup[e.group] = append(byGroup[e.group], e)
		if e.pid == e.group {
			ledByChildOf[e.parent] = append(ledByChildOf[e.parent], e.group)
		}
	}
	for queue := slices.Clone(known); len(queue) > 0; queue = queue[1:] {
		group := queue[0]
		entries := byGroup[group]
		delete(byGroup, group)
		if len(entries) > 0 || group == known[0] {
			groups = append(groups, group)
		}
		for _, e := range entries {
			if e.pid == known[0] {
				continue
			}
			queue = append(queue, ledByChildOf[e.pid]...)
			found.alive++
			if e.active {
				found.active++
			}
			found.grew = found.grew || !slices.Contains(known, group)
		}
	}
	return found, groups
}

// pause stops the known groups at once, then those that it finds below them.
func (t *tree) pause() error {
	for {
		t.signal(syscall.SIGSTOP)
		if found, err := t.survey(); err != nil || !found.grew {
			return err
		}
	}
}

func (t *tree) resume() error {
	t.signal(syscall.SIGCONT)
	return nil
}

// terminate asks the tree to finish.
func (t *tree) terminate() error {
	_, err := t.survey()
	t.signal(syscall.SIGTERM)
	t.signal(syscall.SIGCONT)
	return err
}

// kill freezes the tree first: a dead parent no longer leads to its children.
func (t *tree) kill() error {
	err := t.pause()
	t.signal(syscall.SIGKILL)
	return err
}

// release lets go of the tree, leaving alone whatever still runs in it.
func (t *tree) release() {
	t.mu.Lock()
	t.groups = nil
	t.mu.Unlock()
	_ = t.guard.Process.Kill()
	_ = t.guard.Wait() // reports the kill, and closes toGuard
}
