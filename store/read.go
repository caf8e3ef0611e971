package store

import "io"

// Extent is one chunk or hole of some content.
type Extent struct {
	Offset int64
	chunk  ref
}

// Size is the number of bytes.
func (e Extent) Size() int64 { return e.chunk.size }

// Hole reports whether the extent is zeros that take no space.
func (e Extent) Hole() bool { return e.chunk.hole() }

// ID is the same for extents that share their bytes, and never names other
// bytes, so it can key a cache. It is 0 for a hole.
func (e Extent) ID() uint64 { return e.chunk.number }

// Extents visits, in order, the extents of c that overlap the given range.
func (s *Store) Extents(c Content, from, to int64, visit func(Extent) error) error {
	if err := s.walk(c.body, 0, from, to, visit); err != nil {
		return err
	}
	return s.walk(c.tail, c.body.size, from, to, visit)
}

func (s *Store) walk(r ref, offset, from, to int64, visit func(Extent) error) error {
	if max(from, offset) >= min(to, offset+r.size) {
		return nil
	}
	if r.height == 0 {
		return visit(Extent{offset, r})
	}
	children, err := s.children(r)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := s.walk(child, offset, from, to, visit); err != nil {
			return err
		}
		offset += child.size
	}
	return nil
}

// ReadAt fills buf from the given offset of c. It is short only at the end of c.
func (s *Store) ReadAt(c Content, buf []byte, offset int64) (int, error) {
	buf = buf[:max(0, min(int64(len(buf)), c.Size()-offset))]
	err := s.Extents(c, offset, offset+int64(len(buf)), func(e Extent) error {
		into := buf[max(0, e.Offset-offset):min(int64(len(buf)), e.Offset+e.Size()-offset)]
		if e.Hole() {
			clear(into)
			return nil
		}
		data, err := s.chunk(e.chunk)
		if err == nil {
			copy(into, data[max(0, offset-e.Offset):])
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(buf), nil
}

// ReadRange returns the bytes of c from the offset from up to the offset to.
func (s *Store) ReadRange(c Content, from, to int64) ([]byte, error) {
	buf := make([]byte, max(0, min(to, c.Size())-from))
	_, err := s.ReadAt(c, buf, from)
	return buf, err
}

// ReadAll returns the bytes of c. The caller must have bounded its size.
func (s *Store) ReadAll(c Content) ([]byte, error) { return s.ReadRange(c, 0, c.Size()) }

// Reader reads c.
func (s *Store) Reader(c Content) *io.SectionReader {
	return io.NewSectionReader(contentReader{s, c}, 0, c.Size())
}

type contentReader struct {
	s *Store
	c Content
}

func (r contentReader) ReadAt(buf []byte, offset int64) (int, error) {
	n, err := r.s.ReadAt(r.c, buf, offset)
	if err == nil && n < len(buf) {
		err = io.EOF
	}
	return n, err
}
