package mediator

import (
	"syscall"
	"time"
)

// Caller is the thread behind a request. Thread is 0 outside our pid namespace.
type Caller struct {
	Thread   int
	UID, GID uint32
}

// Attr is what stat returns.
type Attr struct {
	Inode                       uint64
	Size                        int64
	Mode, Links, UID, GID, Rdev uint32
	Atime, Mtime, Ctime         int64
	// Cache says that the kernel may keep it until it is told otherwise.
	Cache bool
}

// AttrChange holds the attributes to set; the others are nil.
type AttrChange struct {
	Mode, UID, GID     *uint32
	Size, Atime, Mtime *int64
}

// attr describes a face. own says that the caller may see unpublished writes.
func (m *Mediator) attr(fc *face, own bool) Attr {
	f := fc.file
	a := Attr{
		Inode: f.inode, Size: f.Content.Size(), Mode: f.Mode, Links: uint32(len(f.Links)),
		UID: f.UID, GID: f.GID, Rdev: f.Rdev, Atime: f.Atime, Mtime: f.Mtime, Ctime: f.Ctime,
		Cache: len(m.working(f)) == 0,
	}
	draft := f.edit
	switch {
	case f.IsDir():
		if a.Size = 4096; !f.removed() {
			a.Links = 2 + f.dir.subdirs
		}
	case f.Target != "":
		a.Size = int64(len(f.Target))
	case fc.role == roleReading && (!fc.retired || !fc.idle()):
		a.Size, draft = fc.size, nil
	case fc.role == roleWorking && !fc.idle():
		if a.Cache = false; own || fc.private {
			a.Size, draft = fc.workingSize(), fc.edit
		}
	}
	if draft != nil {
		a.Size, a.Mtime, a.Ctime = draft.size, draft.mtime, max(a.Ctime, draft.lastWrite.UnixNano())
	}
	fc.attrsCached = fc.attrsCached || a.Cache
	return a
}

// GetAttr describes a face. The kernel names a handle only when it asks on its
// own behalf, not for fstat.
func (m *Mediator) GetAttr(c Caller, id uint64, throughHandle bool) (a Attr, err error) {
	err = m.serve(func(tx *txn) error {
		fc, err := m.face(id)
		if err != nil {
			return err
		}
		own := throughHandle
		if !own && (fc.role == roleWorking || len(m.working(fc.file)) > 0) {
			caller := tx.identify(c)
			if own = fc.role == roleWorking && fc.writtenBy(caller); !own {
				tx.awaitSaves(fc.file)
			}
		}
		if a = m.attr(fc, own); fc.role != roleReading {
			return nil
		}
		tx.noteGrowthSeen(fc)
		return tx.raiseKernelSize(fc)
	})
	return a, err
}

// SetAttr changes attributes, through a handle unless that is 0.
func (m *Mediator) SetAttr(c Caller, id, handle uint64, change AttrChange) (a Attr, err error) {
	if change.Size != nil {
		if err := m.truncate(c, id, handle, *change.Size); err != nil {
			return a, err
		}
	}
	err = m.serve(func(tx *txn) error {
		fc, err := m.face(id)
		if err != nil {
			return err
		}
		own := handle != 0 || fc.role == roleWorking && fc.writtenBy(tx.identify(c))
		if !own {
			tx.awaitSaves(fc.file)
		}
		// A truncation has set the times of its edit, which are published with it.
		if change.Size != nil {
			change.Mtime = nil
		}
		tx.setAttr(fc, change, own)
		a = m.attr(fc, own)
		return nil
	})
	return a, err
}

func (tx *txn) setAttr(fc *face, change AttrChange, own bool) {
	if change.Size = nil; change == (AttrChange{}) {
		return
	}
	f := fc.file
	if change.Mode != nil {
		f.Mode = f.Mode&syscall.S_IFMT | *change.Mode&^syscall.S_IFMT
	}
	assign(&f.UID, change.UID)
	assign(&f.GID, change.GID)
	assign(&f.Atime, change.Atime)
	assign(&f.Mtime, change.Mtime)
	if f.edit != nil {
		assign(&f.edit.mtime, change.Mtime)
	}
	if own && fc.role == roleWorking && fc.edit != nil {
		assign(&fc.edit.mtime, change.Mtime)
	}
	f.Ctime = time.Now().UnixNano()
	tx.touch(f)
	tx.attrsChangedElsewhere(fc)
}

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// Readlink returns the target of a symbolic link.
func (m *Mediator) Readlink(id uint64) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fc, err := m.face(id)
	if err != nil {
		return "", err
	}
	return fc.file.Target, nil
}
