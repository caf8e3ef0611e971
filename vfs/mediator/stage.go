package mediator

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"reasonix-mount/store"
	"reasonix-mount/vfs/proc"
)

func stageKey(fc *face, u *unpublished) store.Key { return store.KeyOf(fc.story.id, u.stamp) }

// stage stores the unpublished writes of a held face, as they were when closed.
func (tx *txn) stage(fc *face) error {
	return tx.putStages(fc, func(u *unpublished, _ time.Time) (put, cutOff bool) {
		u.staged = true
		return true, u.killed
	})
}

// keepOpen stores the writes of a held face that has been left open. If the
// daemon dies they count as interrupted, and their messages wait in an episode.
func (tx *txn) keepOpen(fc *face) error {
	return tx.putStages(fc, func(u *unpublished, lastWrite time.Time) (put, cutOff bool) {
		if put = u.needsKeeping(lastWrite); put {
			u.keptAt = time.Now()
		}
		return put, true
	})
}

func (u *unpublished) needsKeeping(lastWrite time.Time) bool {
	return !u.staged && lastWrite.After(u.keptAt) && time.Since(u.started) > streamDelay
}

func (fc *face) needsKeeping() bool {
	e := fc.edit
	return e != nil && e.size > e.streamed && e.needsKeeping(e.lastWrite) ||
		slices.ContainsFunc(fc.partials, func(p *partial) bool { return p.needsKeeping(p.lastWrite) })
}

func (tx *txn) putStages(fc *face, choose func(u *unpublished, lastWrite time.Time) (put, cutOff bool)) error {
	put := func(u *unpublished, writer *process, lastWrite time.Time, s store.Stage) {
		var chosen bool
		if chosen, s.Killed = choose(u, lastWrite); !chosen || fc.story == nil {
			return
		}
		if writer != nil {
			s.PID, s.Started, s.Command = writer.PID, writer.Started, writer.Command
		}
		u.record = s
		store.Stages.Put(&tx.records, stageKey(fc, u), &s)
	}
	if e := fc.edit; e != nil {
		content, err := tx.seal(e)
		if err != nil {
			return err
		}
		put(&e.unpublished, e.writer, e.lastWrite, store.Stage{Content: content, Truncated: e.startedFrom == nil, Mtime: e.mtime})
	}
	for _, p := range fc.partials {
		put(&p.unpublished, p.writer, p.lastWrite, store.Stage{Content: p.content, Append: true})
	}
	return nil
}

// reopenStage follows a write after a close or an fsync. What those acknowledged
// beyond the published bytes stays stored, but no longer as a finished save.
func (tx *txn) reopenStage(fc *face, u *unpublished, published int64) {
	if fc.story == nil || u.record.Content.Size() <= published {
		tx.unstage(fc, u)
		return
	}
	u.record.Killed, u.staged, u.keptAt = true, false, u.started
	store.Stages.Put(&tx.records, stageKey(fc, u), &u.record)
}

func (tx *txn) unstage(fc *face, u *unpublished) {
	if (u.staged || !u.keptAt.IsZero()) && fc.story != nil {
		store.Stages.Delete(&tx.records, stageKey(fc, u))
	}
	u.staged, u.keptAt = false, time.Time{}
}

// publishStages finishes what was closed but not yet released when the last
// daemon died. It may not have been the last close, so nothing is dropped unseen.
func (tx *txn) publishStages() error {
	m := tx.m
	histories := m.histories()
	return store.Stages.Scan(m.store, "", func(key store.Key, s store.Stage) (err error) {
		m.lastStamp = max(m.lastStamp, key.Number(1))
		f := histories()[key.Number(0)]
		writer := m.process(proc.Process{ID: proc.ID{PID: s.PID, Started: s.Started}, Command: s.Command})
		done := func() { store.Stages.Delete(&tx.records, key) }
		switch tx.hold(f); {
		case f == nil:
			done()
		case s.Append:
			err = tx.appendLastLine(f, writer, s.Content, s.Killed, nil, done)
		case s.Killed, s.Content.Size() == 0 && writer.Alive():
			// An empty stage of a living writer is a shell's redirection, not a save.
			if done(); s.Killed {
				tx.rewriteInterrupted(f, writer, s.Content)
			}
		default:
			sub := submission{content: s.Content, writer: writer, how: store.HowRewrite, mtime: s.Mtime, truncated: s.Truncated, doubt: true}
			if _, err = tx.save(f, sub); err == nil {
				done()
			}
		}
		if errors.Is(err, store.ErrCorrupt) || errors.Is(err, errPanic) {
			slog.Error("a closed write cannot be published; run check", "path", m.pathOf(f), "error", err)
			return nil
		}
		return err
	})
}
