package mediator

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Lock is a flock or fcntl lock. The kernel would keep them per face, so the
// mediator keeps them per file, and learns on the way who holds what.
type Lock struct {
	Owner      uint64
	Start, End uint64 // inclusive
	Type       int16  // F_RDLCK, F_WRLCK or F_UNLCK
	Flock      bool
	PID        int
}

type lock struct {
	Lock
	handle  *handle  // nil for the mediator's own
	process *process // likewise
}

func (l Lock) overlaps(other Lock) bool {
	return l.Flock == other.Flock && l.Start <= other.End && other.Start <= l.End
}

func (f *file) blocker(want Lock) *lock {
	for i, l := range f.locks {
		if l.Owner != want.Owner && l.overlaps(want) && (l.Type == syscall.F_WRLCK || want.Type == syscall.F_WRLCK) {
			return &f.locks[i]
		}
	}
	return nil
}

// lockedBy reports whether p holds a lock on f, which may be nil.
func (f *file) lockedBy(p *process) bool {
	return f != nil && slices.ContainsFunc(f.locks, func(l lock) bool { return l.process == p })
}

const lockSuffix = ".lock"

// guards reports whether p holds a lock on f or on the lock file beside it.
func (m *Mediator) guards(p *process, f *file) bool {
	dir, name := m.place(f)
	return f.lockedBy(p) || dir.child(name+lockSuffix).lockedBy(p)
}

// guarded returns the merged file that a lock on f stands for, or nil.
func (m *Mediator) guarded(f *file) *file {
	dir, name := m.place(f)
	if stem, ok := strings.CutSuffix(name, lockSuffix); ok {
		f = dir.child(stem)
	}
	if f == nil || f.History.ID == 0 {
		return nil
	}
	return f
}

// TestLock returns the lock that is in the way of want, or one of type F_UNLCK.
func (m *Mediator) TestLock(handleID uint64, want Lock) (found Lock, err error) {
	err = m.withHandle(handleID, func(_ *txn, h *handle) error {
		found = Lock{Type: syscall.F_UNLCK}
		if l := h.face.file.blocker(want); l != nil {
			found = l.Lock
		}
		return nil
	})
	return found, err
}

// SetLock takes or frees a lock. If cancel is not nil it waits for the lock,
// until cancel is closed.
func (m *Mediator) SetLock(c Caller, handleID uint64, want Lock, cancel <-chan struct{}) error {
	for {
		var freed chan struct{}
		err := m.withHandle(handleID, func(tx *txn, h *handle) (err error) {
			if err = tx.setLock(c, h, want); cancel != nil && errors.Is(err, syscall.EAGAIN) {
				freed = make(chan struct{})
				h.face.file.lockWaiters = append(h.face.file.lockWaiters, freed)
			}
			return err
		})
		if freed == nil {
			return err
		}
		select {
		case <-freed:
		case <-cancel:
			return syscall.EINTR
		}
	}
}

const (
	// lockPatience is short, since a refusal is an answer that callers expect.
	lockPatience = releasePatience / 5
	// quietPatience is the wait for a Release of which there has been no warning.
	quietPatience = 5 * time.Millisecond
)

func (tx *txn) setLock(c Caller, h *handle, want Lock) error {
	f := h.face.file
	mine := func(l lock) bool { return l.Owner == want.Owner && l.overlaps(want) }
	if want.Type == syscall.F_UNLCK {
		return tx.unlockRange(f, mine, &want)
	}
	caller, began := tx.identify(c), time.Now()
	if want.Flock && f.blocker(want) != nil {
		// flock converts by giving up first, so two who upgrade cannot deadlock.
		if err := tx.unlock(f, mine); err != nil {
			return err
		}
	}
	for l := f.blocker(want); l != nil; l = f.blocker(want) {
		// A lock whose file has been closed goes with the Release that is on its way.
		switch holder := l.handle; {
		case holder != nil && holder.quiet && time.Since(began) < quietPatience:
			tx.waitUntil(began.Add(quietPatience))
		case holder == nil || !tx.awaitRelease(holder, began, lockPatience):
			return syscall.EAGAIN
		}
	}
	f.carve(mine, &want)
	want.PID = caller.PID
	f.locks = append(f.locks, lock{want, h, caller})
	h.flushedAt = time.Time{}
	tx.catchUp(tx.m.guarded(f), caller)
	return nil
}

