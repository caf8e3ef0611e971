package mediator

import (
	"slices"
	"time"
)

const (
	// releasePatience bounds the wait for a Release that may never come, since the
	// descriptor that was closed may have been a duplicate.
	releasePatience = 250 * time.Millisecond

	// lastCall is waited once more when patience has run out. The daemon may have
	// stood still meanwhile, and then finds the Release and a later call at once.
	lastCall = 10 * time.Millisecond

	// latePatience replaces lastCall if the opener is seen to have let go. The
	// Release is then only late, and the opener's next save must not overtake it.
	latePatience = 10 * time.Second
)

// overdue is the further wait for a Release that has outlasted patience.
type overdue struct{ flushedAt, until time.Time }

func (h *handle) closedBy(t time.Time) bool { return !h.flushedAt.IsZero() && !h.flushedAt.After(t) }

// awaitRelease waits a while for the Release of h, and reports whether it did:
// mu has then been released, and all held files let go. A close that came after
// the caller asked need not be waited for.
func (tx *txn) awaitRelease(h *handle, asked time.Time, patience time.Duration) bool {
	if !h.closedBy(asked) {
		return false
	}
	now, due := time.Now(), h.flushedAt.Add(patience)
	switch {
	case due.After(now):
	case !h.overdue.flushedAt.Equal(h.flushedAt):
		tx.judgeOverdue(h)
		return true
	case h.overdue.until.After(now):
		due = h.overdue.until
	default:
		return false
	}
	tx.letGo()
	tx.waitUntil(due)
	return true
}

func (tx *txn) judgeOverdue(h *handle) {
	flushedAt, further := h.flushedAt, lastCall
	if opener, inode := h.opener, h.face.file.inode; opener.known() && !h.inherited {
		tx.letGo()
		_ = tx.unlocked(func() error {
			if opener.HasLetGoOf(inode) {
				further = latePatience
			}
			return nil
		})
	}
	h.overdue = overdue{flushedAt, time.Now().Add(further)}
}

// closing returns the handles whose Release may be about to publish writes of fc.
func (fc *face) closing(asked time.Time) (handles []*handle) {
	if e := fc.edit; e != nil && !slices.ContainsFunc(e.handles, func(h *handle) bool { return !h.closedBy(asked) }) {
		handles = slices.Clone(e.handles)
	}
	for _, p := range fc.partials {
		handles = append(handles, p.handle)
	}
	return handles
}

// awaitSaves publishes, or waits for, what others have written to f and could
// expect to be seen: whoever looks after a close has returned finds its result.
// It lets go of all held files if it has to wait.
func (tx *txn) awaitSaves(f *file) {
	for _, fc := range tx.m.working(f) {
		turn, asked := fc.showing, time.Now()
		await := func(h *handle) bool { return tx.awaitRelease(h, asked, releasePatience) }
		for waited := true; waited && fc.showing == turn; {
			if waited = fc.publishing; waited {
				tx.letGo()
				tx.waitUntil(time.Now().Add(releasePatience))
			} else {
				waited = slices.ContainsFunc(fc.closing(asked), await)
			}
		}
		if fc.mayStream() {
			tx.stream(fc)
			tx.commit()
			tx.letGo()
		}
	}
}
