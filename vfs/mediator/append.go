package mediator

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// appended is text for the end of a transcript: start, then rest.
type appended struct {
	start  store.Content
	rest   []byte
	writer *process
	stream uint64 // see record
}

// appender works out one append, without mu.
type appender struct {
	m *Mediator
	appended
	// afterOthers says that the file does not end with this writer's own text,
	// and lastLine is the origin of the end of its last append, or 0.
	afterOthers bool
	lastLine    uint64

	base     store.Snapshot // the file before, with its last line mended
	origin   uint64         // of the first new byte
	next     revision
	fragment store.Content // a torn last line that has been taken out
	gaveLF   bool          // a complete last line has been given its LF
}

// appendLines adds text to a held transcript. It calls done within the same commit.
func (tx *txn) appendLines(f *file, text appended, source *face, done func()) error {
	m, was := tx.m, f.Snapshot()
	a := appender{m: m, appended: text, base: was, origin: f.History.NextOrigin}
	a.next = revision{version: text.writer.version(store.HowAppend), stream: text.stream}
	var s *story
	var views *writerViews
	if f.History.ID != 0 {
		s = m.story(f)
		a.afterOthers = s.lastWriter != text.writer && m.kindOf(f) == kindTranscript
		if views = s.writers[text.writer]; views != nil {
			a.lastLine = views.lastLine
		}
		if s.owedNewline == text.writer && text.start.Size() == 0 {
			s.owedNewline = nil
			if rest, ok := bytes.CutPrefix(bytes.TrimPrefix(a.rest, []byte("\r")), []byte("\n")); ok {
				a.rest = rest
			}
		}
	}
	if a.start.Size() == 0 && len(a.rest) == 0 {
		return nil
	}
	if err := tx.unlocked(a.run); err != nil {
		return err
	}
	done()
	tx.setContent(f, a.next, source)
	if source != nil && source.file == f {
		if source.shown != was || a.base != was || a.next.grew == nil || !a.next.grew.atEnd {
			tx.reshow(source, f.Snapshot())
		}
		source.show(f.Snapshot())
	}
	if s == nil || f.History.ID == 0 {
		return nil
	}
	if a.gaveLF {
		s.owedNewline = s.lastWriter
	}
	if a.fragment.Size() > 0 {
		tx.lineInterrupted(f, s.lastWriter, a.fragment)
	}
	s.lastWriter = text.writer
	tx.published(published{file: f, writer: text.writer, how: store.HowAppend, diskRevision: f.History.Revision - 1, firstOrigin: a.origin})
	if !text.writer.known() {
		return nil
	}
	return tx.extendViews(f, text.writer, was, a.appended, a.origin)
}

func (a appended) size() int64 { return a.start.Size() + int64(len(a.rest)) }

func (a appended) addTo(b *store.Builder) {
	b.Copy(a.start, 0, a.start.Size())
	_, _ = b.Write(a.rest) // Finish reports the error
}

// extend returns base followed by the text, whose origins start at origin.
func (a appended) extend(st *store.Store, base store.Snapshot, origin uint64) (store.Snapshot, error) {
	lineage, err := st.ContinueLineage(base, origin)
	if err != nil {
		return store.Snapshot{}, err
	}
	b := st.NewBuilder()
	b.Copy(base.Content, 0, base.Content.Size())
	a.addTo(b)
	content, err := b.Finish()
	return store.Snapshot{Content: content, Lineage: lineage}, err
}

func (a *appender) run() (err error) {
	a.next.mtime = time.Now().UnixNano()
	a.next.version.Added = max(1, bytes.Count(a.rest, []byte{'\n'}))
	a.next.grew = &growth{atEnd: true}
	at := a.base.Content.Size()
	if a.afterOthers && at > 0 {
		if at, err = a.place(); err != nil {
			return err
		}
	}
	a.next.nextOrigin = a.origin + uint64(a.size())
	if a.fragment.Size() > 0 || at < a.base.Content.Size() {
		a.next.grew = nil
	}
	if at == a.base.Content.Size() {
		a.next.Snapshot, err = a.extend(a.m.store, a.base, a.origin)
		return err
	}
	return a.insert(at)
}

// place mends the end of the file, and returns the offset at which the text goes.
func (a *appender) place() (int64, error) {
	st, size := a.m.store, a.base.Content.Size()
	start, err := lastLineStart(st, a.base.Content)
	if err != nil || start == size && a.lastLine == 0 || a.size() > maxMergeLineSize {
		return size, err
	}
	head, err := st.ReadAll(a.start)
	if err != nil {
		return 0, err
	}
	line, _, _ := bytes.Cut(a.rest, []byte{'\n'})
	if len(head) > 0 {
		line = append(head, line...)
	}
	first := conflict.ParseLine(line)
	if first.Valid() && start < size && bytes.HasPrefix(bytes.TrimLeft(line, " \t"+conflict.ByteOrderMark), []byte("{")) {
		if err := a.mendEnd(start); err != nil {
			return 0, err
		}
	}
	if !first.ContinuesTurn() || a.lastLine == 0 || !bytes.HasSuffix(a.rest, []byte{'\n'}) {
		return a.base.Content.Size(), nil
	}
	return a.endOfOwnTurn()
}

// mendEnd deals with a last line, from start on, that lacks its LF.
func (a *appender) mendEnd(start int64) (err error) {
	st, content := a.m.store, a.base.Content
	last, err := a.m.unfinishedLine(content)
	if err != nil {
		return err
	}
	switch {
	case last.Torn():
		if a.fragment, err = st.Slice(content, start, content.Size()); err == nil {
			a.base.Content, err = st.Slice(content, 0, start)
		}
	case content.Size() == int64(len(conflict.ByteOrderMark)) && last.BOM():
	default:
		a.gaveLF = true
		a.base.Content, err = st.Append(content, []byte{'\n'})
		a.origin++
	}
	return err
}

// endOfOwnTurn returns where the turn ends that the writer's last line is in.
func (a *appender) endOfOwnTurn() (int64, error) {
	st, content := a.m.store, a.base.Content
	offset, found, err := st.OffsetOf(a.base, a.lastLine-1)
	if err != nil || !found {
		return content.Size(), err
	}
	lines := bufio.NewReader(io.NewSectionReader(st.Reader(content), offset, content.Size()-offset))
	for own := true; ; own = false {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return content.Size(), nil
		}
		if err != nil || !own && conflict.ParseLine(line).StartsTurn() {
			return offset, err
		}
		offset += int64(len(line))
	}
}

func (a *appender) insert(at int64) error {
	st, content := a.m.store, a.base.Content
	spans, err := st.Spans(a.base.Lineage)
	if err != nil {
		return err
	}
	var lineage lineageWriter
	var around store.Span
	for ; len(spans) > 0 && spans[0].Offset <= at; spans = spans[1:] {
		if around = spans[0]; around.Offset < at {
			lineage.add(around.Offset, around.Origin)
		}
	}
	lineage.add(at, a.origin)
	lineage.add(at+a.size(), around.OriginAt(at))
	for _, span := range spans {
		lineage.add(span.Offset+a.size(), span.Origin)
	}
	b := st.NewBuilder()
	b.Copy(content, 0, at)
	a.addTo(b)
	b.Copy(content, at, content.Size())
	if content, err = b.Finish(); err != nil {
		return err
	}
	if a.next.Snapshot, err = lineage.snapshot(st, content); err != nil || a.gaveLF || a.fragment.Size() > 0 {
		return err
	}
	lines, err := st.Slice(content, at, at+a.size())
	a.next.grew = &growth{lines: lines}
	return err
}
