package mediator

import (
	"errors"
	"log/slog"
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

func (e *edit) submission(content store.Content) submission {
	sub := submission{content: content, writer: e.writer, how: e.how, mtime: e.mtime, truncated: e.startedFrom == nil, stream: e.stamp}
	if e.overwritten < content.Size() {
		sub.startedFrom = e.startedFrom
	}
	return sub
}

// saveEdit ends the rewrite of a held working face.
func (tx *txn) saveEdit(fc *face) error {
	e, f := fc.edit, fc.target()
	if e == nil {
		return nil
	}
	content, err := tx.seal(e)
	if err != nil {
		return err
	}
	shown := store.Snapshot{Content: content}
	if e.killed && tx.m.kindOf(f).merged() {
		err = tx.abandon(fc, content)
	} else {
		var plan *savePlan
		if plan, err = tx.planSave(f, e.submission(content)); err == nil {
			tx.applySave(f, plan, fc)
			tx.noteAuthor(f, e.writer)
			if !plan.interrupted {
				shown = plan.view
			}
		}
	}
	if err == nil {
		tx.unstage(fc, &e.unpublished)
		fc.edit = nil
		fc.show(shown)
	}
	return err
}

// abandon deals with the rewrite of a writer that was killed. One that has been
// streaming keeps its whole lines; any other is not published.
func (tx *txn) abandon(fc *face, content store.Content) error {
	e, f, st := fc.edit, fc.target(), tx.m.store
	if tx.m.kindOf(f) == kindTranscript && (e.streamed > 0 || f.Content.Size() == 0) {
		if err := tx.streamLines(fc); err != nil {
			return err
		}
		if end, err := lastLineStart(st, content); err != nil {
			return err
		} else if end == e.streamed {
			fragment, err := st.Slice(content, end, content.Size())
			tx.lineInterrupted(f, e.writer, fragment)
			return err
		}
	}
	tx.rewriteInterrupted(f, e.writer, content)
	return nil
}

// syncEdit publishes the rewrite of a held face at fsync, unless that would show
// half a line: such a rewrite is evidently not finished.
func (tx *txn) syncEdit(fc *face) error {
	if fc.edit == nil || tx.m.kindOf(fc.target()) != kindTranscript {
		return tx.saveEdit(fc)
	}
	content, err := tx.seal(fc.edit)
	if err != nil {
		return err
	}
	last, err := tx.m.unfinishedLine(content)
	if err != nil {
		return err
	}
	if last.Torn() {
		return tx.streamLines(fc)
	}
	return tx.saveEdit(fc)
}

// unfinishedLine describes the bytes after the last LF of c.
func (m *Mediator) unfinishedLine(c store.Content) (line conflict.Line, err error) {
	start, err := lastLineStart(m.store, c)
	if err != nil || start == c.Size() || c.Size()-start > maxMergeLineSize {
		return line, err
	}
	text, err := m.store.ReadRange(c, start, c.Size())
	return conflict.ParseLine(text), err
}

// saveOwnWrites publishes what p has written so far to a held file, which may be nil.
func (tx *txn) saveOwnWrites(f *file, p *process) error {
	for _, fc := range tx.m.working(f) {
		if fc.file == f && fc.role == roleWorking && fc.writtenBy(p) {
			if err := errors.Join(tx.saveEdit(fc), tx.finishPartials(fc)); err != nil {
				return err
			}
		}
	}
	return tx.saveShared(f)
}

// streamDelay is how long a rewrite of a file with content stays private even
// though it only extends it: a quick save is best seen whole.
const streamDelay = 200 * time.Millisecond

func (fc *face) mayStream() bool {
	e := fc.edit
	return e != nil && e.examined != e.lastWrite && !e.killed && e.size > e.streamed &&
		(e.streamed > 0 || fc.target().Content.Size() == 0 || time.Since(e.started) > streamDelay)
}

// stream publishes the whole lines of a rewrite early, if that drops nothing.
func (tx *txn) stream(fc *face) {
	f := tx.holdTarget(fc)
	if !fc.mayStream() {
		return
	}
	if fc.edit.examined = fc.edit.lastWrite; tx.m.kindOf(f) != kindTranscript {
		return
	}
	if err := tx.streamLines(fc); err != nil {
		slog.Error("a rewrite cannot be shown before its end", "path", tx.m.pathOf(f), "error", err)
	}
}

func (tx *txn) streamLines(fc *face) error {
	e, f, st := fc.edit, fc.target(), tx.m.store
	content, err := tx.seal(e)
	if err != nil {
		return err
	}
	end, err := lastLineStart(st, content)
	if err != nil || end <= e.streamed {
		return err
	}
	if e.streamed == 0 {
		if extends, err := st.HasPrefix(content, f.Content); err != nil || !extends || end < f.Content.Size() {
			return err
		}
	}
	if content, err = st.Slice(content, 0, end); err != nil {
		return err
	}
	sub := e.submission(content)
	if e.streamed > 0 {
		sub.startedFrom = nil // its own last submission is the better base
	}
	plan, err := tx.planSave(f, sub)
	if err != nil || plan.next.version.Removed > 0 || plan.copy.Size() > 0 {
		return err
	}
	tx.applySave(f, plan, fc)
	if !e.staged {
		tx.unstage(fc, &e.unpublished)
	}
	if e.streamed = end; e.startedFrom != nil {
		e.startedFrom = &plan.view
	}
	return nil
}

// unfinishedWrite is a rewrite or half a line that others cannot see yet.
type unfinishedWrite struct {
	file      *file
	writer    *process
	lastWrite time.Time
}

// unfinishedWrites lists them all.
func (m *Mediator) unfinishedWrites() (list []unfinishedWrite) {
	for _, fc := range m.workingFaces() {
		if e := fc.edit; e != nil && (e.size > e.streamed || e.size < fc.target().Content.Size() && e.streamed == 0) {
			list = append(list, unfinishedWrite{fc.target(), e.writer, e.lastWrite})
		}
		for _, p := range fc.partials {
			list = append(list, unfinishedWrite{fc.target(), p.writer, p.lastWrite})
		}
	}
	return list
}

func (m *Mediator) workingFaces() (faces []*face) {
	for _, h := range m.handles {
		if fc := h.face; fc.role == roleWorking && fc.handles[0] == h {
			faces = append(faces, fc)
		}
	}
	return faces
}
