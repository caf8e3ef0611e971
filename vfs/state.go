package vfs

import (
	"errors"
	"io"
	"os"
	"path"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/zeebo/xxh3"

	"reasonix-mount/vfs/mediator"
)

// stateBit is set in the node ids, handles and inode numbers below .mount, and in no others.
const stateBit = 1 << 63

func isState(id uint64) bool { return id&stateBit != 0 }

// stateFileSystem serves .mount, and passes all else on.
//
// The kernel may cache none of its names: they change without notice, and a
// rename out of the trash leaves one of them under a name of the tree. Each
// lookup of a file gives a new node, which never changes, so that its size and
// its bytes agree.
type stateFileSystem struct {
	*fileSystem
	owner fuse.Owner

	mu       sync.Mutex // guards the maps and the counts; taken last
	last     uint64
	nodes    map[uint64]*stateNode
	dirs     map[string]*stateNode
	readers  map[uint64]mediator.StateReader
	listings map[uint64][]mediator.StateEntry
}

type stateNode struct {
	mediator.StateFile
	id, lookups uint64
	path        string
}

func newStateFileSystem(tree *fileSystem) *stateFileSystem {
	return &stateFileSystem{
		fileSystem: tree, owner: fuse.Owner{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())}, last: stateBit,
		nodes: map[uint64]*stateNode{}, dirs: map[string]*stateNode{},
		readers: map[uint64]mediator.StateReader{}, listings: map[uint64][]mediator.StateEntry{},
	}
}

// node returns a node that the kernel has not forgotten.
func (fs *stateFileSystem) node(id uint64) *stateNode {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.nodes[id]
}

// pathOf returns the path below .mount of a name in any directory, if it has one.
func (fs *stateFileSystem) pathOf(dir uint64, name string) (p string, ok bool) {
	if !isState(dir) {
		return "", dir == mediator.RootFace && name == mediator.StateDir
	}
	return path.Join(fs.node(dir).path, name), true
}

func stateInode(p string) uint64 { return xxh3.HashString(p) | stateBit }

// Files show as writable so that copies of them are, and so that rm does not ask.
func stateMode(isDir bool) uint32 {
	if isDir {
		return syscall.S_IFDIR | 0o700
	}
	return syscall.S_IFREG | 0o600
}

func (fs *stateFileSystem) attr(n *stateNode) mediator.Attr {
	at := n.Modified.UnixNano()
	return mediator.Attr{
		Inode: stateInode(n.path), Size: n.Size, Mode: stateMode(n.Open == nil), Links: 1,
		UID: fs.owner.Uid, GID: fs.owner.Gid, Atime: at, Mtime: at, Ctime: at, Cache: true,
	}
}

func (fs *stateFileSystem) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	p, ok := fs.pathOf(in.NodeId, name)
	if !ok {
		return fs.fileSystem.Lookup(cancel, in, name, out)
	}
	if in.Uid != fs.owner.Uid && in.Uid != 0 {
		return fuse.EACCES
	}
	file, err := fs.m.StateStat(p)
	if err != nil {
		return status(err)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.dirs[p]
	if n == nil || file.Open != nil {
		fs.last++
		n = &stateNode{StateFile: file, id: fs.last, path: p}
		if fs.nodes[n.id] = n; file.Open == nil {
			fs.dirs[p] = n
		}
	}
	n.lookups++
	fillEntry(out, mediator.Entry{Face: n.id, Attr: fs.attr(n)})
	return fuse.OK
}

func (fs *stateFileSystem) Forget(id, lookups uint64) {
	if !isState(id) {
		fs.fileSystem.Forget(id, lookups)
		return
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes[id]
	if n.lookups -= lookups; n.lookups == 0 {
		if delete(fs.nodes, id); fs.dirs[n.path] == n {
			delete(fs.dirs, n.path)
		}
	}
}

func (fs *stateFileSystem) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	if !isState(in.NodeId) {
		return fs.fileSystem.GetAttr(cancel, in, out)
	}
	fillAttrOut(out, fs.attr(fs.node(in.NodeId)))
	return fuse.OK
}

func (fs *stateFileSystem) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if !isState(in.NodeId) {
		return fs.fileSystem.Open(cancel, in, out)
	}
	if in.Flags&(syscall.O_ACCMODE|syscall.O_TRUNC) != syscall.O_RDONLY {
		return fuse.EPERM
	}
	reader, err := fs.node(in.NodeId).Open()
	if err != nil {
		return status(err)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.last++
	out.Fh, fs.readers[fs.last] = fs.last, reader
	return fuse.OK
}

func (fs *stateFileSystem) Read(cancel <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	if !isState(in.Fh) {
		return fs.fileSystem.Read(cancel, in, buf)
	}
	fs.mu.Lock()
	reader := fs.readers[in.Fh]
	fs.mu.Unlock()
	n, err := reader.ReadAt(buf[:in.Size], int64(in.Offset))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return readResult(buf[:n], err)
}

func (fs *stateFileSystem) Release(cancel <-chan struct{}, in *fuse.ReleaseIn) {
	if !isState(in.Fh) {
		fs.fileSystem.Release(cancel, in)
		return
	}
	fs.mu.Lock()
	reader := fs.readers[in.Fh]
	delete(fs.readers, in.Fh)
	fs.mu.Unlock()
	reader.Close()
}

func (fs *stateFileSystem) OpenDir(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if !isState(in.NodeId) {
		return fs.fileSystem.OpenDir(cancel, in, out)
	}
	entries, err := fs.m.StateList(fs.node(in.NodeId).path)
	if err != nil {
		return status(err)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.last++
	out.Fh, fs.listings[fs.last] = fs.last, append([]mediator.StateEntry{{Name: ".", IsDir: true}, {Name: "..", IsDir: true}}, entries...)
	return fuse.OK
}

func (fs *stateFileSystem) readDir(in *fuse.ReadIn, add func(fuse.DirEntry) bool) fuse.Status {
	dir := fs.node(in.NodeId).path
	fs.mu.Lock()
	entries := fs.listings[in.Fh]
	fs.mu.Unlock()
	for i := in.Offset; i < uint64(len(entries)); i++ {
		e := entries[i]
		if !add(fuse.DirEntry{Name: e.Name, Ino: stateInode(path.Join(dir, e.Name)), Mode: stateMode(e.IsDir), Off: i + 1}) {
			break
		}
	}
	return fuse.OK
}

func (fs *stateFileSystem) ReadDir(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	if !isState(in.Fh) {
		return fs.fileSystem.ReadDir(cancel, in, out)
	}
	return fs.readDir(in, out.AddDirEntry)
}

func (fs *stateFileSystem) ReadDirPlus(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	if !isState(in.Fh) {
		return fs.fileSystem.ReadDirPlus(cancel, in, out)
	}
	return fs.readDir(in, func(e fuse.DirEntry) bool { return out.AddDirLookupEntry(e) != nil })
}

func (fs *stateFileSystem) ReleaseDir(in *fuse.ReleaseIn) {
	if !isState(in.Fh) {
		fs.fileSystem.ReleaseDir(in)
		return
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	delete(fs.listings, in.Fh)
}
