package mediator

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"reasonix-mount/store"
)

// edit is a change to a file's bytes that has not been saved yet.
type edit struct {
	draft *store.Draft // used only by the txn that holds the file
	size  int64
	mtime int64
	// writer wrote last, and handles are those that wrote and are still open.
	writer    *process
	handles   []*handle
	lastWrite time.Time

	// The rest is for a rewrite of a merged file.
	unpublished
	how store.How
	// startedFrom is what it changes in place; nil once it has emptied the file.
	startedFrom *store.Snapshot
	// overwritten is how far from the start it has replaced those bytes.
	overwritten int64
	// streamed is how much of it has been published before its end, and examined
	// the time of the last write that has been considered for that.
	streamed int64
	examined time.Time
}

// unpublished is the state of writes that wait for the last close.
type unpublished struct {
	stamp   uint64
	started time.Time
	// staged says that store.Stages holds it as closed, and keptAt when it was
	// last put there while still open.
	staged bool
	keptAt time.Time
	record store.Stage // what was put there
	killed bool
}

func (fc *face) currentEdit() *edit {
	if fc.role == rolePlain {
		return fc.file.edit
	}
	return fc.edit
}

// parts returns the bytes of a face that has no edit.
func (fc *face) parts() []store.Content {
	if fc.role == rolePlain {
		return []store.Content{fc.file.Content}
	}
	parts := []store.Content{fc.shown.Content}
	for _, p := range fc.partials {
		parts = append(parts, p.content)
	}
	return parts
}

func (fc *face) workingSize() (size int64) {
	for _, part := range fc.parts() {
		size += part.Size()
	}
	return size
}

// holdTarget holds the file that a face writes to, and returns it.
func (tx *txn) holdTarget(fc *face) *file {
	for {
		if tx.hold(fc.file, fc.target()) {
			return fc.target()
		}
	}
}

// editThrough returns the edit that h writes to, and starts one if need be.
func (tx *txn) editThrough(h *handle, writer *process) *edit {
	fc, m, now := h.face, tx.m, time.Now()
	e := fc.currentEdit()
	if e == nil {
		base := fc.file.Content
		e = &edit{how: store.HowRewrite, unpublished: unpublished{stamp: m.newStamp(), started: now}}
		if fc.role == rolePlain {
			fc.file.edit, m.edited[fc.file] = e, struct{}{}
			m.keepVacant(fc.file, writer)
		} else {
			fc.edit, base, e.startedFrom = e, fc.shown.Content, new(fc.shown)
		}
		e.draft, e.size = m.store.NewDraft(base), base.Size()
	}
	if e.staged {
		tx.reopenStage(fc, &e.unpublished, e.streamed)
	}
	if !slices.Contains(e.handles, h) {
		e.handles = append(e.handles, h)
	}
	e.writer, e.mtime, e.lastWrite = writer, now.UnixNano(), now
	h.flushedAt = time.Time{}
	return e
}

// emptyEdit begins a rewrite. The file must be held.
func (tx *txn) emptyEdit(h *handle, writer *process) *edit {
	e := tx.editThrough(h, writer)
	e.draft, e.size = tx.m.store.NewDraft(store.Content{}), 0
	e.startedFrom, e.streamed, e.killed, e.started = nil, 0, false, e.lastWrite
	if fc := h.face; fc.role == roleWorking {
		for _, p := range fc.partials {
			tx.unstage(fc, &p.unpublished)
		}
		fc.partials = nil
	}
	return e
}

// changeDraft runs change on the draft of h, in a held file.
func (tx *txn) changeDraft(h *handle, writer *process, change func(*store.Draft) error) error {
	if err := tx.finishPartials(h.face); err != nil {
		return err
	}
	e := tx.editThrough(h, writer)
	err := tx.unlocked(func() error { return change(e.draft) })
	e.size = e.draft.Size()
	return err
}

