package store

import (
	"bytes"
	"slices"
	"sort"
)

// Draft is content that is being changed, as a file is: by writes anywhere and
// by truncation. Its memory is bounded. It is not safe for concurrent use.
type Draft struct {
	s    *Store
	base Content
	size int64

	// At most one of these is in use: stream while writes only add to the end,
	// patches otherwise. Patches are in order and do not overlap.
	stream  *Builder
	patches []patch
	patched int
}

type patch struct {
	offset int64
	data   []byte
}

func (p patch) end() int64 { return p.offset + int64(len(p.data)) }

const (
	maxPatchedBytes = 4 << 20
	maxPatches      = 4096
)

// NewDraft starts from base.
func (s *Store) NewDraft(base Content) *Draft { return &Draft{s: s, base: base, size: base.Size()} }

// Size is the number of bytes.
func (d *Draft) Size() int64 { return d.size }

// WriteAt puts data at offset. A gap before it reads as zeros.
func (d *Draft) WriteAt(data []byte, offset int64) error {
	if len(data) == 0 {
		return nil
	}
	if offset == d.size && len(d.patches) == 0 {
		if d.stream == nil {
			d.stream = d.s.NewBuilder()
			d.stream.Copy(d.base, 0, d.base.Size())
			d.stream.Skip(d.size - d.base.Size())
		}
		d.size += int64(len(data))
		_, err := d.stream.Write(data)
		return err
	}
	if d.stream != nil || d.patched > maxPatchedBytes || len(d.patches) > maxPatches {
		if _, err := d.Seal(); err != nil {
			return err
		}
	}
	d.patch(patch{offset, bytes.Clone(data)})
	return nil
}

func (d *Draft) patch(p patch) {
	first, last := d.overlapping(p.offset, p.end())
	replacement := []patch{p}
	if first < last {
		if before := d.patches[first]; before.offset < p.offset {
			replacement = slices.Insert(replacement, 0, patch{before.offset, before.data[:p.offset-before.offset]})
		}
		if after := d.patches[last-1]; after.end() > p.end() {
			replacement = append(replacement, patch{p.end(), after.data[p.end()-after.offset:]})
		}
	}
	d.patches = slices.Replace(d.patches, first, last, replacement...)
	d.patched += len(p.data)
	d.size = max(d.size, p.end())
}

func (d *Draft) overlapping(from, to int64) (first, last int) {
	first = sort.Search(len(d.patches), func(i int) bool { return d.patches[i].end() > from })
	last = sort.Search(len(d.patches), func(i int) bool { return d.patches[i].offset >= to })
	return first, last
}

// Truncate sets the size.
func (d *Draft) Truncate(size int64) error {
	if size == 0 {
		*d = Draft{s: d.s}
		return nil
	}
	if size < d.size || d.stream != nil {
		whole, err := d.Seal()
		if err != nil {
			return err
		}
		kept, err := d.s.Slice(whole, 0, size)
		if err != nil {
			return err
		}
		d.base = kept
	}
	d.size = size
	return nil
}

// Zero makes a range read as zeros, as far as it lies within the draft.
func (d *Draft) Zero(from, to int64) error {
	whole, err := d.Seal()
	if to = min(to, d.size); err != nil || from >= to {
		return err
	}
	b := d.s.NewBuilder()
	b.Copy(whole, 0, from)
	b.Skip(to - from)
	b.Copy(whole, to, d.size)
	if whole, err = b.Finish(); err == nil {
		d.base = whole
	}
	return err
}

// ReadAt fills buf from offset. It is short only at the end.
func (d *Draft) ReadAt(buf []byte, offset int64) (int, error) {
	if d.stream != nil {
		if _, err := d.Seal(); err != nil {
			return 0, err
		}
	}
	buf = buf[:max(0, min(int64(len(buf)), d.size-offset))]
	n, err := d.s.ReadAt(d.base, buf, offset)
	if err != nil || len(buf) == 0 {
		return 0, err
	}
	clear(buf[n:])
	first, last := d.overlapping(offset, offset+int64(len(buf)))
	for _, p := range d.patches[first:last] {
		copy(buf[max(0, p.offset-offset):], p.data[max(0, offset-p.offset):])
	}
	return len(buf), nil
}

// Seal returns the draft's bytes as content. The draft can be changed further;
// until it is, that content is all that it needs kept from the collector.
func (d *Draft) Seal() (Content, error) {
	b := d.stream
	if b == nil {
		if len(d.patches) == 0 && d.size == d.base.Size() {
			return d.base, nil
		}
		b = d.s.NewBuilder()
		fillTo := func(offset int64) {
			if b.Size() < min(offset, d.base.Size()) {
				b.Copy(d.base, b.Size(), offset)
			}
			b.Skip(offset - b.Size())
		}
		for _, p := range d.patches {
			fillTo(p.offset)
			b.write(p.data)
		}
		fillTo(d.size)
	}
	sealed, err := b.Finish()
	if err != nil {
		return Content{}, err
	}
	*d = Draft{s: d.s, base: sealed, size: sealed.Size()}
	return sealed, nil
}
