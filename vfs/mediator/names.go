package mediator

import (
	"syscall"
	"time"

	"reasonix-mount/store"
)

// NewFile describes a file to make.
type NewFile struct {
	Mode, Rdev uint32
	Target     string // of a symbolic link
}

func (spec NewFile) node(c Caller, dir *file) store.Node {
	now := time.Now().UnixNano()
	node := store.Node{Mode: spec.Mode, Rdev: spec.Rdev, Target: spec.Target, UID: c.UID, GID: c.GID, Atime: now, Mtime: now, Ctime: now}
	if dir.Mode&syscall.S_ISGID != 0 {
		if node.GID = dir.GID; node.IsDir() {
			node.Mode |= syscall.S_ISGID
		}
	}
	return node
}

// Make adds a directory, a symbolic link or any other file, without opening it.
func (m *Mediator) Make(c Caller, dirID uint64, name string, spec NewFile) (e Entry, err error) {
	err = m.serve(func(tx *txn) error {
		f, err := tx.make(c, dirID, name, spec)
		if err == nil {
			e = m.entry(m.publicFace(f), true)
		}
		return err
	})
	return e, err
}

// freeName returns the directory in which name can be added.
func (m *Mediator) freeName(dirID uint64, name string) (*file, error) {
	dir, err := m.directory(dirID, name)
	if err != nil {
		return nil, err
	}
	if dir.child(name) != nil {
		return nil, syscall.EEXIST
	}
	return dir, m.room()
}

func (tx *txn) make(c Caller, dirID uint64, name string, spec NewFile) (*file, error) {
	dir, err := tx.m.freeName(dirID, name)
	if err != nil {
		return nil, err
	}
	f := tx.create(dir, name, spec.node(c, dir))
	tx.nameAppeared(dir, name, f)
	return f, nil
}

// maxLinks keeps a file's record, which lists its names, below what Badger takes.
const maxLinks = 1024

// Link gives a file one more name.
func (m *Mediator) Link(c Caller, id, dirID uint64, name string) (e Entry, err error) {
	err = m.serve(func(tx *txn) error {
		fc, err := m.face(id)
		if err != nil {
			return err
		}
		f, caller := fc.file, tx.identify(c)
		tx.awaitSaves(f)
		tx.hold(f)
		if err := tx.saveOwnWrites(f, caller); err != nil {
			return err
		}
		dir, err := m.freeName(dirID, name)
		if err != nil {
			return err
		}
		if len(f.Links) >= maxLinks {
			return syscall.EMLINK
		}
		tx.link(dir, name, f)
		f.Ctime = time.Now().UnixNano()
		tx.tookName(f, f.author)
		tx.recast(f, f.Snapshot(), caller)
		tx.attrsChanged(f)
		tx.nameAppeared(dir, name, f)
		e = m.entry(fc, !fc.retired && fc.role != roleWorking)
		return nil
	})
	return e, err
}

// holdEntry holds the file under a name, with all that was written to it and
// closed published. It returns nil if there is none.
func (tx *txn) holdEntry(dir *file, name string, caller *process) (*file, error) {
	for {
		f := dir.child(name)
		if f == nil {
			return nil, nil //nolint:nilnil // absence is no error here
		}
		tx.awaitSaves(f)
		if tx.hold(f); dir.child(name) == f {
			return f, tx.saveOwnWrites(f, caller)
		}
	}
}

// Unlink removes a name that is not a directory.
func (m *Mediator) Unlink(c Caller, dirID uint64, name string) error {
	m.beforeRemoving(name)
	return m.serve(func(tx *txn) error {
		caller := tx.identify(c)
		dir, err := m.directory(dirID, name)
		if err != nil {
			return err
		}
		f, err := tx.holdEntry(dir, name, caller)
		switch {
		case f == nil:
			return syscall.ENOENT
		case f.IsDir():
			return syscall.EISDIR
		case err != nil:
			f.edit = nil // it is being deleted, which a full disk must not prevent
		}
		tx.nameRemoved(dir, name, f, true)
		tx.vacate(entryName{dir, name}, f, caller)
		tx.remove(dir, name)
		tx.recast(f, f.Snapshot(), caller)
		f.Ctime = time.Now().UnixNano()
		tx.attrsChanged(f)
		return nil
	})
}

// Rmdir removes a directory that lists nothing.
func (m *Mediator) Rmdir(dirID uint64, name string) error {
	m.beforeListing()
	return m.serve(func(tx *txn) error {
		dir, err := m.directory(dirID, name)
		if err != nil {
			return err
		}
		f := dir.child(name)
		switch {
		case f == nil:
			return syscall.ENOENT
		case !f.IsDir():
			return syscall.ENOTDIR
		case f.listsAnything():
			return syscall.ENOTEMPTY
		}
		tx.removeTree(dir, name)
		return nil
	})
}

func (f *file) listsAnything() bool {
	for _, e := range f.dir.entries {
		if !e.file.Unlisted {
			return true
		}
	}
	return false
}

// removeTree removes a name and all below it, as rm -r does.
func (tx *txn) removeTree(dir *file, name string) {
	f := dir.child(name)
	if f.IsDir() {
		for child := range f.dir.entries {
			tx.removeTree(f, child)
		}
	}
	tx.nameRemoved(dir, name, f, true)
	tx.remove(dir, name)
}
