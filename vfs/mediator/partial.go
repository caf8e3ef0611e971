package mediator

import (
	"bytes"
	"slices"
	"time"

	"reasonix-mount/store"
)

// partial is the start of a line that is being appended. It is kept apart until
// its end arrives, so that the lines of different writers never mix.
type partial struct {
	content   store.Content
	writer    *process
	handle    *handle
	lastWrite time.Time
	unpublished
}

// partialOf returns the unfinished line that data from writer continues, or nil.
// A shell and the commands that it runs write one line between them.
func (fc *face) partialOf(writer *process, data []byte) *partial {
	for _, continues := range []func(*partial) bool{
		func(p *partial) bool { return p.writer == writer },
		func(p *partial) bool { return !p.killed && writer.descendsFrom(p.writer) },
		func(p *partial) bool {
			return !p.killed && p.staged && (p.writer.descendsFrom(writer) || !bytes.HasPrefix(data, []byte("{")))
		},
	} {
		if i := slices.IndexFunc(fc.partials, continues); i >= 0 {
			return fc.partials[i]
		}
	}
	return nil
}

// appendThrough publishes the lines that data completes, and keeps the rest.
func (tx *txn) appendThrough(h *handle, writer *process, data []byte) error {
	fc, st := h.face, tx.m.store
	p := fc.partialOf(writer, data)
	var start store.Content
	if p != nil {
		start = p.content
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	h.flushedAt = time.Time{}
	if !h.direct {
		tx.forgetPages(fc) // the kernel keeps the page locked until this write is answered
	} else if fc.has(func(other *handle) bool { return !other.direct }) {
		tx.dropPages(fc, fc.shown.Content.Size(), 0)
	}
	drop := func() {
		if p != nil {
			tx.unstage(fc, &p.unpublished)
			fc.partials = without(fc.partials, p)
		}
	}
	if end > 0 {
		if err := tx.appendLines(fc.target(), appended{start, data[:end], writer, h.id}, fc, drop); err != nil {
			return err
		}
		start, p = store.Content{}, nil
	}
	if end == len(data) {
		if writer.wholeAppends >= 0 {
			writer.wholeAppends++
		}
		return nil
	}
	writer.wholeAppends = -1
	longer, err := st.Append(start, data[end:])
	if err != nil {
		return err
	}
	if p == nil {
		p = &partial{unpublished: unpublished{stamp: tx.m.newStamp(), started: time.Now()}}
		fc.partials = append(fc.partials, p)
	}
	if p.staged && !h.quiet {
		tx.reopenStage(fc, &p.unpublished, 0)
	}
	p.content, p.writer, p.handle, p.lastWrite = longer, writer, h, time.Now()
	return nil
}

// finishPartial publishes a line that its writer has left without an end.
func (tx *txn) finishPartial(fc *face, p *partial) error {
	return tx.appendLastLine(fc.target(), p.writer, p.content, p.killed, fc, func() {
		tx.unstage(fc, &p.unpublished)
		fc.partials = without(fc.partials, p)
	})
}

// appendLastLine appends a line without an LF, unless a kill has torn it. It
// calls done within the same commit.
func (tx *txn) appendLastLine(f *file, writer *process, line store.Content, killed bool, source *face, done func()) error {
	if killed {
		parsed, err := tx.m.unfinishedLine(line)
		if err != nil {
			return err
		}
		if !parsed.Valid() {
			done()
			tx.lineInterrupted(f, writer, line)
			return nil
		}
	}
	return tx.appendLines(f, appended{start: line, writer: writer}, source, done)
}

// finishPartials publishes the unfinished lines of a held face before it is
// written to in another way.
func (tx *txn) finishPartials(fc *face) error {
	if fc.role != roleWorking {
		return nil
	}
	for _, p := range fc.partials {
		if err := tx.finishPartial(fc, p); err != nil {
			return err
		}
	}
	return nil
}