// carve removes the matching locks, or only the given range of them.
func (f *file) carve(match func(lock) bool, part *Lock) {
	var kept []lock
	for _, l := range f.locks {
		if !match(l) {
			kept = append(kept, l)
			continue
		}
		if before := l; part != nil && l.Start < part.Start {
			before.End = part.Start - 1
			kept = append(kept, before)
		}
		if after := l; part != nil && l.End > part.End {
			after.Start = part.End + 1
			kept = append(kept, after)
		}
	}
	f.locks = kept
	for _, waiter := range f.lockWaiters {
		close(waiter)
	}
	f.lockWaiters = nil
}

func (tx *txn) unlock(f *file, match func(lock) bool) error { return tx.unlockRange(f, match, nil) }

// unlockRange frees locks, after publishing what was written under them.
func (tx *txn) unlockRange(f *file, match func(lock) bool, part *Lock) (err error) {
	i := slices.IndexFunc(f.locks, match)
	if i < 0 {
		return nil
	}
	m, holder := tx.m, f.locks[i].process
	guarded := m.guarded(f)
	if own := m.ownFace(guarded, holder); own != nil && (own.edit != nil || len(own.partials) > 0) {
		err = tx.saveOwnWrites(tx.holdTarget(own), holder)
	}
	f.carve(match, part)
	m.wake.Broadcast()
	if guarded != nil && guarded.History.ID != 0 && !m.guards(holder, guarded) {
		if w := m.story(guarded).writers[holder]; w != nil {
			for i := range w.views {
				w.views[i].locked = false
			}
		}
	}
	return err
}

// lockedBefore reports whether f's users take locks. Its readers then get a face
// each, since a lock moves all readers of a face to the current version.
func (m *Mediator) lockedBefore(f *file) bool {
	s := m.stories[f.History.ID]
	return s != nil && s.locked
}

// catchUp makes the descriptors that p has on f show the current version, as the
// holder of a new lock expects. Its next read counts as made under the lock.
func (tx *txn) catchUp(f *file, p *process) {
	if f == nil {
		return
	}
	tx.m.story(f).locked = true
	tx.awaitSaves(f)
	for _, fc := range f.faces {
		if fc.role == rolePlain || fc.edit != nil || !fc.has(func(h *handle) bool { return h.opener == p }) {
			continue
		}
		fc.show(f.Snapshot())
		for _, h := range fc.handles {
			if h.opener == p && h.reads() {
				h.unread = true
			}
		}
		if fc.has((*handle).usesPages) {
			tx.dropPages(fc, 0, 0)
		}
	}
}

// tryLock takes an exclusive flock on f for the mediator itself, and returns how
// to free it, which needs mu. If another holds one, it returns that process.
func (tx *txn) tryLock(f *file) (unlock func(), holder *process) {
	want := Lock{Owner: tx.m.newStamp(), End: math.MaxInt64, Type: syscall.F_WRLCK, Flock: true}
	if l := f.blocker(want); l != nil {
		return nil, cmp.Or(l.process, &process{})
	}
	f.locks = append(f.locks, lock{Lock: want})
	return func() { f.carve(func(l lock) bool { return l.Owner == want.Owner && l.handle == nil }, nil) }, nil
}

// lockHolder returns a process that holds a lock on f, or nil. f may be nil.
func (f *file) lockHolder() *process {
	if f == nil {
		return nil
	}
	for _, l := range f.locks {
		if l.process != nil {
			return l.process
		}
	}
	return nil
}
