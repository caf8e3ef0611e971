package mediator

import (
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// pin is an open version under StateDir. It keeps its content from the
// collector, unless that is purged.
type pin struct {
	edition
	m    *Mediator
	text io.ReaderAt
}

// pinned must be called inside the holdContent in which e was found.
func (m *Mediator) pinned(e edition, text io.ReaderAt) StateReader {
	p := &pin{e, m, text}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.past.pins[p] = struct{}{}
	return p
}

func (p *pin) ReadAt(buf []byte, offset int64) (int, error) {
	defer p.m.holdContent()()
	p.m.mu.Lock()
	_, kept := p.m.past.pins[p]
	p.m.mu.Unlock()
	if !kept {
		return 0, syscall.ESTALE
	}
	return p.text.ReadAt(buf, offset)
}

func (p *pin) Close() {
	p.m.mu.Lock()
	defer p.m.mu.Unlock()
	delete(p.m.past.pins, p)
}

// editionFile shows a version. Its content may be collected before it is
// opened, so it is looked up again then.
func (m *Mediator) editionFile(e edition, modified int64, read func(edition) (*io.SectionReader, error)) StateFile {
	text, unreadable := read(e)
	file := StateFile{Modified: timeOf(modified)}
	if unreadable == nil {
		file.Size = text.Size()
	}
	file.Open = func() (StateReader, error) {
		defer m.holdContent()()
		s, found := m.findFile(e.path)
		if e.deleted != nil {
			m.mu.Lock()
			s, found = e.subject, m.past.trash.holds(e.deleted)
			m.mu.Unlock()
		}
		if !found || s.node.History.ID != e.node.History.ID {
			return nil, syscall.ESTALE
		}
		s.session = e.session
		again, err := m.editionOf(s, e.revision)
		if err != nil {
			return nil, stateError(err)
		}
		again.size = min(again.size, e.size) // the newest version may have grown
		text, err := read(again)
		if err != nil {
			return nil, err
		}
		return m.pinned(again, text), nil
	}
	return file
}

func (m *Mediator) asBytes(e edition) (*io.SectionReader, error) { return m.bytesOf(e), nil }

// isDirectory reports whether p is a directory of the tree or of the trash.
func (m *Mediator) isDirectory(p string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.resolve(p)
	return f != nil && f.IsDir() || m.past.trash.dir(p) != nil
}

// listTree lists the entries of a directory that show leads to. show returns the
// name under which it shows a listed file or directory, or "".
func (m *Mediator) listTree(p string, show func(dir *file, name string) StateEntry) (entries []StateEntry) {
	var leads func(dir *file) bool
	shown := func(dir *file, name string) StateEntry {
		f := dir.child(name)
		if f.Unlisted {
			return StateEntry{}
		}
		entry := show(dir, name)
		if entry.Name == "" && f.IsDir() && leads(f) {
			return StateEntry{name, true}
		}
		return entry
	}
	leads = func(dir *file) bool {
		for name := range dir.dir.entries {
			if shown(dir, name).Name != "" {
				return true
			}
		}
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if dir := m.resolve(p); dir != nil && dir.IsDir() {
		for name := range dir.dir.entries {
			if entry := shown(dir, name); entry.Name != "" {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// In history, a file is a directory of its revisions. That of a deleted file
// opens by name.
func (m *Mediator) versioned(p string) (subject, bool) {
	s, found := m.findFile(p)
	return s, found && s.node.History.ID != 0 && keepsPast(p)
}

func (m *Mediator) statHistory(p string) (StateFile, error) {
	defer m.holdContent()()
	if s, ok := m.versioned(path.Dir(p)); ok && !m.isDirectory(s.path) {
		revision, err := strconv.ParseUint(path.Base(p), 10, 64)
		if err != nil || path.Base(p)[0] == '0' {
			return StateFile{}, syscall.ENOENT
		}
		e, err := m.editionOf(s, revision)
		if err != nil {
			return StateFile{}, err
		}
		v, _, err := store.Versions.Get(m.store, store.KeyOf(s.node.History.ID, revision))
		return m.editionFile(e, v.At, m.asBytes), err
	}
	if _, ok := m.versioned(p); ok || m.isDirectory(p) {
		return stateDirectory(), nil
	}
	return StateFile{}, syscall.ENOENT
}

func (m *Mediator) listHistory(p string) (entries []StateEntry, err error) {
	if s, ok := m.versioned(p); ok && !m.isDirectory(p) {
		err = store.Versions.Scan(m.store, store.KeyOf(s.node.History.ID), func(key store.Key, _ store.Version) error {
			entries = append(entries, StateEntry{Name: strconv.FormatUint(key.Number(1), 10)})
			return nil
		})
		return entries, err
	}
	return m.listTree(p, func(dir *file, name string) StateEntry {
		if dir.child(name).History.ID == 0 || !keepsPast(m.pathIn(dir, name)) {
			return StateEntry{}
		}
		return StateEntry{name, true}
	}), nil
}

// loggedSession returns the live session that a name in sessions stands for.
func (m *Mediator) loggedSession(p string) (subject, bool) {
	s, err := m.subjectOf(p)
	named := strings.TrimSuffix(s.session, ".jsonl")+".jsonl" == p
	return s, err == nil && named && s.deleted == nil && !reasonix.Archived(m.rootName+"/"+s.path)
}

func (m *Mediator) statSession(p string) (StateFile, error) {
	defer m.holdContent()()
	if s, ok := m.loggedSession(p); ok {
		return m.editionFile(s.current(), s.node.Mtime, m.transcriptOf), nil
	}
	if m.isDirectory(p) {
		return stateDirectory(), nil
	}
	return StateFile{}, syscall.ENOENT
}

func (m *Mediator) listSessions(p string) ([]StateEntry, error) {
	defer m.holdContent()()
	entries := m.listTree(p, func(dir *file, name string) StateEntry {
		session, ok := reasonix.SessionOfLog(name)
		log := name
		if f := dir.child(name); f.IsDir() {
			log = reasonix.LogOf(name)
			session, ok = name+".jsonl", f.child(path.Base(log)) != nil && !holdsMessages(name)
		}
		if !ok || reasonix.Archived(m.rootName+"/"+m.pathIn(dir, log)) {
			return StateEntry{}
		}
		return StateEntry{Name: session}
	})
	// Only its content tells whether an event log is Reasonix's.
	return slices.DeleteFunc(entries, func(entry StateEntry) bool {
		return !entry.IsDir && !reasonix.HasLog(m.sessionFS(), path.Join(p, entry.Name))
	}), nil
}
