//go:build unix

package datadir

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// shortTemp ignores TMPDIR, which can be long and can differ between a user's processes.
func shortTemp() string { return "/tmp" }

func checkPrivate(folder string) error {
	var info unix.Stat_t
	if err := unix.Lstat(folder, &info); err != nil {
		return err
	}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR || int(info.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder of this user's, so it cannot hold the control socket", folder)
	}
	return os.Chmod(folder, 0o700)
}

// Free returns how many more bytes the folder's disk can take.
func (d Dir) Free() (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(string(d), &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // the field types differ between systems
}
