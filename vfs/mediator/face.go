package mediator

import (
	"cmp"
	"slices"
	"syscall"

	"reasonix-mount/store"
)

// RootFace is the face of the top directory.
const RootFace = 1

type role uint8

const (
	rolePlain   role = iota // shows the file as it is
	roleReading             // shows one version, and what is appended to it
	roleWorking             // shows one process its own writes
)

// face is an inode as the kernel knows it; see the package comment.
type face struct {
	id      uint64
	file    *file
	role    role
	lookups uint64 // the kernel's references
	handles []*handle
	// reserved counts the threads that are being led to this face.
	reserved int
	// retired faces serve the handles that they have, and get no new readers.
	retired bool
	// What the kernel has been allowed to cache.
	attrsCached, nameCached bool

	// The rest is for merged files.
	*showing
}

// showing is the part of a merged file that a face presents.
type showing struct {
	shown store.Snapshot
	// size is what readers are told. It trails shown until the kernel has dropped
	// the last page, whose end it would otherwise serve as NULs.
	size int64
	// kernelSize is how far the kernel is sure to read; see raiseKernelSize.
	kernelSize int64
	firstSize  int64 // before it followed any append
	// follows says that it gets the lines that are appended to the file.
	follows bool
	// seen is the version that its readers can have read by now.
	seen store.Snapshot

	// For a working face.
	owner *process
	story *story // where its writes go; nil if to its own inode
	// private says that the kernel does not cache a name for it, so that nobody
	// else's stat can set its size.
	private  bool
	edit     *edit
	partials []*partial
	// publishing makes readers wait, however long the save takes.
	publishing bool
}

func (fc *face) idle() bool { return len(fc.handles) == 0 && fc.reserved == 0 }

func (fc *face) has(match func(*handle) bool) bool { return slices.ContainsFunc(fc.handles, match) }

// target is the file that the writes of a working face go to.
func (fc *face) target() *file {
	if fc.role == roleWorking && fc.story != nil {
		return cmp.Or(fc.story.file, fc.story.ended, fc.file)
	}
	return fc.file
}

func (m *Mediator) newFace(f *file, r role) *face {
	fc := &face{id: m.newStamp(), file: f}
	fc.become(r)
	m.faces[fc.id] = fc
	f.faces = append(f.faces, fc)
	return fc
}

// become gives the face a role, showing its file's current version.
func (fc *face) become(r role) {
	if fc.role = r; r != rolePlain {
		fc.showing = &showing{}
		fc.show(fc.file.Snapshot())
	}
}

func (fc *face) show(version store.Snapshot) {
	fc.shown, fc.follows = version, true
	fc.size = version.Content.Size()
	fc.kernelSize, fc.firstSize = fc.size, fc.size
}

// publicFace returns the face that a name leads to.
func (m *Mediator) publicFace(f *file) *face {
	r := rolePlain
	if m.kindOf(f).merged() {
		r = roleReading
	}
	for _, fc := range f.faces {
		if fc.role == r && !fc.retired {
			return fc
		}
	}
	return m.newFace(f, r)
}

// retire keeps new readers away from a face whose cache is out of date.
func (tx *txn) retire(fc *face) {
	fc.retired = true
	tx.forgetAttrs(fc)
	// An idle face can answer stat for the file; a busy one owes its readers their size.
	if !fc.idle() && fc.nameCached {
		tx.forgetNames(fc)
	}
}

func (tx *txn) forgetNames(fc *face) {
	fc.nameCached = false
	for _, link := range fc.file.Links {
		tx.forgetName(tx.m.files[link.Parent], link.Name)
	}
}

// Forget takes back n of the kernel's references to a face.
func (m *Mediator) Forget(id, n uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if fc := m.faces[id]; fc != nil {
		fc.lookups -= min(n, fc.lookups)
		m.dropIfUnused(fc)
	}
}

func (m *Mediator) dropIfUnused(fc *face) {
	if fc.lookups == 0 && fc.idle() && fc.id != RootFace {
		delete(m.faces, fc.id)
		fc.file.faces = without(fc.file.faces, fc)
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}

func (m *Mediator) face(id uint64) (*face, error) {
	if fc := m.faces[id]; fc != nil {
		return fc, nil
	}
	return nil, syscall.ESTALE
}

// growth describes a change that only added lines, though perhaps not at the end.
type growth struct {
	atEnd bool
	lines store.Content // set unless atEnd
}

// contentChanged brings the faces of f in line with its new content. The change
// came through source, if that is not nil.
func (tx *txn) contentChanged(f *file, was store.Snapshot, grew *growth, source *face) {
	for _, fc := range f.faces {
		switch {
		case fc == source: // the kernel drops the size and times of what it writes to
		case fc.idle():
			tx.retire(fc)
		case fc.role == rolePlain:
			tx.forgetPages(fc)
		case fc.role == roleReading:
			tx.follow(fc, was, grew)
		default:
			tx.forgetAttrs(fc)
			if fc.edit == nil && grew != nil && grew.atEnd && fc.shown == was {
				tx.reshow(fc, f.Snapshot())
			}
		}
	}
}

// follow lets a reader such as tail -f see appended lines, in the order
// of their arrival.
func (tx *txn) follow(fc *face, was store.Snapshot, grew *growth) {
	// A new reader must not get the old size, which lasts until the kernel has been told.
	tx.retire(fc)
	switch {
	case grew == nil || !fc.follows:
		fc.follows = false
		return
	case grew.atEnd && fc.shown == was:
		fc.shown = fc.file.Snapshot()
	default:
		b := tx.m.store.NewBuilder()
		b.Copy(fc.shown.Content, 0, fc.shown.Content.Size())
		if grew.atEnd {
			b.Copy(fc.file.Content, was.Content.Size(), fc.file.Content.Size())
		} else {
			b.Copy(grew.lines, 0, grew.lines.Size())
		}
		longer, err := b.Finish()
		if fc.follows = err == nil; !fc.follows {
			return
		}
		fc.shown.Content = longer
	}
	tx.noteGrowthForLed(fc)
	m, size, version := tx.m, fc.shown.Content.Size(), fc.file.Snapshot()
	kernel, from := m.kernel, fc.size // the notice of an earlier append may come after this one
	tx.afterwards(func() {
		kernel.DropPages(fc.id, from, 0)
		m.mu.Lock()
		if size > fc.size && size <= fc.shown.Content.Size() {
			fc.size, fc.seen = size, version
		}
		m.mu.Unlock()
		kernel.DropAttrs(fc.id)
	})
}

// raiseKernelSize runs before a reader is told of growth. The kernel passes an
// answer on to fstat but ignores it if a notice came meanwhile, and would then
// end the next read short of that size.
func (tx *txn) raiseKernelSize(fc *face) error {
	m, size, from := tx.m, fc.size, fc.kernelSize
	if size <= from || fc.idle() {
		return nil
	}
	last, err := m.store.ReadRange(fc.shown.Content, size-1, size)
	if err != nil {
		return err
	}
	kernel := m.kernel
	tx.afterwards(func() {
		kernel.StorePages(fc.id, size-1, last)
		kernel.DropPages(fc.id, from, 0)
		m.mu.Lock()
		defer m.mu.Unlock()
		fc.kernelSize = min(max(fc.kernelSize, size), fc.size)
	})
	return nil
}

// reshow makes a busy face show another version.
func (tx *txn) reshow(fc *face, version store.Snapshot) {
	if fc.shown.Content != version.Content && fc.has((*handle).usesPages) {
		tx.forgetPages(fc)
	}
	fc.show(version)
}
