package mediator

import (
	"bytes"
	"errors"
	"slices"
	"unsafe"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// Past these limits a file is stored but not merged, and both sides are kept.
const (
	maxMergeLines    = 2_000_000
	maxMergeLineSize = 64 << 20
)

var errTooLarge = errors.New("too large to merge: over 2,000,000 lines, or a line or document over 64 MiB")

// parsedExtents holds the lines of the extents from one line start to the next
// that falls between two extents. That is usually a single extent.
type parsedExtents struct {
	ids   []uint64
	lines []conflict.Line
}

func (p parsedExtents) weight() int {
	return cap(p.lines)*int(unsafe.Sizeof(conflict.Line{})) + 8*cap(p.ids)
}

// lines describes the lines of c, without origins. It parses only the chunks
// that it has not met lately. It does not need mu.
func (m *Mediator) lines(c store.Content) ([]conflict.Line, error) {
	var extents []store.Extent
	err := m.store.Extents(c, 0, c.Size(), func(e store.Extent) error {
		extents = append(extents, e)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var groups [][]conflict.Line
	for count := 0; len(extents) > 0; {
		group, ok := m.parsed.Get(extents[0].ID())
		if !ok || !group.fits(extents) {
			if group, err = m.parse(c, extents); err != nil {
				return nil, err
			}
		}
		if count += len(group.lines); count > maxMergeLines {
			return nil, errTooLarge
		}
		groups, extents = append(groups, group.lines), extents[len(group.ids):]
	}
	return slices.Concat(groups...), nil
}

func (p parsedExtents) fits(extents []store.Extent) bool {
	n := len(p.ids)
	return n <= len(extents) && (n == len(extents) || p.lines[len(p.lines)-1].Terminated()) &&
		slices.EqualFunc(p.ids, extents[:n], func(id uint64, e store.Extent) bool { return id == e.ID() })
}

func (m *Mediator) parse(c store.Content, extents []store.Extent) (group parsedExtents, err error) {
	var rest []byte
	for i, e := range extents {
		if int64(len(rest))+e.Size() > maxMergeLineSize || len(group.lines) > maxMergeLines {
			return group, errTooLarge
		}
		held := len(rest)
		rest = append(rest, make([]byte, e.Size())...)
		if _, err := m.store.ReadAt(c, rest[held:], e.Offset); err != nil {
			return group, err
		}
		group.ids = append(group.ids, e.ID())
		end := len(rest)
		if i < len(extents)-1 {
			if end = bytes.LastIndexByte(rest[held:], '\n') + 1; end == 0 {
				continue
			}
			end += held
		}
		group.lines = append(group.lines, conflict.ParseLines(rest[:end])...)
		if rest = rest[end:]; len(rest) == 0 {
			break
		}
	}
	// Holes of all sizes share one ID.
	if !slices.Contains(group.ids, 0) {
		m.parsed.Put(group.ids[0], group)
	}
	return group, nil
}

// linesOf is lines with the origins that a version gives them.
func (m *Mediator) linesOf(version store.Snapshot) ([]conflict.Line, error) {
	lines, err := m.lines(version.Content)
	if err != nil {
		return nil, err
	}
	spans, err := m.store.Spans(version.Lineage)
	var span store.Span
	var offset int64
	for i := range lines {
		for len(spans) > 0 && spans[0].Offset <= offset {
			span, spans = spans[0], spans[1:]
		}
		lines[i].Origin = span.OriginAt(offset)
		offset += lines[i].Len
	}
	return lines, err
}

// side is one input of a merge.
type side struct {
	content store.Content
	lines   []conflict.Line
}

// join makes the transcript that runs describe, sharing the chunks of its inputs.
// It does not need mu.
func (m *Mediator) join(runs []conflict.Run, current, submitted side) (store.Snapshot, error) {
	sides := map[conflict.Source]*struct {
		side
		line   int // a cursor, since runs mostly go forwards
		offset int64
	}{conflict.FromCurrent: {side: current}, conflict.FromSubmitted: {side: submitted}}
	b := m.store.NewBuilder()
	var lineage lineageWriter
	for n, run := range runs {
		in := sides[run.Source]
		if run.From == run.To {
			continue
		}
		for ; in.line < run.From; in.line++ {
			in.offset += in.lines[in.line].Len
		}
		for ; in.line > run.From; in.line-- {
			in.offset -= in.lines[in.line-1].Len
		}
		from := in.offset
		if run.From == 0 && b.Size() > 0 && in.lines[0].BOM() {
			from += int64(len(conflict.ByteOrderMark))
		}
		for ; in.line < run.To; in.line++ {
			lineage.add(b.Size()+max(0, in.offset-from), in.lines[in.line].Origin)
			in.offset += in.lines[in.line].Len
		}
		b.Copy(in.content, from, in.offset)
		if n < len(runs)-1 && !in.lines[run.To-1].Terminated() {
			_, _ = b.Write([]byte{'\n'}) // Finish reports the error
		}
	}
	content, err := b.Finish()
	if err != nil {
		return store.Snapshot{}, err
	}
	return lineage.snapshot(m.store, content)
}

// lineageWriter turns the origins of lines into spans.
type lineageWriter struct {
	last  store.Span
	spans []store.Span
}

func (w *lineageWriter) add(offset int64, origin uint64) {
	if w.last.OriginAt(offset) != origin {
		w.last = store.Span{Offset: offset, Origin: origin}
		w.spans = append(w.spans, w.last)
	}
}

func (w *lineageWriter) snapshot(st *store.Store, content store.Content) (store.Snapshot, error) {
	lineage, err := st.AddSpans(store.Content{}, w.spans...)
	return store.Snapshot{Content: content, Lineage: lineage}, err
}

// lastLineStart returns the offset after the last LF of c.
func lastLineStart(st *store.Store, c store.Content) (int64, error) {
	for end, step := c.Size(), int64(1); end > 0; step = min(64*step, 1<<20) {
		from := max(0, end-step)
		data, err := st.ReadRange(c, from, end)
		if i := bytes.LastIndexByte(data, '\n'); i >= 0 || err != nil {
			return from + int64(i) + 1, err
		}
		end = from
	}
	return 0, nil
}

// countLines returns the number of lines of c from offset on, blank ones included.
func countLines(st *store.Store, c store.Content, offset int64) (count int, err error) {
	for data := []byte{}; offset < c.Size() && err == nil; {
		data, err = st.ReadRange(c, offset, offset+1<<20)
		count, offset = count+bytes.Count(data, []byte{'\n'}), offset+int64(len(data))
		if offset == c.Size() && !bytes.HasSuffix(data, []byte{'\n'}) {
			count++
		}
	}
	return count, err
}
