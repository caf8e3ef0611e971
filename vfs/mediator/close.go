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
		h.inherited = h.inherited || h.opener.known() && !h.opener.HasThread(c.Thread)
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
