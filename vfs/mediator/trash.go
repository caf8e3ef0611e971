package mediator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// discard is given the record of a file that has lost its last name, with its
// history. Sessions, their parts and documents go to the trash.
func (tx *txn) discard(dir *file, name string, was store.Node) {
	if was.IsRegular() && (was.History.ID != 0 || tx.m.partOfSession(tx.m.pathIn(dir, name))) {
		tx.trash(dir, name, was)
	} else {
		tx.letFall(was)
	}
}

// trash is discard for any regular file whose name may keep a past.
func (tx *txn) trash(dir *file, name string, was store.Node) {
	m := tx.m
	p := m.pathIn(dir, name)
	if !was.IsRegular() || !keepsPast(p) {
		tx.letFall(was)
		return
	}
	was.Links, was.Unlisted = nil, false
	e := &trashed{store.Trashed{Path: p, Ordinal: 1, At: time.Now().UnixNano(), Node: was}, store.KeyOf(tx.newNumber())}
	if earlier := m.past.trash.entriesOf(p); len(earlier) > 0 {
		e.Ordinal = earlier[len(earlier)-1].Ordinal + 1
	}
	for ; dir != nil && dir != m.root; dir, _ = m.place(dir) {
		e.Dirs = append(e.Dirs, store.TrashedDir{Inode: dir.inode, Mode: dir.Mode, UID: dir.UID, GID: dir.GID})
	}
	slices.Reverse(e.Dirs)
	store.Trash.Put(&tx.records, e.key, &e.Trashed)
	m.past.trash.add(e)
	m.commits++
}

// letFall keeps nothing of a file that is gone.
func (tx *txn) letFall(was store.Node) {
	tx.dropHistory(was.History)
	tx.m.past.garbage += was.Content.Size()
}

// takeOut removes an entry from the trash, and leaves its versions to the caller.
func (tx *txn) takeOut(e *trashed) {
	store.Trash.Delete(&tx.records, e.key)
	tx.m.past.trash.remove(e)
	tx.m.commits++
}

// eraseTrashed removes entries with their versions, but for those that have left meanwhile.
func (m *Mediator) eraseTrashed(entries []*trashed) error {
	const batchSize = 64 // between which others get their turn
	for batch := range slices.Chunk(entries, batchSize) {
		err := m.transact(func(tx *txn) error {
			for _, e := range batch {
				if m.past.trash.holds(e) {
					tx.takeOut(e)
					tx.letFall(e.Node)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// mayReturn reports whether a history that has just been unlinked can go on
// under its name: it is still in the trash, or had no past to put there.
func (m *Mediator) mayReturn(at entryName, history uint64) bool {
	p := m.pathIn(at.dir, at.name)
	e := m.past.trash.find(p)
	return e != nil && e.Node.History.ID == history || !keepsPast(p)
}

// undiscard takes that entry out again, leaving its versions: it was a save.
func (tx *txn) undiscard(at entryName, history uint64) {
	if e := tx.m.past.trash.find(tx.m.pathIn(at.dir, at.name)); e != nil && e.Node.History.ID == history {
		tx.takeOut(e)
	}
}

func (m *Mediator) allTrashed() []*trashed {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.past.trash.appendAll(make([]*trashed, 0, m.past.trash.count))
}

// Trash implements api.History.
func (m *Mediator) Trash(_ context.Context, req api.TrashRequest) (api.List[api.TrashEntry], error) {
	m.beforeListing()
	all := m.allTrashed()
	slices.SortFunc(all, func(a, b *trashed) int { return cmp.Compare(b.key, a.key) })
	page := api.Paginate(all, req.Page)
	list := api.List[api.TrashEntry]{Items: make([]api.TrashEntry, len(page.Items)), Total: page.Total}
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, e := range page.Items {
		list.Items[i] = api.TrashEntry{Name: m.past.trash.nameOf(e), Path: e.Path, Size: e.Node.Content.Size(), DeletedAt: timeOf(e.At)}
	}
	return list, nil
}

func timeOf(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }
