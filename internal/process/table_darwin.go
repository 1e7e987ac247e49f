package process

import "golang.org/x/sys/unix"

func processTable() ([]entry, error) {
	const stopped, zombie = 4, 5 // SSTOP and SZOMB in sys/proc.h
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	table := make([]entry, 0, len(all))
	for i := range all {
		if p := &all[i]; p.Proc.P_stat != zombie {
			table = append(table, entry{
				pid: int(p.Proc.P_pid), parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid),
				active: p.Proc.P_stat != stopped,
			})
		}
	}
	return table, nil
}
