package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"reasonix-mount/store"
	"reasonix-mount/vfs/mirror/plain"
)

const (
	ownDir     = ".mount"
	markerFile = ownDir + "/store"
	stagingDir = ownDir + "/tmp"
	foldedDir  = ownDir + "/folded"

	// markerLine is followed by the store's path. Its length never changes, so
	// the marker is overwritten in place, at once and even on a full disk.
	markerLine = "reasonix-mount %s %020d\n"
)

// StoreOf returns the path of the store that last kept the unmounted directory dir.
func StoreOf(dir string) (storePath string, ok bool) {
	disk, err := plain.Open(dir)
	if err != nil {
		return "", false
	}
	defer disk.Close()
	marker, storePath, _ := readMarker(disk) // one that cannot be read names no store
	return storePath, marker != store.Marker{}
}

// readMarker returns the zero marker if there is none, or none that makes sense.
func readMarker(disk *plain.Dir) (marker store.Marker, storePath string, err error) {
	text, err := disk.ReadFile(markerFile, 2*unix.PathMax)
	if plain.Absent(err) {
		err = nil
	}
	line, storePath, _ := strings.Cut(string(text), "\n")
	if _, scanErr := fmt.Sscanf(line, "reasonix-mount %s %d", &marker.Store, &marker.Generation); scanErr != nil {
		return store.Marker{}, "", err
	}
	return marker, strings.TrimSuffix(storePath, "\n"), err
}

// paired reports whether the records describe this directory, and whether the
// marker needs no rewriting.
func (m *Mirror) paired() (trusted, current bool, err error) {
	if err := m.makeOwnDirs(); err != nil && !isFull(err) {
		return false, false, err
	}
	var storePath string
	if m.marker, storePath, err = readMarker(m.disk); err != nil {
		return false, false, err
	}
	pairing, found, err := store.Pairings.Get(m.st, "")
	if !found || err != nil {
		return false, false, err
	}
	trusted = m.marker == pairing.Marker || pairing.Replaced != nil && m.marker == *pairing.Replaced
	return trusted, trusted && pairing.Replaced == nil && storePath == m.st.Dir(), nil
}

// makeOwnDirs makes .mount and its staging folder, and leaves the root's times as they were.
func (m *Mirror) makeOwnDirs() error {
	own, err := m.disk.Lstat(ownDir)
	if err == nil && !isDir(stampOf(&own).Attr) {
		return fmt.Errorf("the name %s is needed for the mount's own files; rename that file", ownDir)
	}
	if err != nil {
		root, err := m.disk.Lstat(".")
		if err != nil {
			return err
		}
		if err := errors.Join(m.disk.Mkdir(ownDir), m.setAttr(".", stampOf(&root).Attr, root.Atim.Nano())); err != nil {
			return err
		}
	}
	if err := m.disk.Mkdir(stagingDir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// advance commits a new generation, makes all commits durable, and then
// writes the marker. So the disk is never ahead of the store.
func (m *Mirror) advance() error {
	tx := new(store.Tx)
	pairing, _, err := store.Pairings.Get(m.st, "")
	if err != nil {
		return err
	}
	next := store.Marker{Store: m.st.ID(), Generation: max(m.marker.Generation, pairing.Marker.Generation) + 1}
	store.Pairings.Put(tx, "", &store.Pairing{Marker: next, Replaced: &m.marker})
	if err := errors.Join(m.st.Commit(tx), m.st.Sync()); err != nil {
		return err
	}
	if err := m.writeMarker(next); isFull(err) {
		return nil // what is there stays accepted, and removals can go on to make room
	} else if err != nil {
		return err
	}
	m.marker = next
	store.Pairings.Put(tx, "", &store.Pairing{Marker: next})
	return m.st.Commit(tx)
}

func (m *Mirror) writeMarker(marker store.Marker) error {
	file, err := m.disk.OpenFile(markerFile, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		if plain.Absent(err) {
			err = errors.Join(err, m.makeOwnDirs()) // says why there is no .mount
		}
		return err
	}
	defer file.Close()
	n, err := fmt.Fprintf(file, markerLine+"%s\n", marker.Store, marker.Generation, m.st.Dir())
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(n)), m.disk.Sync([]string{markerFile}))
}
