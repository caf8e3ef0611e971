package store

import (
	"bytes"
	"slices"
)

// Builder makes content from front to back, in bounded memory. The first error
// sticks, and Finish returns it.
type Builder struct {
	s       *Store
	tree    treeWriter
	size    int64
	pending []byte    // the bytes since the last cut
	judged  int       // see cut
	oldTail ref       // a stored chunk that pending starts with
	last    chunkID   // of the chunk before pending, if this builder emitted it
	next    successor // of last
	recut   int       // whole chunks in a row that Copy has had to cut again
	err     error
}

// maxRecut bounds how long Copy waits for its cuts to fall on the source's again.
const maxRecut = 2

// NewBuilder returns an empty builder.
func (s *Store) NewBuilder() *Builder { return &Builder{s: s, tree: treeWriter{s: s}} }

// Put stores data.
func (s *Store) Put(data []byte) (Content, error) { return s.Append(Content{}, data) }

// Append returns c followed by data, at a cost that does not depend on c's size.
func (s *Store) Append(c Content, data []byte) (Content, error) {
	b := s.NewBuilder()
	b.Copy(c, 0, c.Size())
	b.write(data)
	return b.Finish()
}

// Slice returns the bytes of c from the offset from up to the offset to.
func (s *Store) Slice(c Content, from, to int64) (Content, error) {
	if from == 0 && to >= c.Size() {
		return c, nil
	}
	b := s.NewBuilder()
	b.Copy(c, from, to)
	return b.Finish()
}

// Size is the number of bytes added so far.
func (b *Builder) Size() int64 { return b.size }

// Write adds data.
func (b *Builder) Write(data []byte) (int, error) {
	if b.write(data); b.err != nil {
		return 0, b.err
	}
	return len(data), nil
}

func (b *Builder) write(data []byte) {
	b.size += int64(len(data))
	for len(data) > 0 && b.err == nil {
		held := len(b.pending)
		if held == 0 {
			// Most of a large write is cut where it lies, without a copy.
			if n := b.emitFrom(data); n > 0 {
				data = data[n:]
				continue
			}
		}
		taken := min(len(data), maxChunk-held, 2*cutSpread)
		b.pending = append(b.pending, data[:taken]...)
		var n int
		switch n, b.judged = cut(b.pending, b.judged); {
		case n == 0:
			data = data[taken:]
		case n >= held:
			b.emit(b.pending[:n])
			b.pending, data = nil, data[n-held:] // the buffer may be the cache's
		default:
			b.emit(b.pending[:n])
			b.pending = bytes.Clone(b.pending[n:held])
		}
	}
}

// emitFrom emits the chunk that data starts with, and returns its length or 0.
// A file that is saved again has the chunks that it had, in their order, so the
// one that came next last time is tried first: that takes one pass over the bytes.
func (b *Builder) emitFrom(data []byte) int {
	if next := b.next; 0 < next.size && next.size <= len(data) && b.s.identify(data[:next.size], 0) == next.id {
		b.emitAs(next.id, data[:next.size])
		return next.size
	}
	n, _ := cut(data, 0)
	if n > 0 {
		b.emit(data[:n])
	}
	return n
}

func (b *Builder) emit(data []byte) {
	id := b.s.identify(data, 0)
	b.s.noteSuccessor(b.last, successor{id, len(data)})
	b.emitAs(id, data)
}

func (b *Builder) emitAs(id chunkID, data []byte) {
	chunk, err := b.s.putChunkAs(id, data, ref{size: int64(len(data))}, ref{})
	b.oldTail, b.judged, b.last, b.next = ref{}, 0, id, chunk.next
	if b.fail(err); err == nil {
		b.fail(b.tree.add(chunk.ref))
	}
}

func (b *Builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// link adds stored bytes as they are, cutting what is pending short.
func (b *Builder) link(r ref) {
	if len(b.pending) > 0 {
		b.last = chunkID{} // this cut is not the text's own, so it predicts nothing
		b.emit(b.pending)
		b.pending = nil
	}
	b.size, b.recut, b.last, b.next = b.size+r.size, 0, chunkID{}, successor{}
	b.fail(b.tree.add(r))
}

// Skip adds n zero bytes. A long run of them is a hole, which takes no space.
func (b *Builder) Skip(n int64) {
	if n > int64(len(zeroBlock)) {
		b.link(ref{size: n})
	} else if n > 0 {
		b.write(zeroBlock[:n])
	}
}

// Copy adds the bytes of c from the offset from up to the offset to. It shares
// c's chunks, so it costs little however long the range is.
func (b *Builder) Copy(c Content, from, to int64) {
	if b.size == 0 && from == 0 && to >= c.body.size {
		b.tree.closed, b.size = c.body, c.body.size
		if to >= c.Size() && !c.tail.hole() {
			b.resume(c.tail)
			return
		}
	} else {
		b.copyTree(c.body, from, to, true)
	}
	b.copyBytes(c.tail, from-c.body.size, to-c.body.size)
}

// resume takes up a tail, whose whole lines are known to hold no cut.
func (b *Builder) resume(tail ref) {
	// The first to extend a cached tail gets the room behind it, and copies nothing.
	data, cached := b.s.plain.Swap(tail.number, slices.Clip)
	if !cached {
		var err error
		data, err = b.s.loadChunk(tail)
		b.fail(err)
	}
	b.pending, b.judged = data, bytes.LastIndexByte(data, '\n')+1
	b.oldTail, b.size = tail, b.size+tail.size
}

// copyTree copies part of r. Nodes on the right edge of a tree were closed by
// its end and not by their children, so they are never shared.
func (b *Builder) copyTree(r ref, from, to int64, rightEdge bool) {
	from, to = max(from, 0), min(to, r.size)
	if from >= to || b.err != nil {
		return
	}
	whole, aligned := to-from == r.size, len(b.pending) == 0
	switch {
	case r.hole():
		b.Skip(to - from)
	case whole && r.height == 0 && (aligned || b.recut >= maxRecut),
		whole && r.height > 0 && aligned && !rightEdge && b.tree.closed.size == 0 && b.tree.fits(r):
		b.link(r)
	case r.height == 0:
		if whole {
			b.recut++
		}
		b.copyBytes(r, from, to)
	default:
		children, err := b.s.children(r)
		b.fail(err)
		for i, child := range children {
			b.copyTree(child, from, to, rightEdge && i == len(children)-1)
			from, to = from-child.size, to-child.size
		}
	}
}

func (b *Builder) copyBytes(r ref, from, to int64) {
	from, to = max(from, 0), min(to, r.size)
	if from >= to {
		return
	}
	data, err := b.s.chunk(r)
	if b.fail(err); err == nil {
		b.write(data[from:to])
	}
}

// Finish returns all that was added, and ends the builder's use. The content
// reaches the disk with the next commit.
func (b *Builder) Finish() (Content, error) {
	if b.err != nil {
		return Content{}, b.err
	}
	body, err := b.tree.root()
	if err != nil || len(b.pending) == 0 {
		return Content{body: body}, err
	}
	tail, err := b.s.putTail(b.pending, b.oldTail)
	return Content{body, tail}, err
}
