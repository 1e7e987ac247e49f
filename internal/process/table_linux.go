package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
)

func processTable() ([]entry, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	table := make([]entry, 0, len(names))
	var buf [512]byte
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		// Three system calls a process; os.ReadFile makes nine, on every kill.
		fd, err := syscall.Open("/proc/"+name+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			continue // it has just ended
		}
		n, _ := syscall.Read(fd, buf[:])
		_ = syscall.Close(fd)
		if e, ok := parseStat(pid, buf[:max(n, 0)]); ok {
			table = append(table, e)
		}
	}
	return table, nil
}

// parseStat reads a line of /proc/PID/stat, and reports whether the process is alive.
func parseStat(pid int, stat []byte) (entry, bool) {
	const state, parent, group, threads = 0, 1, 2, 17 // counted after the name, which may hold anything
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= threads {
		return entry{}, false
	}
	// A zombie's files stay open until its last thread has gone.
	if (fields[state] == "Z" || fields[state] == "X") && (fields[threads] == "1" || fields[threads] == "0") {
		return entry{}, false
	}
	e := entry{pid: pid, active: fields[state] == "R" || fields[state] == "S"}
	e.parent, _ = strconv.Atoi(fields[parent])
	e.group, _ = strconv.Atoi(fields[group])
	return e, true
}
