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
)

// releaseDue returns how long a call that began at asked waits for the Release
// of h. A close that came later than the call need not be waited for.
func (h *handle) releaseDue(asked time.Time, patience time.Duration) time.Time {
	if !h.closedBy(asked) {
		return time.Time{}
	}
	now := time.Now()
	if due := h.flushedAt.Add(patience); due.After(now) {
		return due
	}
	if h.givenUpAt.Before(h.flushedAt.Add(patience)) {
		h.givenUpAt = now.Add(lastCall)
	}
	return h.givenUpAt
}

func (h *handle) closedBy(t time.Time) bool { return !h.flushedAt.IsZero() && !h.flushedAt.After(t) }

// closingUntil returns how long the writes of fc may be about to be published.
func (fc *face) closingUntil(asked time.Time) (until time.Time) {
	if fc.publishing {
		return time.Now().Add(releasePatience)
	}
	closing := func(h *handle) {
		if due := h.releaseDue(asked, releasePatience); due.After(until) {
			until = due
		}
	}
	if e := fc.edit; e != nil && !slices.ContainsFunc(e.handles, func(h *handle) bool { return !h.closedBy(asked) }) {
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
		for turn, asked := fc.showing, time.Now(); fc.showing == turn; {
			until := fc.closingUntil(asked)
			if !until.After(time.Now()) {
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
