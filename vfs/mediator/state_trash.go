package mediator

import (
	"errors"
	"path"
	"strings"
	"syscall"
)

// trashAt returns the directory of the trash at p, or else its entry of that name.
func (m *Mediator) trashAt(p string) (*trashDir, *trashed) {
	dir, e := m.past.trash.dir(p), m.past.trash.find(p)
	if dir != nil && (dir.count > 0 || e == nil) {
		return dir, nil
	}
	return nil, e
}

func (m *Mediator) statTrash(p string) (StateFile, error) {
	m.mu.Lock()
	dir, e := m.trashAt(p)
	m.mu.Unlock()
	switch {
	case dir != nil:
		return stateDirectory(), nil
	case e == nil:
		return StateFile{}, syscall.ENOENT
	}
	return m.editionFile(subject{path: p, node: e.Node, deleted: e}.current(), e.At, m.asBytes), nil
}

func (m *Mediator) listTrash(p string) (entries []StateEntry, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir := m.past.trash.dir(p)
	if dir == nil {
		return nil, nil
	}
	for name, sub := range dir.dirs {
		if sub.count > 0 {
			entries = append(entries, StateEntry{name, true})
		}
	}
	for _, deleted := range dir.files {
		for _, e := range deleted {
			entries = append(entries, StateEntry{Name: path.Base(m.past.trash.nameOf(e))})
		}
	}
	return entries, nil
}

func (m *Mediator) removeTrash(p string) error {
	return m.transact(func(tx *txn) error {
		switch dir, e := m.trashAt(p); {
		case e != nil:
			tx.takeOut(e)
			tx.letFall(e.Node)
		case dir == nil:
			return syscall.ENOENT
		case dir.count > 0:
			return syscall.ENOTEMPTY
		default:
			delete(m.past.trash.dir(path.Dir(p)).dirs, path.Base(p))
		}
		return nil
	})
}

// StateRestore moves a file or directory out of the trash, to a name in a
// directory of the tree. A file that it replaces goes to the trash.
func (m *Mediator) StateRestore(p string, dirID uint64, name string, replace bool) error {
	from, inTrash := strings.CutPrefix(p, "trash/")
	if !inTrash {
		return syscall.EPERM
	}
	m.beforeListing()
	defer m.holdContent()()
	var restored []string
	err := m.transact(func(tx *txn) error {
		target, err := m.directory(dirID, name)
		if err != nil {
			return err
		}
		to := m.pathIn(target, name)
		dir, e := m.trashAt(from)
		switch standing := target.child(name); {
		case e != nil:
			restored = []string{to}
			return tx.putBack(e, to, replace)
		case dir == nil || dir.count == 0:
			return syscall.ENOENT
		case standing != nil && (!standing.IsDir() || standing.listsAnything()):
			return syscall.ENOTEMPTY
		}
		for _, e := range m.lastEntries(dir) {
			restored = append(restored, to+strings.TrimPrefix(e.Path, from))
			if err := tx.putBack(e, restored[len(restored)-1], false); err != nil && !errors.Is(err, syscall.ENOENT) {
				return err
			}
		}
		return nil
	})
	if err == nil {
		_, err = m.reviveSessions(restored)
	}
	return err
}
