package mediator

import (
	"bytes"
	"errors"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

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
func (m *Mediator) lines(c store.Content) ([]conflict.Line, error) { return m.appendLines(nil, c, 0) }

// appendLines adds the lines from about the offset from on. Unless that is 0, the
// first of them may be only the end of a line.
func (m *Mediator) appendLines(lines []conflict.Line, c store.Content, from int64) ([]conflict.Line, error) {
	extents := make([]store.Extent, 0, min((c.Size()-from)>>13, 1<<16)+2)
	err := m.store.Extents(c, from, c.Size(), func(e store.Extent) error {
		extents = append(extents, e)
		return nil
	})
	if err != nil {
		return nil, err
	}
	groups, count := make([][]conflict.Line, 0, len(extents)), 0
	for len(extents) > 0 {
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
	lines = slices.Grow(lines, count)
	for _, group := range groups {
		lines = append(lines, group...)
	}
	return lines, nil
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
		for text := range bytes.Lines(rest[:end]) {
			group.lines = append(group.lines, m.parseLine(text, len(extents)-i <= changingExtents))
		}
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

// changingExtents is how many extents at the end of a file a save usually cuts anew.
const changingExtents = 3

// parseLine remembers the lines near the end of a file one by one, since the next
// version has the same lines in other chunks.
func (m *Mediator) parseLine(text []byte, nearEnd bool) conflict.Line {
	if !nearEnd {
		return conflict.ParseLine(text)
	}
	sum := xxh3.Hash128(text)
	line, ok := m.recentLines.Get(sum)
	if !ok {
		line = conflict.ParseLine(text)
		m.recentLines.Put(sum, line)
	}
	return line
}

// linesOf is lines with the origins that a version gives them.
func (m *Mediator) linesOf(version store.Snapshot) ([]conflict.Line, error) {
	return m.linesFrom(nil, version, 0)
}

// linesFrom is appendLines with origins, into an empty buffer.
func (m *Mediator) linesFrom(buf []conflict.Line, version store.Snapshot, from int64) ([]conflict.Line, error) {
	lines, err := m.appendLines(buf, version.Content, from)
	if err != nil {
		return nil, err
	}
	spans, err := m.store.Spans(version.Lineage)
	spans = slices.Insert(spans, 0, store.Span{})
	offset := version.Content.Size()
	for i := len(lines) - 1; i >= 0; i-- {
		for offset -= lines[i].Len; spans[len(spans)-1].Offset > offset; {
			spans = spans[:len(spans)-1]
		}
		lines[i].Origin = spans[len(spans)-1].OriginAt(offset)
	}
	return lines, err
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
	for offset < c.Size() && err == nil {
		var data []byte
		data, err = st.ReadRange(c, offset, offset+1<<20)
		count, offset = count+bytes.Count(data, []byte{'\n'}), offset+int64(len(data))
		if offset == c.Size() && !bytes.HasSuffix(data, []byte{'\n'}) {
			count++
		}
	}
	return count, err
}
