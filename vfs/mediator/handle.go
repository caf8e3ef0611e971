package mediator

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"reasonix-mount/store"
)

// handle is an open file or directory.
type handle struct {
	id     uint64
	face   *face
	opener *process // nil for a reader of a plain file, of which only the thread is noted
	thread int
	flags  uint32
	// direct says that it bypasses the kernel's cache, and quiet that the kernel
	// does not say when a descriptor of it is closed.
	direct, quiet bool
	// flushedAt is when a descriptor was last closed, unless it has written since.
	// The kernel tells of the last close only later, with Release.
	flushedAt time.Time
	overdue   overdue
	// inherited says that another process than its opener has closed a descriptor of it.
	inherited bool
	// failed says that its last write was refused, so what it wrote is incomplete.
	failed bool
	// unread says that its next read is a view; it is set again by a lock.
	unread  bool
	listing []DirEntry
}

func (h *handle) reads() bool   { return h.flags&syscall.O_ACCMODE != syscall.O_WRONLY }
func (h *handle) writes() bool  { return h.flags&syscall.O_ACCMODE != syscall.O_RDONLY }
func (h *handle) appends() bool { return h.flags&syscall.O_APPEND != 0 }

// usesPages reports whether it may read the kernel's cache, if only by mmap.
func (h *handle) usesPages() bool { return h.reads() }

// Opened tells the kernel how to treat a handle.
type Opened struct {
	Handle uint64
	// Direct bypasses the cache; Quiet spares the call at each close.
	Direct, Quiet bool
}

func (h *handle) opened() Opened { return Opened{Handle: h.id, Direct: h.direct, Quiet: h.quiet} }

func (m *Mediator) newHandle(fc *face, opener *process, flags uint32) *handle {
	h := &handle{id: m.newStamp(), face: fc, opener: opener, flags: flags}
	fc.handles = append(fc.handles, h)
	m.handles[h.id] = h
	return h
}

// withHandle serves a request on a handle.
func (m *Mediator) withHandle(id uint64, change func(tx *txn, h *handle) error) error {
	return m.serve(func(tx *txn) error {
		h := m.handles[id]
		if h == nil {
			return syscall.EBADF
		}
		return change(tx, h)
	})
}

// Create makes a regular file and opens it.
func (m *Mediator) Create(c Caller, dirID uint64, name string, mode, flags uint32) (e Entry, o Opened, err error) {
	err = m.serve(func(tx *txn) error {
		caller := tx.identify(c)
		dir, err := m.directory(dirID, name)
		if err != nil {
			return err
		}
		at := entryName{dir, name}
		for held := false; !held; {
			held = tx.hold(m.vacated(at, caller))
		}
		if dir.child(name) != nil && flags&syscall.O_EXCL == 0 {
			return syscall.ESTALE // the mediator has made it since the kernel looked
		}
		f, err := tx.make(c, dirID, name, NewFile{Mode: syscall.S_IFREG | mode&^syscall.S_IFMT})
		if err != nil {
			return err
		}
		h := tx.openNew(f, at, caller, flags)
		e, o = m.entry(h.face, h.face.role == rolePlain), h.opened()
		return nil
	})
	return e, o, err
}

// CreateUnnamed serves O_TMPFILE: the file is gone at its close unless it is linked.
func (m *Mediator) CreateUnnamed(c Caller, dirID uint64, mode, flags uint32) (e Entry, o Opened, err error) {
	err = m.serve(func(tx *txn) error {
		caller := tx.identify(c)
		dir, err := m.freeName(dirID, "")
		if err != nil {
			return err
		}
		f := &file{Node: NewFile{Mode: syscall.S_IFREG | mode&^syscall.S_IFMT}.node(c, dir), inode: tx.newNumber()}
		h := m.newHandle(m.newFace(f, rolePlain), caller, flags)
		e, o = m.entry(h.face, false), h.opened()
		e.Attr.Links = 1 // the kernel takes one off
		return nil
	})
	return e, o, err
}

func (tx *txn) openNew(f *file, at entryName, caller *process, flags uint32) *handle {
	m := tx.m
	if !m.kindOf(f).merged() {
		h := m.newHandle(m.newFace(f, rolePlain), caller, flags)
		// A file that is only being written needs no copy in the kernel's cache.
		f.temporary = !strings.HasSuffix(at.name, lockSuffix) &&
			(strings.Contains(at.name, "tmp") || strings.Contains(at.name, ".jsonl") && !m.kindOf(f).versioned())
		h.direct = m.kernel.MapsDirectIO() && (!h.reads() || f.temporary && h.writes())
		f.author = caller
		return h
	}
	rewrites := flags&syscall.O_ACCMODE != syscall.O_RDONLY && flags&syscall.O_APPEND == 0
	recreated := rewrites && m.vacancy(at, caller) != nil
	if recreated {
		tx.refill(at, f, caller)
	} else {
		delete(m.vacancies, at)
		tx.submitted(f, caller, store.Snapshot{})
	}
	fc := m.newFace(f, roleWorking)
	tx.startWorking(fc, caller)
	fc.private = true
	h := tx.join(fc, caller, flags)
	if recreated {
		tx.emptyEdit(h, caller).how = store.HowRecreate
	}
	return h
}

