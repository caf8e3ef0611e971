package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// FormatVersion is raised by every change that an older build could misread.
const FormatVersion = 1

const (
	formatFile = "FORMAT"
	formatLine = "reasonix-mount store %d\n"
	recordsDir = "records"
	chunksDir  = "chunks"

	// newFormatFile stands in a store until it is completely made.
	newFormatFile = formatFile + ".new"
)

// checkFormat reports whether dir holds a store that this build can open.
func checkFormat(dir string) (exists bool, err error) {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil || version < 1 {
		return false, corruptf("%s is unreadable", formatFile)
	}
	if version > FormatVersion {
		return false, fmt.Errorf("%w: format %d, this build reads %d", ErrNewerFormat, version, FormatVersion)
	}
	// Without its manifest Badger would start empty and delete every table.
	for _, name := range slices.Concat(journalFiles[:], []string{recordsDir + "/MANIFEST", chunksDir + "/MANIFEST"}) {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return false, corruptf("%w", err)
		}
	}
	return true, nil
}

// beginFormat readies dir for a new store, clearing one that was left half made.
func beginFormat(dir string) error {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	for _, name := range slices.Concat(journalFiles[:], []string{recordsDir, chunksDir}) {
		switch {
		case !exists(name):
		case exists(newFormatFile):
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return err
			}
		case exists(journalFiles[0]) || exists(journalFiles[1]):
			return corruptf("%s is missing", formatFile)
		default:
			return ErrNotAStore
		}
	}
	file, err := os.OpenFile(filepath.Join(dir, newFormatFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, formatLine, FormatVersion)
	return errors.Join(err, file.Close())
}

// finishFormat makes the store in dir count as existing.
func finishFormat(dir *os.File) error {
	if err := os.Rename(filepath.Join(dir.Name(), newFormatFile), filepath.Join(dir.Name(), formatFile)); err != nil {
		return err
	}
	return dir.Sync()
}
