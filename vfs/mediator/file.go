package mediator

import (
	"path"
	"slices"
	"strings"

	"reasonix-mount/store"
)

// file is an inode of any type.
type file struct {
	store.Node
	inode uint64
	dir   *directory // nil unless it is a directory

	holder *txn
	// temporary says that it is likely to be renamed over a transcript. The kernel
	// would carry its cached name along, and with it the size before the merge.
	temporary   bool
	touched     bool
	stored      bool // counted in Mediator.storedNodes
	faces       []*face
	edit        *edit // the one that all handles share, while it is plain
	locks       []lock
	lockWaiters []chan struct{} // closed when a lock is freed
	// author wrote it last, and had seen its views up to the stamp authorSaw when
	// it closed it. They decide the base if it is renamed over a transcript.
	author    *process
	authorSaw uint64
	// formerHistory is the one that it had before it was replaced or deleted.
	formerHistory uint64
	// replacedIn is the story that has gone on in another inode.
	replacedIn *story
}

type directory struct {
	entries map[string]dirEntry
	subdirs uint32
	// version rises with every change to the listing.
	version uint64
	// kernelListing is the version that the kernel's cached listing shows.
	kernelListing uint64
}

type dirEntry struct {
	file *file
	// cookie orders the listing, so that a reader keeps its place while it changes.
	cookie uint64
}

// entryName is a name in a directory.
type entryName struct {
	dir  *file
	name string
}

func (m *Mediator) register(inode uint64, node store.Node) *file {
	f := &file{Node: node, inode: inode}
	if f.IsDir() {
		f.dir = &directory{entries: map[string]dirEntry{}, version: 1}
	}
	m.files[inode] = f
	return f
}

// removed reports whether f has lost its last name. It may still be open.
func (f *file) removed() bool { return len(f.Links) == 0 && f.inode != store.RootInode }

// child returns the entry of this name, listed or not, or nil.
func (f *file) child(name string) *file {
	if f == nil || f.dir == nil {
		return nil
	}
	return f.dir.entries[name].file
}

func (m *Mediator) enter(dir *file, name string, f *file) {
	dir.dir.entries[name] = dirEntry{f, m.newStamp() + dotEntries}
	dir.dir.version++
	if f.IsDir() {
		dir.dir.subdirs++
	}
}

// place returns f's first name. The directory is nil for the root and for a removed file.
func (m *Mediator) place(f *file) (dir *file, name string) {
	if len(f.Links) == 0 {
		return nil, ""
	}
	return m.files[f.Links[0].Parent], f.Links[0].Name
}

// pathOf returns f's first path, or "" for the root and for a removed file.
func (m *Mediator) pathOf(f *file) string { return m.pathIn(m.place(f)) }

// pathIn returns the path of a name in dir.
func (m *Mediator) pathIn(dir *file, name string) string {
	names := append(make([]string, 0, 8), name)
	for dir != nil && dir != m.root {
		dir, name = m.place(dir)
		names = append(names, name)
	}
	slices.Reverse(names)
	return strings.Join(names, "/")
}

// resolve returns the file at a slash path, or nil. It follows no symbolic links.
func (m *Mediator) resolve(p string) *file {
	f := m.root
	for name := range strings.SplitSeq(path.Clean("/"+p), "/") {
		if name != "" {
			f = f.child(name)
		}
	}
	return f
}

// contains reports whether f is dir or lies below it.
func (m *Mediator) contains(dir, f *file) bool {
	for f != nil && f != dir {
		f, _ = m.place(f)
	}
	return f != nil
}

// isOpen reports whether any process has f open.
func (f *file) isOpen() bool {
	return slices.ContainsFunc(f.faces, func(fc *face) bool { return len(fc.handles) > 0 })
}