// Open opens a face, or returns ESTALE to lead the caller to another.
func (m *Mediator) Open(c Caller, id uint64, flags uint32) (o Opened, err error) {
	err = m.serve(func(tx *txn) error {
		h, err := tx.open(c, id, flags)
		if h != nil {
			o = h.opened()
		}
		return err
	})
	return o, err
}

func (tx *txn) open(c Caller, id uint64, flags uint32) (*handle, error) {
	m := tx.m
	fc, err := m.face(id)
	if err != nil {
		return nil, err
	}
	f, truncates := fc.file, flags&syscall.O_TRUNC != 0
	var caller *process
	if flags&syscall.O_ACCMODE != syscall.O_RDONLY || fc.role != rolePlain || m.kindOf(f).merged() {
		caller = tx.identify(c)
	}
	if truncates {
		// A rewrite that cannot go on must not begin by emptying the file.
		if err := m.room(); err != nil && m.kindOf(f).versioned() {
			return nil, err
		}
	}
	if tx.awaitSaves(f); f.removed() && f.replacedIn != nil {
		tx.awaitSaves(f.replacedIn.file) // the caller is about to be led there
	}
	if truncates {
		tx.hold(f)
	}
	if fc, err = tx.route(c, fc, caller, flags); err != nil {
		return nil, err
	}
	h := tx.join(fc, caller, flags)
	if h.thread = c.Thread; truncates {
		tx.emptyEdit(h, caller)
	}
	return h, nil
}

// join opens a handle on the face that route has chosen.
func (tx *txn) join(fc *face, caller *process, flags uint32) *handle {
	m := tx.m
	direct := fc.has(func(h *handle) bool { return h.direct })
	h := m.newHandle(fc, caller, flags)
	switch fc.role {
	case rolePlain:
		// Readers of the cache would see NULs where a direct write extends a page.
		h.direct = direct || fc.retired
	case roleReading:
		h.direct = fc.lookups == 0
		h.quiet = len(fc.file.locks) == 0
		// One that was led to a face that has grown since has its views already.
		if fc.shown.Content.Size() == fc.firstSize {
			tx.noteRead(fc.file, caller, fc.shown, m.guards(caller, fc.file))
		}
	case roleWorking:
		h.direct = !h.reads() || h.appends() || fc.lookups == 0 && !fc.private || m.kernel.MapsDirectIO()
		h.quiet = h.appends() && !h.reads() && flags&syscall.O_TRUNC == 0 && len(fc.file.locks) == 0 && caller.appendsWholeLines()
		if !h.direct && flags&syscall.O_TRUNC == 0 {
			// Before Linux 6.6 direct writes leave the cache stale. And with no pages, its first read is seen.
			tx.dropPages(fc, 0, 0)
		}
		if h.unread = h.reads(); !h.writes() && h.unread {
			tx.readThrough(h, 0)
		}
	}
	return h
}

// Read fills buf from offset. It is short only at the end of the file.
func (m *Mediator) Read(handleID uint64, buf []byte, offset int64) (n int, err error) {
	err = m.withHandle(handleID, func(tx *txn, h *handle) error {
		fc := h.face
		if fc.role != rolePlain {
			tx.readThrough(h, offset)
		}
		if fc.currentEdit() != nil {
			tx.holdTarget(fc)
		}
		parts, e := fc.parts(), fc.currentEdit()
		path := func() string { return m.pathOf(fc.file) }
		err := tx.unlocked(func() (err error) {
			if e != nil {
				n, err = e.draft.ReadAt(buf, offset)
				return err
			}
			n, err = readParts(m.store, parts, buf, offset)
			return err
		})
		if err != nil {
			return fmt.Errorf("read %q: %w", path(), err)
		}
		return nil
	})
	return n, err
}

func readParts(st *store.Store, parts []store.Content, buf []byte, offset int64) (total int, err error) {
	for _, part := range parts {
		n, err := st.ReadAt(part, buf[total:], offset)
		if err != nil {
			return 0, err
		}
		total, offset = total+n, max(0, offset-part.Size())
	}
	return total, nil
}

// readThrough notes a read on a merged file. A process that keeps a file open
// for writing and starts to read it again gets the current version.
func (tx *txn) readThrough(h *handle, offset int64) {
	fc, f := h.face, h.face.file
	if fc.edit != nil {
		return
	}
	if fc.role == roleWorking && h.direct && offset == 0 {
		tx.awaitSaves(f)
		if fc.edit == nil {
			tx.reshow(fc, f.Snapshot())
		}
	}
	if fc.edit == nil && (h.unread || fc.role == roleWorking) {
		h.unread = false
		tx.noteRead(f, h.opener, fc.shown, tx.m.guards(h.opener, f))
	}
}
