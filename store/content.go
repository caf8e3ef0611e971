package store

import (
	"encoding/binary"
	"math"
)

// Content names an immutable byte string; the zero value is the empty one. Equal
// values hold equal bytes, but only Store.Equal can tell that two differ.
type Content struct {
	body ref // a tree of finished chunks
	tail ref // the bytes after the last cut, which an append replaces
}

// Size is the number of bytes.
func (c Content) Size() int64 { return c.body.size + c.tail.size }

// ref points at a chunk: bytes at height 0, a list of refs above that.
type ref struct {
	number uint64 // never used twice; 0 is a hole
	size   int64  // of all the bytes below it
	height uint8
	deltas uint8 // how many earlier chunks it builds on
}

const (
	maxHeight = 32

	// MaxSize is the largest file, as on ext4.
	MaxSize = 1 << 44
)

func (r ref) hole() bool { return r.number == 0 }

// A ref is stored as: number uvarint | size uvarint | height u8 | deltas u8.
func (r ref) append(buf []byte) []byte {
	buf = binary.AppendUvarint(buf, r.number)
	buf = binary.AppendUvarint(buf, uint64(r.size))
	return append(buf, r.height, r.deltas)
}

func parseRef(data []byte) (r ref, rest []byte, err error) {
	number, n := binary.Uvarint(data)
	if n > 0 {
		size, m := binary.Uvarint(data[n:])
		if m > 0 && size <= math.MaxInt64/2 && len(data) >= n+m+2 && data[n+m] <= maxHeight {
			return ref{number, int64(size), data[n+m], data[n+m+1]}, data[n+m+2:], nil
		}
	}
	return ref{}, nil, corruptf("a chunk reference is unreadable")
}

// MarshalBinary lets records hold content.
func (c Content) MarshalBinary() ([]byte, error) {
	if c == (Content{}) {
		return []byte{}, nil
	}
	return c.tail.append(c.body.append(make([]byte, 0, 24))), nil
}

// UnmarshalBinary is the inverse of MarshalBinary.
func (c *Content) UnmarshalBinary(data []byte) (err error) {
	*c = Content{}
	if len(data) == 0 {
		return nil
	}
	if c.body, data, err = parseRef(data); err == nil {
		c.tail, _, err = parseRef(data)
	}
	return err
}
