// Package datadir knows where Hookdrill keeps its data and who owns it.
package datadir

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"
)

// Variable names the data folder when no flag does.
const Variable = "HOOKDRILL_DATA"

// ErrOwned is returned by Lock while another process owns the folder.
var ErrOwned = errors.New("another Hookdrill owns this data folder")

// A Dir is the absolute path of a data folder.
type Dir string

// Locate returns the named folder, or else the one in HOOKDRILL_DATA, or else
// the user's own. It creates nothing.
func Locate(named string) (Dir, error) {
	path, err := filepath.Abs(cmp.Or(named, os.Getenv(Variable), filepath.Join(xdg.DataHome, "hookdrill")))
	return Dir(path), err
}

// Join returns a path inside the folder.
func (d Dir) Join(name string) string { return filepath.Join(string(d), name) }

// Database is the SQLite file.
func (d Dir) Database() string { return d.Join("hookdrill.db") }

// Providers holds the user's own provider definitions.
func (d Dir) Providers() string { return d.Join("providers") }

// Keys holds the local test keys.
func (d Dir) Keys() string { return d.Join("keys") }

// Lock creates the folder if need be and makes the caller its owner until
// unlock is called or the process ends.
func (d Dir) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock := flock.New(d.Join("owner.lock"), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return nil, ErrOwned
	}
	return func() { _ = lock.Unlock() }, nil
}

// Socket returns the path of the owner's control socket, in a folder that only
// this user can enter.
func (d Dir) Socket() (string, error) {
	const longestSocketPath = 100
	folder := d.Join("run")
	if len(folder)+len("/control") > longestSocketPath {
		resolved, err := filepath.EvalSymlinks(string(d))
		if err != nil {
			return "", err
		}
		folder = filepath.Join(shortTemp(), fmt.Sprintf("hookdrill-%d-%.8x", os.Getuid(), sha256.Sum256([]byte(resolved))))
	}
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("create the control socket's folder: %w", err)
	}
	return filepath.Join(folder, "control"), checkPrivate(folder)
}

// WriteFile replaces a file, readable by its owner only, so that a crash leaves
// either the old content or the new.
func WriteFile(path string, content []byte) error {
	return Replace(path, func(f *os.File) error {
		_, err := f.Write(content)
		return err
	})
}

// Replace is WriteFile for content that write produces. If write fails, path is untouched.
func Replace(path string, write func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("write %s: %w", path, cause.Err)
	} else if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
