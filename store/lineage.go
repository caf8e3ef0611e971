package store

import (
	"encoding/binary"
	"slices"
)

// Span gives lines an identity that outlives edits around them. Every byte ever
// added to a history has an origin, a number that no other has; a line's identity
// is the origin of its first byte. From Offset up to the next span, origins count
// up from Origin. Before the first span they equal the offset, so a file that has
// only grown needs no spans at all.
//
// A lineage is a list of spans, stored as content: offset u64 | origin u64 each.
type Span struct {
	Offset int64
	Origin uint64
}

const spanSize = 16

// OriginAt returns the origin of the byte at offset, which must not lie before the span.
func (sp Span) OriginAt(offset int64) uint64 { return sp.Origin + uint64(offset-sp.Offset) }

// Spans decodes a lineage.
func (s *Store) Spans(lineage Content) ([]Span, error) { return s.spansFrom(lineage, 0) }

// ContinueLineage returns the lineage of base once bytes with origins from origin
// on follow it.
func (s *Store) ContinueLineage(base Snapshot, origin uint64) (Content, error) {
	lineage, size := base.Lineage, base.Content.Size()
	for {
		last, err := s.spansFrom(lineage, max(0, lineage.Size()-spanSize))
		if err != nil {
			return Content{}, err
		}
		switch span := append(last, Span{})[0]; {
		case span.Offset <= size && span.OriginAt(size) == origin:
			return lineage, nil
		case span.Offset <= size:
			return s.AddSpans(lineage, Span{Offset: size, Origin: origin})
		}
		// The span describes bytes that have been cut off.
		if lineage, err = s.Slice(lineage, 0, lineage.Size()-spanSize); err != nil {
			return Content{}, err
		}
	}
}

func (s *Store) spansFrom(lineage Content, offset int64) ([]Span, error) {
	if lineage.Size() == 0 {
		return nil, nil
	}
	data, err := s.ReadRange(lineage, offset, lineage.Size())
	if err != nil {
		return nil, err
	}
	spans := make([]Span, len(data)/spanSize)
	for i := range spans {
		spans[i].Offset = int64(binary.LittleEndian.Uint64(data[i*spanSize:]))
		spans[i].Origin = binary.LittleEndian.Uint64(data[i*spanSize+8:])
	}
	return spans, nil
}

// AddSpans returns lineage followed by spans.
func (s *Store) AddSpans(lineage Content, spans ...Span) (Content, error) {
	if len(spans) == 0 {
		return lineage, nil
	}
	data := make([]byte, 0, len(spans)*spanSize)
	for _, span := range spans {
		data = binary.LittleEndian.AppendUint64(data, uint64(span.Offset))
		data = binary.LittleEndian.AppendUint64(data, span.Origin)
	}
	return s.Append(lineage, data)
}

// OffsetOf returns where in a version the byte with this origin stands.
func (s *Store) OffsetOf(version Snapshot, origin uint64) (offset int64, found bool, err error) {
	spans, err := s.Spans(version.Lineage)
	end := version.Content.Size()
	for _, span := range slices.Backward(slices.Insert(spans, 0, Span{})) {
		if span.Offset < end && origin >= span.Origin && origin < span.OriginAt(end) {
			return span.Offset + int64(origin-span.Origin), true, err
		}
		end = min(end, span.Offset)
	}
	return 0, false, err
}
