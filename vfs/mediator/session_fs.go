package mediator

import (
	"cmp"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"reasonix-mount/store"
)

// treeFS shows the tree to package reasonix, unlisted files included. An open
// file is a snapshot of what had been committed, and needs no closing.
type treeFS struct {
	m *Mediator
	// muHeld says that the user holds mu throughout.
	muHeld bool
	// opened, unless nil, notes the content of each regular file that is opened.
	opened map[string]store.Content
}

// sessionFS is for use without mu: inside unlocked, or under holdContent.
func (m *Mediator) sessionFS() fs.FS { return treeFS{m: m} }

// sessionFS is for use with mu held, and so for quick questions only.
func (tx *txn) sessionFS() fs.FS { return treeFS{m: tx.m, muHeld: true} }

func (t treeFS) with(op, name string, use func(*file)) error {
	if !t.muHeld {
		t.m.mu.Lock()
		defer t.m.mu.Unlock()
	}
	// Not fs.ValidPath, which would refuse a name that is not UTF-8.
	f := t.m.resolve(name)
	if f == nil || path.Clean("/" + name)[1:] != name && name != "." {
		return &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	use(f)
	return nil
}

func (t treeFS) Open(name string) (opened fs.File, err error) {
	err = t.with("open", name, func(f *file) {
		opened = treeFile{t.m.store.Reader(f.Content), treeInfo{path.Base(name), f.Node}}
		if _, again := t.opened[name]; t.opened != nil && !again && f.IsRegular() {
			t.opened[name] = f.Content
		}
	})
	return opened, err
}

func (t treeFS) Stat(name string) (info fs.FileInfo, err error) {
	err = t.with("stat", name, func(f *file) { info = treeInfo{path.Base(name), f.Node} })
	return info, err
}

func (t treeFS) ReadDir(name string) (entries []fs.DirEntry, err error) {
	err = t.with("readdir", name, func(f *file) {
		if f.dir == nil {
			return
		}
		for name, entry := range f.dir.entries {
			entries = append(entries, fs.FileInfoToDirEntry(treeInfo{name, entry.file.Node}))
		}
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, err
}

type treeFile struct {
	*io.SectionReader
	info treeInfo
}

func (f treeFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (treeFile) Close() error                 { return nil }

type treeInfo struct {
	name string
	node store.Node
}

func (i treeInfo) Name() string       { return i.name }
func (i treeInfo) Size() int64        { return i.node.Content.Size() }
func (i treeInfo) ModTime() time.Time { return time.Unix(0, i.node.Mtime) }
func (i treeInfo) IsDir() bool        { return i.node.IsDir() }
func (treeInfo) Sys() any             { return nil }

func (i treeInfo) Mode() fs.FileMode {
	mode := fs.FileMode(i.node.Mode).Perm()
	switch {
	case i.node.IsDir():
		return mode | fs.ModeDir
	case !i.node.IsRegular():
		return mode | fs.ModeIrregular
	}
	return mode
}
