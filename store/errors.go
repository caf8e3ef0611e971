package store

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

var (
	// ErrInUse is returned by Open when another process has the store open.
	ErrInUse = errors.New("the store is in use by another process")

	// ErrNewerFormat is returned by Open, which then has changed nothing, for a
	// store that a later release wrote.
	ErrNewerFormat = errors.New("the store was written by a newer reasonix-mount")

	// ErrNotAStore is returned by Open for a directory that holds other files.
	ErrNotAStore = errors.New("the directory holds other files where the store would put its own")

	// ErrCorrupt is returned when stored data is missing or fails its checksum.
	ErrCorrupt = errors.New("the store is damaged")

	// ErrFull is returned by Room while the store's disk is nearly full.
	ErrFull = fmt.Errorf("the store's disk is full: %w", syscall.ENOSPC)
)

func corruptf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}

// openError tells a machine that refuses from a store that is damaged. Badger
// flattens its causes into text, so the text is all there is to go by.
func openError(err error) error {
	for _, refusal := range []syscall.Errno{
		syscall.ENOSPC, syscall.EDQUOT, syscall.EACCES, syscall.EROFS, syscall.EMFILE, syscall.ENOMEM,
	} {
		if strings.Contains(err.Error(), refusal.Error()) {
			return fmt.Errorf("open the database: %w", refusal)
		}
	}
	cause, _, _ := strings.Cut(err.Error(), "\n") // the rest is a stack trace
	return corruptf("%s", cause)
}
