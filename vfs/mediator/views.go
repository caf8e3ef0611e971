package mediator

import (
	"slices"
	"sync"
	"time"

	"reasonix-mount/store"
	"reasonix-mount/vfs/proc"
)

// maxViews bounds what a process that polls a file can pile up.
const maxViews = 512

// writerViews is what one process has seen of one story.
type writerViews struct {
	views []view // oldest first
	// appended holds the lines that it has appended, which extend its views.
	appended store.Snapshot
	// lastLine is the origin of the end of its last append, or 0.
	lastLine uint64
	savedAt  time.Time
}

type view struct {
	store.View
	stamp  uint64
	readAt time.Time
	// revision is the one that it read or that its save led to, for the audit log; 0 if unknown.
	revision uint64
	locked   bool // read under a lock that the process still holds
}

func viewKey(s *story, p *process, stamp uint64) store.Key {
	return store.KeyOf(s.id, uint64(p.PID), p.Started, stamp)
}

func (s *story) viewsOf(p *process) *writerViews {
	w := s.writers[p]
	if w == nil {
		w = &writerViews{}
		s.writers[p] = w
		if p.stories == nil {
			p.stories = map[*story]struct{}{}
		}
		p.stories[s] = struct{}{}
	}
	return w
}

func (w *writerViews) newest() *view {
	if w == nil || len(w.views) == 0 {
		return nil
	}
	return &w.views[len(w.views)-1]
}

// hasSeenCurrent reports whether the newest view that p has of f is f as it is.
func (m *Mediator) hasSeenCurrent(f *file, p *process) bool {
	s := m.stories[f.History.ID]
	if s == nil {
		return false
	}
	v := s.writers[p].newest()
	return v != nil && v.Snapshot.Content == f.Content
}

func (tx *txn) putView(s *story, p *process, v *view) {
	store.Views.Put(&tx.records, viewKey(s, p, v.stamp), &v.View)
}

// noteRead records that p has opened a version of f for reading.
func (tx *txn) noteRead(f *file, p *process, version store.Snapshot, locked bool) {
	tx.noteView(f, p, version, locked, false)
}

// noteFollowed records that f has grown to a version while p was reading it.
// Reads from the kernel's cache go unseen, so p may have stopped short of it.
func (tx *txn) noteFollowed(f *file, p *process, version store.Snapshot) {
	tx.noteView(f, p, version, false, true)
}

func (tx *txn) noteView(f *file, p *process, version store.Snapshot, locked, followed bool) {
	if f.History.ID == 0 || !p.known() {
		return
	}
	s := tx.m.story(f)
	w := s.viewsOf(p)
	read := view{stamp: tx.m.newStamp(), readAt: time.Now(), locked: locked}
	read.View = store.View{Snapshot: version, Informed: true, Followed: followed, AppendedFrom: w.appended.Content.Size()}
	if version == f.Snapshot() {
		read.revision = f.History.Revision
	}
	if last := w.newest(); last != nil {
		if last.Snapshot == version && last.AppendedFrom == read.AppendedFrom {
			last.readAt, last.locked = read.readAt, last.locked || locked
			if !last.Informed || last.Followed && !followed {
				last.Informed, last.Followed = true, false
				tx.putView(s, p, last)
			}
			return
		}
		read.Incomplete = last.Incomplete
	}
	if len(w.views) >= maxViews {
		store.Views.Delete(&tx.records, viewKey(s, p, w.views[1].stamp))
		w.views, read.Incomplete = slices.Delete(w.views, 1, 2), true
	}
	w.views = append(w.views, read)
	tx.putView(s, p, &read)
}

// noteGrowthSeen runs when the kernel learns the size of a reading face, which
// is how its readers get to the lines that were appended since they opened it.
func (tx *txn) noteGrowthSeen(fc *face) {
	if fc.role != roleReading || fc.seen == (store.Snapshot{}) {
		return
	}
	for _, h := range fc.handles {
		tx.noteFollowed(fc.file, h.opener, fc.seen)
	}
	fc.seen = store.Snapshot{}
}

