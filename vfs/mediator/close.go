package mediator

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"reasonix-mount/vfs/proc"
)

// Flush is called at every close of a descriptor, with no word of whether it is
// the last: shells close a duplicate before they write. So it makes what has been
// written survive a crash, and leaves publishing to Release.
func (m *Mediator) Flush(c Caller, handleID, lockOwner uint64) error {
	return m.withHandle(handleID, func(tx *txn, h *handle) error {
		fc := h.face
		h.flushedAt = time.Now()
		err := tx.unlock(fc.file, func(l lock) bool { return !l.Flock && l.Owner == lockOwner })
		switch {
		case !h.writes():
		case fc.role == rolePlain:
			if fc.file.edit != nil {
				tx.hold(fc.file)
				err = errors.Join(err, tx.saveShared(fc.file))
			}
			if fc.file.author != nil {
				fc.file.authorSaw = m.newStamp()
			}
		case fc.edit != nil || len(fc.partials) > 0:
			var killed int
			_ = tx.unlocked(func() error {
				killed = proc.Killed(c.Thread)
				return nil
			})
			if tx.holdTarget(fc); h.failed || h.opener.is(killed) {
				h.cutOff()
			}
			fc.noteKilled(killed)
			err = errors.Join(err, tx.stage(fc))
			h.flushedAt = time.Now()
		}
		return err
	})
}

// wrote follows a write through h, whose target is held unless it failed. The
// close of a quiet handle goes unreported, so each of its writes may be the last.
func (tx *txn) wrote(h *handle, err error) error {
	if h.failed = err != nil; !h.quiet || h.failed || h.face.edit == nil && len(h.face.partials) == 0 {
		return err
	}
	h.flushedAt = time.Now()
	return tx.stage(h.face)
}

// noteKilled marks what the process with this pid has written last.
func (fc *face) noteKilled(pid int) {
	if fc.edit != nil && fc.edit.writer.is(pid) {
		fc.edit.killed = true
	}
	for _, p := range fc.partials {
		p.killed = p.killed || p.writer.is(pid)
	}
}

// cutOff marks what h has written, and is not published, as if its writer had been killed.
func (h *handle) cutOff() {
	fc := h.face
	if fc.edit != nil && slices.Contains(fc.edit.handles, h) {
		fc.edit.killed = true
	}
	for _, p := range fc.partials {
		p.killed = p.killed || p.handle == h
	}
}

// Fsync publishes what has been written through a handle, and waits for the disk.
func (m *Mediator) Fsync(handleID uint64) error {
	err := m.withHandle(handleID, func(tx *txn, h *handle) error {
		fc := h.face
		if fc.currentEdit() == nil && (fc.role != roleWorking || len(fc.partials) == 0) {
			return nil
		}
		if tx.holdTarget(fc); fc.role == rolePlain {
			return tx.saveShared(fc.file)
		}
		if h.failed {
			return nil
		}
		return errors.Join(tx.syncEdit(fc), tx.stage(fc))
	})
	return errors.Join(err, m.store.Sync())
}

// Release ends a handle, some time after its last close has returned.
func (m *Mediator) Release(handleID uint64) error {
	return m.withHandle(handleID, func(tx *txn, h *handle) error {
		defer tx.detachNotices()
		return tx.release(h)
	})
}

func (tx *txn) release(h *handle) (err error) {
	m, fc := tx.m, h.face
	switch e := fc.currentEdit(); {
	case fc.role == rolePlain && e != nil && h.writes():
		tx.hold(fc.file)
		err = contain(func() error { return tx.saveShared(fc.file) })
	case fc.role == roleWorking && (e != nil || len(fc.partials) > 0):
		err = contain(func() error { return tx.finishWrites(h) }) // the handle and its locks must go
	}
	err = errors.Join(err, tx.unlock(fc.file, func(l lock) bool { return l.handle == h }))
	fc.handles = without(fc.handles, h)
	delete(m.handles, h.id)
	tx.leaveIfIdle(fc)
	m.wake.Broadcast()
	return err
}

func (tx *txn) finishWrites(h *handle) (err error) {
	fc := h.face
	fc.publishing = true
	defer func() { fc.publishing = false }()
	var gone bool
	if h.quiet {
		_ = tx.unlocked(func() error {
			gone = h.opener.Ending()
			return nil
		})
	}
	f := tx.holdTarget(fc)
	if gone || h.failed {
		h.cutOff()
	}
	if e := fc.edit; e != nil {
		if e.handles = without(e.handles, h); len(e.handles) == 0 {
			err = tx.saveEdit(fc)
		}
	}
	for _, p := range fc.partials {
		if p.handle == h {
			err = errors.Join(err, tx.finishPartial(fc, p))
		}
	}
	if err != nil {
		return fmt.Errorf("publish %q, which is tried again at the next start: %w", tx.m.pathOf(f), err)
	}
	return nil
}

// releasePatience bounds the wait for a Release that may never come, since the
// descriptor that was closed may have been a duplicate.
const releasePatience = 250 * time.Millisecond

// closingUntil returns how long the writes of fc may be about to be published.
func (fc *face) closingUntil(now time.Time) (until time.Time) {
	if fc.publishing {
		return now.Add(releasePatience)
	}
	closing := func(h *handle) {
		if deadline := h.flushedAt.Add(releasePatience); deadline.After(until) {
			until = deadline
		}
	}
	if e := fc.edit; e != nil && !slices.ContainsFunc(e.handles, func(h *handle) bool { return h.flushedAt.IsZero() }) {
		for _, h := range e.handles {
			closing(h)
		}
	}
	for _, p := range fc.partials {
		closing(p.handle)
	}
	return until
}

// awaitSaves publishes, or waits for, what others have written to f and could
// expect to be seen: whoever looks after a close has returned finds its result.
// It lets go of all held files if it has to wait.
func (tx *txn) awaitSaves(f *file) {
	for _, fc := range tx.m.working(f) {
		// Closes that come later than this call need not be waited for.
		for turn, limit := fc.showing, time.Now().Add(releasePatience); fc.showing == turn; {
			now := time.Now()
			until := fc.closingUntil(now)
			if !until.After(now) || !fc.publishing && now.After(limit) {
				break
			}
			tx.letGo()
			tx.waitUntil(until)
		}
		if fc.mayStream() {
			tx.stream(fc)
			tx.commit()
			tx.letGo()
		}
	}
}
