package mediator

import (
	"cmp"
	"slices"
	"syscall"

	"reasonix-mount/store"
)

const maxName = 255

// Entry introduces a face to the kernel, which must later Forget it.
type Entry struct {
	Face uint64
	Attr Attr
	// CacheName says that the kernel may keep the name until it is told otherwise.
	CacheName bool
}

// directory returns the directory that id shows, in which name could stand.
func (m *Mediator) directory(id uint64, name string) (*file, error) {
	fc, err := m.face(id)
	switch {
	case err != nil:
		return nil, err
	case !fc.file.IsDir():
		return nil, syscall.ENOTDIR
	case fc.file.removed():
		return nil, syscall.ENOENT
	case len(name) > maxName:
		return nil, syscall.ENAMETOOLONG
	}
	return fc.file, nil
}

// Lookup finds a name in a directory.
func (m *Mediator) Lookup(c Caller, dirID uint64, name string) (e Entry, err error) {
	err = m.serve(func(tx *txn) error {
		dir, err := m.directory(dirID, name)
		if err != nil {
			return err
		}
		if led := tx.ledTo(c, dir, name); led != nil {
			tx.noteGrowthSeen(led)
			e = m.entry(led, false)
			return nil
		}
		f := dir.child(name)
		var caller *process
		if f != nil && len(m.working(f)) > 0 {
			caller = tx.identify(c)
			tx.awaitSaves(f)
			f = dir.child(name)
		}
		if f == nil {
			return syscall.ENOENT
		}
		if own := m.ownFace(f, caller); own != nil {
			e = m.entry(own, false)
		} else {
			e = m.entry(m.publicFace(f), true)
		}
		return nil
	})
	return e, err
}

// entry counts a reference to fc. While a file is being written, each caller has
// to ask which face is theirs, and so under each of its names.
func (m *Mediator) entry(fc *face, public bool) Entry {
	fc.lookups++
	e := Entry{Face: fc.id, Attr: m.attr(fc, !public)}
	e.CacheName = public && e.Attr.Cache && !fc.file.temporary && (fc.role == rolePlain || len(fc.file.Links) == 1)
	fc.nameCached = fc.nameCached || e.CacheName
	return e
}

// dotEntries is the number of cookies that "." and ".." take.
const dotEntries = 2

// DirEntry is one name of a listing.
type DirEntry struct {
	Name   string
	Inode  uint64
	Mode   uint32
	Cookie uint64 // where the listing goes on after it
	file   *file
}

// OpenDir opens a directory. keepListing says that the listing that the kernel
// has cached is still right.
func (m *Mediator) OpenDir(id uint64) (handleID uint64, keepListing bool, err error) {
	m.awaitRewritesIn(id)
	m.beforeListing()
	m.mu.Lock()
	defer m.mu.Unlock()
	fc, err := m.face(id)
	if err != nil {
		return 0, false, err
	}
	dir := fc.file.dir
	if dir == nil {
		return 0, false, syscall.ENOTDIR
	}
	// Another reader might still add entries of an older listing to the cache.
	keepListing = dir.kernelListing == dir.version
	if dir.kernelListing = dir.version; !keepListing && len(fc.handles) > 0 {
		dir.kernelListing = 0
	}
	return m.newHandle(fc, nil, 0).id, keepListing, nil
}

// ReadDir passes add the entries after cookie, until it returns false. If add
// calls describe, the kernel is taken to have looked that entry up; Face is 0 for
// one that it has to ask about itself.
func (m *Mediator) ReadDir(handleID, cookie uint64, add func(entry DirEntry, describe func() Entry) bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.handles[handleID]
	if h == nil {
		return syscall.EBADF
	}
	dir := h.face.file
	if cookie == 0 || h.listing == nil {
		h.listing = m.list(dir)
	}
	first, _ := slices.BinarySearchFunc(h.listing, cookie+1, func(e DirEntry, c uint64) int { return cmp.Compare(e.Cookie, c) })
	var entry DirEntry
	describe := func() Entry {
		if entry.file == nil || len(m.working(entry.file)) > 0 {
			return Entry{}
		}
		return m.entry(m.publicFace(entry.file), true)
	}
	for _, entry = range h.listing[first:] {
		if entry.file != nil {
			// A save may have put another inode under the name since.
			if entry.file = dir.child(entry.Name); entry.file == nil {
				continue
			}
			entry.Inode, entry.Mode = entry.file.inode, entry.file.Mode
		}
		if !add(entry, describe) {
			break
		}
	}
	return nil
}

func (m *Mediator) list(dir *file) []DirEntry {
	parent := uint64(store.RootInode)
	if len(dir.Links) > 0 {
		parent = dir.Links[0].Parent
	}
	listing := append(make([]DirEntry, 0, len(dir.dir.entries)+dotEntries),
		DirEntry{Name: ".", Inode: dir.inode, Mode: syscall.S_IFDIR, Cookie: 1},
		DirEntry{Name: "..", Inode: parent, Mode: syscall.S_IFDIR, Cookie: 2})
	for name, e := range dir.dir.entries {
		if !e.file.Unlisted {
			listing = append(listing, DirEntry{Name: name, Cookie: e.cookie, file: e.file})
		}
	}
	slices.SortFunc(listing, func(a, b DirEntry) int { return cmp.Compare(a.Cookie, b.Cookie) })
	return listing
}