// noteGrowthForLed is for the readers that are on their way to a face that has
// just grown. They may find it at any of the sizes that it has had since.
func (tx *txn) noteGrowthForLed(fc *face) {
	if fc.reserved == 0 {
		return
	}
	for _, led := range tx.m.redirects {
		if led.face == fc {
			tx.noteFollowed(fc.file, led.caller, fc.file.Snapshot())
		}
	}
}

// submitted replaces the views of p with what it has just saved.
func (tx *txn) submitted(f *file, p *process, version store.Snapshot) {
	if f.History.ID == 0 || !p.known() {
		return
	}
	s := tx.m.story(f)
	w := s.viewsOf(p)
	v := view{stamp: tx.m.newStamp(), revision: f.History.Revision, View: store.View{Snapshot: version, Submitted: true}}
	if last := w.newest(); last != nil {
		v.Informed = last.Informed
		// The record under the first stamp is overwritten, which saves a deletion.
		v.stamp, w.views = w.views[0].stamp, w.views[1:]
	}
	tx.deleteViews(s, p, w)
	*w = writerViews{views: []view{v}, lastLine: w.lastLine, savedAt: time.Now()}
	tx.putView(s, p, &v)
}

func (tx *txn) deleteViews(s *story, p *process, w *writerViews) {
	for _, v := range w.views {
		store.Views.Delete(&tx.records, viewKey(s, p, v.stamp))
	}
	if w.appended.Content.Size() > 0 {
		store.Views.Delete(&tx.records, viewKey(s, p, 0))
	}
}

func (tx *txn) dropViews(s *story, p *process) {
	if w := s.writers[p]; w != nil {
		tx.deleteViews(s, p, w)
	}
	delete(s.writers, p)
	delete(p.stories, s)
}

// extendViews adds lines that p has appended, with origins from origin on, to
// the views that it has. was is the file before them.
func (tx *txn) extendViews(f *file, p *process, was store.Snapshot, lines appended, origin uint64) error {
	s, st := tx.m.story(f), tx.m.store
	w := s.viewsOf(p)
	w.lastLine = origin + uint64(lines.size())
	if len(w.views) == 0 {
		return nil
	}
	if only := &w.views[0]; len(w.views) == 1 && only.Snapshot == was && only.AppendedFrom == w.appended.Content.Size() {
		only.Snapshot = f.Snapshot()
		tx.putView(s, p, only)
		return nil
	}
	longer, err := lines.extend(st, w.appended, origin)
	if err != nil {
		return err
	}
	w.appended = longer
	store.Views.Put(&tx.records, viewKey(s, p, 0), &store.View{Snapshot: longer})
	return nil
}

const bootCounter = "boot"

// loadViews restores the views of the processes that outlived the last daemon.
func (tx *txn) loadViews() error {
	m := tx.m
	lastBoot, _, err := store.Counters.Get(m.store, bootCounter)
	if err != nil {
		return err
	}
	boot := proc.Boot()
	if boot != lastBoot {
		store.Counters.Put(&tx.records, bootCounter, &boot)
	}
	histories := m.histories()
	return store.Views.Scan(m.store, "", func(key store.Key, v store.View) error {
		id := proc.ID{PID: int(key.Number(1)), Started: key.Number(2)}
		f, p := histories()[key.Number(0)], m.processes[id]
		if p == nil && boot == lastBoot {
			// One that has ended may still have a staged save, which needs its views.
			found, _ := proc.Find(id.PID)
			if found.ID != id {
				found = proc.Process{ID: id}
			}
			p = m.process(found)
		}
		if f == nil || p == nil {
			store.Views.Delete(&tx.records, key)
			return nil
		}
		w := m.story(f).viewsOf(p)
		if stamp := key.Number(3); stamp == 0 {
			w.appended = v.Snapshot
		} else {
			w.views = append(w.views, view{View: v, stamp: stamp})
			m.lastStamp = max(m.lastStamp, stamp)
		}
		return nil
	})
}

// histories returns a function that indexes the files by history when first called.
func (m *Mediator) histories() func() map[uint64]*file {
	return sync.OnceValue(func() map[uint64]*file {
		index := map[uint64]*file{}
		for _, f := range m.files {
			if f.History.ID != 0 {
				index[f.History.ID] = f
			}
		}
		return index
	})
}
