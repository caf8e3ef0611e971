package mediator

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// tickEvery leaves the store time to sync within a second of a write.
	tickEvery  = 500 * time.Millisecond
	sweepEvery = 5 * time.Second
)

// Run does the background work until ctx ends.
func (m *Mediator) Run(ctx context.Context) {
	var wg sync.WaitGroup
	repeat := func(every time.Duration, work func(now time.Time) error) {
		wg.Go(func() {
			ticker := time.NewTicker(every)
			defer ticker.Stop()
			for {
				select {
				case <-ctx.Done():
					return
				case <-ticker.C:
					if err := contain(func() error { return work(time.Now()) }); err != nil {
						slog.Error("background work failed", "error", err)
					}
				}
			}
		})
	}
	// Each has a goroutine of its own, so that slow work cannot delay a write.
	repeat(tickEvery, func(time.Time) error { return m.saveOpenWrites() })
	repeat(tickEvery, m.recoveryTick)
	repeat(time.Second, func(time.Time) error { return m.store.Rest() })
	repeat(sweepEvery, func(now time.Time) error { return errors.Join(m.sweep(now), m.expire(now), m.reclaimIfDue()) })
	wg.Wait()
}

// saveOpenWrites commits what has been written to files that stay open.
func (m *Mediator) saveOpenWrites() error {
	return m.transact(func(tx *txn) (err error) {
		for _, f := range slices.Collect(maps.Keys(m.edited)) {
			// A quick rewrite is left to its close, so that a crash finds the old
			// file or the new one.
			if f.edit != nil && (f.edit.examined.IsZero() && time.Since(f.edit.started) < streamDelay) {
				f.edit.examined = time.Now()
				continue
			}
			tx.hold(f)
			err = errors.Join(err, tx.saveShared(f))
			if f.edit == nil {
				delete(m.edited, f)
			}
			tx.commit()
			tx.letGo()
		}
		for _, fc := range m.workingFaces() {
			if fc.mayStream() {
				tx.stream(fc)
			}
			if fc.needsKeeping() {
				tx.holdTarget(fc)
				err = errors.Join(err, tx.keepOpen(fc))
			}
			tx.commit()
			tx.letGo()
		}
		return err
	})
}

// sweep forgets what is kept about callers and files that have gone.
func (m *Mediator) sweep(now time.Time) error {
	return m.transact(func(tx *txn) error {
		maps.DeleteFunc(m.threads, func(_ int, t knownThread) bool { return now.After(t.until) })
		maps.DeleteFunc(m.vacancies, func(_ entryName, v *vacancy) bool { return now.Sub(v.at) > 2*recreateWindow })
		for thread, led := range m.redirects {
			if now.Sub(led.at) > redirectMemory {
				delete(m.redirects, thread)
				led.face.reserved--
				tx.leaveIfIdle(led.face)
			}
		}
		tx.forgetProcesses(now)
		tx.forgetStories()
		return nil
	})
}

// forgetStories ends the views of files that have been deleted.
func (tx *txn) forgetStories() {
	m := tx.m
	mayReturn := map[uint64]bool{}
	for _, v := range m.vacancies {
		mayReturn[v.was.History.ID] = true
	}
	for id, s := range m.stories {
		if s.file == nil && !mayReturn[id] {
			for p := range s.writers {
				tx.dropViews(s, p)
			}
		}
		if len(s.writers) == 0 && len(s.working) == 0 {
			delete(m.stories, id)
		}
	}
}

// Close finishes the writes of handles that are still open, once the kernel has
// let go of the mount. The mediator can still serve commands afterwards.
func (m *Mediator) Close() error {
	err := m.transact(func(tx *txn) (err error) {
		m.kernel = noKernel{}
		for _, h := range slices.Collect(maps.Values(m.handles)) {
			if h.face.role == roleWorking && h.flushedAt.IsZero() {
				h.cutOff()
			}
			if m.handles[h.id] == h {
				err = errors.Join(err, tx.release(h))
			}
		}
		return err
	})
	return errors.Join(err, m.recoveryTick(time.Now()))
}
