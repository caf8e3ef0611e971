package mediator

import (
	"errors"
	"log/slog"

	"reasonix-mount/store"
	"reasonix-mount/vfs/proc"
)

func stageKey(fc *face, u *unpublished) store.Key { return store.KeyOf(fc.story.id, u.stamp) }

// stage stores the unpublished writes of a held face. killed is the pid of a
// process that a signal has just ended, or 0.
func (tx *txn) stage(fc *face, killed int) error {
	if fc.story == nil {
		return nil
	}
	put := func(u *unpublished, writer *process, s store.Stage) {
		u.killed = u.killed || killed != 0 && writer.known() && writer.PID == killed
		if s.Killed, u.staged = u.killed, true; writer != nil {
			s.PID, s.Started, s.Command = writer.PID, writer.Started, writer.Command
		}
		store.Stages.Put(&tx.records, stageKey(fc, u), &s)
	}
	if e := fc.edit; e != nil {
		content, err := tx.seal(e)
		if err != nil {
			return err
		}
		put(&e.unpublished, e.writer, store.Stage{Content: content, Truncated: e.startedFrom == nil, Mtime: e.mtime})
	}
	for _, p := range fc.partials {
		put(&p.unpublished, p.writer, store.Stage{Content: p.content, Append: true})
	}
	return nil
}

func (tx *txn) unstage(fc *face, u *unpublished) {
	if u.staged && fc.story != nil {
		store.Stages.Delete(&tx.records, stageKey(fc, u))
	}
	u.staged = false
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
		if errors.Is(err, store.ErrCorrupt) {
			slog.Error("a closed write cannot be published; run check", "path", m.pathOf(f), "error", err)
			return nil
		}
		return err
	})
}
