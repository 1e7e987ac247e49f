package datadir

import (
	"os"

	"golang.org/x/sys/windows"
)

func shortTemp() string { return os.TempDir() }

// checkPrivate relies on the user's profile, whose folders are private by inheritance.
func checkPrivate(string) error { return nil }

// Free returns how many more bytes the folder's disk can take.
func (d Dir) Free() (int64, error) {
	path, err := windows.UTF16PtrFromString(string(d))
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	return int64(free), err
}
