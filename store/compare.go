package store

import (
	"bytes"
	"slices"
)

// HasPrefix reports whether c starts with the bytes of prefix.
func (s *Store) HasPrefix(c, prefix Content) (bool, error) {
	if prefix.Size() > c.Size() {
		return false, nil
	}
	n, err := s.CommonPrefix(c, prefix)
	return n == prefix.Size(), err
}

// Equal reports whether a and b hold the same bytes.
func (s *Store) Equal(a, b Content) (bool, error) {
	if a.Size() != b.Size() {
		return false, nil
	}
	return s.HasPrefix(a, b)
}

// CommonPrefix returns how many leading bytes a and b share. It reads only the
// chunks that they do not share.
func (s *Store) CommonPrefix(a, b Content) (int64, error) {
	x, y := newCursor(s, a), newCursor(s, b)
	var common int64
	for len(x.ahead) > 0 && len(y.ahead) > 0 {
		p, q := x.top(), y.top()
		var n int64
		var err error
		switch {
		case p == q && x.passed == y.passed, p.hole() && q.hole():
			n = min(p.size-x.passed, q.size-y.passed)
		case p.height > 0 && p.height >= q.height:
			err = x.descend()
		case q.height > 0:
			err = y.descend()
		default:
			var differ bool
			if n, differ, err = compareLeaves(x, y); differ {
				return common + n, nil
			}
		}
		if err != nil {
			return 0, err
		}
		common += n
		x.advance(n)
		y.advance(n)
	}
	return common, nil
}

func compareLeaves(x, y *cursor) (same int64, differ bool, err error) {
	p, err := x.bytes()
	if err != nil {
		return 0, false, err
	}
	q, err := y.bytes()
	if err != nil {
		return 0, false, err
	}
	n := min(len(p), len(q))
	if bytes.Equal(p[:n], q[:n]) {
		return int64(n), false, nil
	}
	for p[same] == q[same] {
		same++
	}
	return same, true, nil
}

// cursor walks content without opening the subtrees that it can skip.
type cursor struct {
	s      *Store
	ahead  []ref // the next is last
	passed int64 // bytes of the next that are behind already
}

func newCursor(s *Store, c Content) *cursor {
	cur := &cursor{s: s}
	for _, r := range []ref{c.tail, c.body} {
		if r.size > 0 {
			cur.ahead = append(cur.ahead, r)
		}
	}
	return cur
}

func (c *cursor) top() ref { return c.ahead[len(c.ahead)-1] }

func (c *cursor) advance(n int64) {
	if c.passed += n; c.passed == c.top().size {
		c.ahead, c.passed = c.ahead[:len(c.ahead)-1], 0
	}
}

func (c *cursor) descend() error {
	children, err := c.s.children(c.top())
	slices.Reverse(children)
	c.ahead = append(c.ahead[:len(c.ahead)-1], children...)
	return err
}

func (c *cursor) bytes() ([]byte, error) {
	if c.top().hole() {
		return zeroBlock[:min(c.top().size-c.passed, int64(len(zeroBlock)))], nil
	}
	data, err := c.s.chunk(c.top())
	if err != nil {
		return nil, err
	}
	return data[c.passed:], nil
}
