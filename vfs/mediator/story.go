package mediator

import (
	"cmp"
	"log/slog"
	"time"

	"reasonix-mount/store"
)

// story is what is known, while the daemon runs, of those who use one history.
type story struct {
	id      uint64
	file    *file // the inode that has the history now, or nil
	ended   *file // the one that had it last, while file is nil
	writers map[*process]*writerViews
	working []*face
	locked  bool // see lockedBefore
	// lastWriter made the newest version, and owedNewline has left a line that
	// another writer's append has had to finish.
	lastWriter, owedNewline *process
	// The newest version grows instead of being followed by another while its
	// writer goes on through the same stream.
	newest       version
	newestStream uint64
}

// story returns the story of f's history, which it must have.
func (m *Mediator) story(f *file) *story {
	s := m.stories[f.History.ID]
	if s == nil {
		s = &story{id: f.History.ID, writers: map[*process]*writerViews{}}
		m.stories[s.id] = s
	}
	if m.files[f.inode] == f {
		s.file = f
	}
	return s
}

// working returns the faces through which f is being written.
func (m *Mediator) working(f *file) []*face {
	if f == nil || f.History.ID == 0 {
		return nil
	}
	if s := m.stories[f.History.ID]; s != nil {
		return s.working
	}
	return nil
}

// version is a version that is about to be recorded; its size, run and time are filled in.
type version = store.Version

// ensureHistory starts a history if f's name calls for one, and reports whether
// it did. The first revision does not count its messages.
func (tx *txn) ensureHistory(f *file, first version) bool {
	if f.History.ID != 0 || !tx.m.kindOf(f).versioned() {
		return false
	}
	f.History = store.History{ID: tx.newNumber(), NextOrigin: uint64(f.Content.Size())}
	if f.Content.Size() > 0 {
		tx.record(f, first, true, 0)
	}
	tx.touch(f)
	return true
}

// streamWindow bounds how long one version goes on growing.
const streamWindow = time.Second

// record makes f's content its newest version. A stream other than 0 names a
// series of writes that only add to the file.
func (tx *txn) record(f *file, v version, newRun bool, stream uint64) {
	head, now := &f.History, time.Now().UnixNano()
	s := tx.m.stories[head.ID]
	if s != nil && !newRun && stream != 0 && stream == s.newestStream && now-s.newest.At < int64(streamWindow) {
		v.At, v.Added = s.newest.At, s.newest.Added+v.Added
	} else {
		v.At = now
		head.Revision++
	}
	if newRun || head.Run == 0 {
		head.Run = head.Revision
	}
	v.Run, v.Size = head.Run, f.Content.Size()
	store.Versions.Put(&tx.records, store.KeyOf(head.ID, head.Revision), &v)
	if s != nil {
		s.newest, s.newestStream = v, stream
	}
}

// revision is the next state of a file.
type revision struct {
	store.Snapshot
	nextOrigin uint64
	version    version
	grew       *growth // nil unless it only adds lines
	stream     uint64  // see record
	mtime      int64
	ctime      int64 // 0 is now
}

// setContent is the one way in which the content of a held file changes.
func (tx *txn) setContent(f *file, next revision, source *face) {
	was, wasHead := f.Snapshot(), f.History
	f.Content, f.Mtime, f.Ctime = next.Content, next.mtime, max(f.Ctime, cmp.Or(next.ctime, time.Now().UnixNano()))
	if head := &f.History; head.ID != 0 {
		newRun := next.grew == nil || !next.grew.atEnd
		if newRun && head.Revision > 0 {
			store.Runs.Put(&tx.records, store.KeyOf(head.ID, head.Run), &was)
		}
		head.Lineage, head.NextOrigin = next.Lineage, next.nextOrigin
		tx.record(f, next.version, newRun, next.stream)
		tx.forgetReplaced(f, wasHead)
	}
	tx.touch(f)
	tx.contentChanged(f, was, next.grew, source)
}

// passHistory makes heir the next inode of from's history, with from's content
// for now. Others who have from open go on writing to the name; the process that
// replaced it knows what it did, and keeps the old inode as on any filesystem.
func (tx *txn) passHistory(from, heir *file, by *process) {
	s := tx.m.story(from)
	heir.Content, heir.History = from.Content, from.History
	for _, fc := range heir.faces {
		if fc.role == roleReading {
			fc.follows = false // what the save adds to from's content, they have already
		}
	}
	from.History, from.replacedIn, from.formerHistory = store.History{}, s, s.id
	s.file = heir
	for _, fc := range s.working {
		// The inodes are compared because from may stand in for an unlinked file.
		if fc.owner == by && fc.file.inode == from.inode {
			if fc.edit != nil {
				tx.unstage(fc, &fc.edit.unpublished)
			}
			for _, p := range fc.partials {
				tx.unstage(fc, &p.unpublished)
			}
			fc.leaveStory()
		}
	}
	tx.touch(heir)
	if tx.m.files[from.inode] == from {
		tx.touch(from)
	}
}

// endHistory parts f from its history, which it returns.
func (tx *txn) endHistory(f *file) store.History {
	head := f.History
	f.History, f.formerHistory = store.History{}, head.ID
	if s := tx.m.stories[head.ID]; s != nil {
		s.file, s.ended = nil, f
	}
	return head
}

// dropHistory deletes the versions of a history that no file has any more.
func (tx *txn) dropHistory(head store.History) {
	if head.ID == 0 {
		return
	}
	// The scan misses a version that this txn has made.
	store.Versions.Delete(&tx.records, store.KeyOf(head.ID, head.Revision))
	err := store.Versions.Scan(tx.m.store, store.KeyOf(head.ID), func(key store.Key, v store.Version) error {
		store.Versions.Delete(&tx.records, key)
		store.Runs.Delete(&tx.records, store.KeyOf(head.ID, v.Run))
		return nil
	})
	if err != nil {
		slog.Error("versions of a deleted file stay in the store", "error", err)
	}
}
