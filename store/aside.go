package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// lockDir keeps other processes out of the store until the result is closed.
func lockDir(dir string) (*os.File, error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(handle.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return handle, nil
	} else if errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrInUse
	}
	return nil, errors.Join(err, handle.Close())
}

// SetAside moves a store that does not open into a new folder within dir, whose
// path it returns. The next Open makes an empty store.
func SetAside(dir string) (aside string, err error) {
	handle, err := lockDir(dir)
	if err != nil {
		return "", err
	}
	defer handle.Close()
	if aside, err = os.MkdirTemp(dir, time.Now().Format("damaged-2006-01-02-")); err != nil {
		return "", err
	}
	// The format file goes last: if this is cut short, what is left still counts as damaged.
	for _, name := range slices.Concat([]string{recordsDir, chunksDir}, journalFiles[:], []string{formatFile}) {
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return "", err
		}
	}
	return aside, handle.Sync()
}
