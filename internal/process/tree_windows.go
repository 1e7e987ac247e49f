package process

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A tree is a command with all its descendants: a job object. Windows ends the
// job when its handle closes, so also when Hookdrill dies.
type tree struct {
	mu        sync.Mutex
	job       windows.Handle // 0 once released
	suspended map[uint32]windows.Handle
}

func shell(line string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	// cmd.exe has quoting rules of its own: with /s it removes just the outer quotes.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return cmd
}

// startTree starts the command suspended, so that no child is born outside the job.
func startTree(cmd *exec.Cmd) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	t := &tree{job: job, suspended: map[uint32]windows.Handle{}}
	cmd.SysProcAttr.CreationFlags = windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW
	if err = t.limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err == nil {
		err = cmd.Start()
	}
	if err == nil {
		if err = t.admit(uint32(cmd.Process.Pid)); err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		t.release()
		return nil, err
	}
	return t, nil
}

func (t *tree) limit(flags uint32) error {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return err
}

func (t *tree) admit(pid uint32) error {
	h, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, pid)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(h)
	if err := windows.AssignProcessToJobObject(t.job, h); err != nil {
		return fmt.Errorf("assign to a job object: %w", err)
	}
	return callNT("NtResumeProcess", h)
}

func callNT(name string, process windows.Handle) error {
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc(name).Call(uintptr(process)); status != 0 {
		return fmt.Errorf("%s: %w", name, windows.NTStatus(status))
	}
	return nil
}

// pids lists the job's processes. The caller holds mu.
func (t *tree) pids() ([]uintptr, error) {
	if t.job == 0 {
		return nil, nil
	}
	list := new(struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		ids              [4096]uintptr
	})
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	return list.ids[:list.listed], nil
}

func (t *tree) survey() (census, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pids, err := t.pids()
	found := census{alive: len(pids)}
	for _, pid := range pids {
		if _, paused := t.suspended[uint32(pid)]; !paused {
			found.active++
		}
	}
	return found, err
}

// pause suspends each process once, going round again for any born meanwhile.
func (t *tree) pause() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for grew := true; grew; {
		grew = false
		pids, err := t.pids()
		if err != nil {
			return err
		}
		for _, pid := range pids {
			if _, done := t.suspended[uint32(pid)]; done {
				continue
			}
			h, err := windows.OpenProcess(windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
			if err != nil {
				continue // it has just ended
			}
			if callNT("NtSuspendProcess", h) != nil {
				_ = windows.CloseHandle(h)
				continue
			}
			t.suspended[uint32(pid)], grew = h, true
		}
	}
	return nil
}

func (t *tree) resume() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var errs []error
	for _, h := range t.suspended {
		errs = append(errs, callNT("NtResumeProcess", h), windows.CloseHandle(h))
	}
	clear(t.suspended)
	return errors.Join(errs...)
}

// terminate kills: Windows has no request to finish that reaches a program on another console.
func (t *tree) terminate() error { return t.kill() }

func (t *tree) kill() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job == 0 {
		return nil
	}
	return windows.TerminateJobObject(t.job, 1)
}

// release lets go of the tree, leaving alone whatever still runs in it.
func (t *tree) release() {
	_ = t.resume() // closes the handles of processes that were killed while paused
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.limit(0)
	_ = windows.CloseHandle(t.job)
	t.job = 0
}