// Write puts data at offset. fromCache says that the kernel is writing back a
// mapping, so that neither the caller nor the handle's mode means anything.
func (m *Mediator) Write(c Caller, handleID uint64, data []byte, offset int64, flags uint32, fromCache bool) error {
	refusal := m.room()
	if offset+int64(len(data)) > store.MaxSize {
		refusal = syscall.EFBIG
	}
	return m.withHandle(handleID, func(tx *txn, h *handle) (err error) {
		defer func() { err = tx.wrote(h, err) }()
		if refusal != nil {
			return refusal
		}
		fc, writer := h.face, h.opener
		if !fromCache {
			// A caller that /proc hides is a new stranger each time, whose line would be torn.
			if caller := tx.identify(c); caller.known() {
				writer = caller
			}
		}
		f := tx.holdTarget(fc)
		appends := !fromCache && flags&syscall.O_APPEND != 0
		if appends && fc.role == roleWorking && fc.edit == nil && m.kindOf(f).merged() {
			return tx.appendThrough(h, writer, data)
		}
		if appends && fc.role == roleWorking && fc.edit == nil {
			tx.reshow(fc, f.Snapshot())
		}
		flushedAt := h.flushedAt
		err = tx.changeDraft(h, writer, func(d *store.Draft) error {
			if appends {
				offset = d.Size()
			}
			return d.WriteAt(data, offset)
		})
		if e := fc.currentEdit(); e != nil && offset <= e.overwritten {
			e.overwritten = max(e.overwritten, offset+int64(len(data)))
		}
		if fromCache && !flushedAt.IsZero() {
			h.flushedAt = time.Now() // this is munmap after close, and Release follows
		} else if !fromCache && h.direct && fc.has(func(other *handle) bool { return !other.direct }) {
			tx.dropPages(fc, offset, int64(len(data)))
		}
		if err == nil && appends && fc.role == roleWorking && !m.kindOf(f).merged() {
			return tx.saveEdit(fc) // it was renamed to a plain name under the appender
		}
		return err
	})
}

// truncate sets the size of a face, through a handle unless that is 0.
func (m *Mediator) truncate(c Caller, id, handleID uint64, size int64) error {
	if size > store.MaxSize {
		return syscall.EFBIG
	}
	return m.serve(func(tx *txn) (err error) {
		h := m.handles[handleID]
		if h == nil {
			if h, err = tx.open(c, id, syscall.O_WRONLY); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, tx.release(h)) }()
		}
		writer := tx.identify(c)
		tx.holdTarget(h.face)
		if size == 0 {
			tx.emptyEdit(h, writer)
			return tx.wrote(h, nil)
		}
		return tx.wrote(h, tx.changeDraft(h, writer, func(d *store.Draft) error { return d.Truncate(size) }))
	})
}

// Allocate serves fallocate. The store cannot set space aside, so all that
// shows of it is a larger size or a range of zeros.
func (m *Mediator) Allocate(c Caller, handleID uint64, offset, length int64, keepSize, zero bool) error {
	if offset+length > store.MaxSize {
		return syscall.EFBIG
	}
	if err := m.room(); err != nil || keepSize && !zero {
		return err
	}
	return m.withHandle(handleID, func(tx *txn, h *handle) error {
		writer := tx.identify(c)
		tx.holdTarget(h.face)
		return tx.changeDraft(h, writer, func(d *store.Draft) error {
			if zero {
				if err := d.Zero(offset, offset+length); err != nil {
					return err
				}
			}
			if keepSize || offset+length <= d.Size() {
				return nil
			}
			return d.Truncate(offset + length)
		})
	})
}

// seal returns the bytes of an edit in a held file.
func (tx *txn) seal(e *edit) (content store.Content, err error) {
	err = tx.unlocked(func() (err error) {
		content, err = e.draft.Seal()
		return err
	})
	return content, err
}

// saveShared commits what has been written to a held plain file.
func (tx *txn) saveShared(f *file) error {
	if f == nil || f.edit == nil {
		return nil
	}
	e := f.edit
	content, err := tx.seal(e)
	if err != nil {
		return fmt.Errorf("save %q: %w", tx.m.pathOf(f), err)
	}
	next := revision{Snapshot: store.Snapshot{Content: content}, version: e.writer.version(store.HowRewrite), mtime: e.mtime}
	if f.History.ID != 0 {
		// Old bytes that cannot be read just start a new run.
		if extends, _ := tx.m.store.HasPrefix(content, f.Content); extends {
			next.grew, next.version.How = &growth{atEnd: true}, store.HowAppend
		}
		next.nextOrigin = f.History.NextOrigin + uint64(content.Size())
		if len(e.handles) > 0 {
			next.stream = e.handles[0].id
		}
	}
	f.edit = nil
	delete(tx.m.edited, f)
	tx.noteAuthor(f, e.writer)
	if content == f.Content {
		f.Mtime, f.Ctime = e.mtime, max(f.Ctime, e.lastWrite.UnixNano())
		tx.touch(f)
		return nil
	}
	next.ctime = e.lastWrite.UnixNano()
	upToDate := tx.m.hasSeenCurrent(f, e.writer)
	if tx.setContent(f, next, e.source()); upToDate {
		tx.submitted(f, e.writer, f.Snapshot()) // it may get a merged name again
	}
	tx.plainWritten(f, e.writer)
	return nil
}

// source returns the face through which all of e was written, or nil. The cache
// of any other has missed some of it.
func (e *edit) source() (source *face) {
	for _, h := range e.handles {
		if source != nil && h.face != source {
			return nil
		}
		source = h.face
	}
	return source
}

func (tx *txn) noteAuthor(f *file, p *process) {
	if f.author, f.authorSaw = p, tx.m.newStamp(); p != nil {
		p.authored = true
	}
}
