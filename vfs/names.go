package vfs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"reasonix-mount/vfs/mediator"
)

// fileSystem has a method per request. Those that it lacks answer ENOSYS, after
// which the kernel does without them.
type fileSystem struct {
	fuse.RawFileSystem
	m *mediator.Mediator
}

func newFileSystem(m *mediator.Mediator) fuse.RawFileSystem {
	return newStateFileSystem(&fileSystem{fuse.NewDefaultRawFileSystem(), m})
}

func (fs *fileSystem) Init(server *fuse.Server) { fs.m.Attach(kernel{server}) }

func answerEntry(out *fuse.EntryOut) func(mediator.Entry, error) fuse.Status {
	return func(e mediator.Entry, err error) fuse.Status {
		fillEntry(out, e)
		return status(err)
	}
}

func (fs *fileSystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return answerEntry(out)(fs.m.Lookup(caller(in), in.NodeId, name))
}

func (fs *fileSystem) Forget(id, lookups uint64) { fs.m.Forget(id, lookups) }

func (fs *fileSystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	attr, err := fs.m.GetAttr(caller(&in.InHeader), in.NodeId, in.Flags()&fuse.FUSE_GETATTR_FH != 0)
	fillAttrOut(out, attr)
	return status(err)
}

func (fs *fileSystem) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	handle, _ := in.GetFh()
	attr, err := fs.m.SetAttr(caller(&in.InHeader), in.NodeId, handle, attrChange(in))
	fillAttrOut(out, attr)
	return status(err)
}

func (fs *fileSystem) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return answerEntry(out)(fs.m.Make(caller(&in.InHeader), in.NodeId, name, mediator.NewFile{Mode: in.Mode, Rdev: in.Rdev}))
}

func (fs *fileSystem) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return answerEntry(out)(fs.m.Make(caller(&in.InHeader), in.NodeId, name, mediator.NewFile{Mode: in.Mode | syscall.S_IFDIR}))
}

func (fs *fileSystem) Symlink(_ <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return answerEntry(out)(fs.m.Make(caller(in), in.NodeId, name, mediator.NewFile{Mode: syscall.S_IFLNK | 0o777, Target: target}))
}

func (fs *fileSystem) Readlink(_ <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	target, err := fs.m.Readlink(in.NodeId)
	return []byte(target), status(err)
}

func (fs *fileSystem) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	return answerEntry(out)(fs.m.Link(caller(&in.InHeader), in.Oldnodeid, in.NodeId, name))
}

func (fs *fileSystem) Unlink(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return status(fs.m.Unlink(caller(in), in.NodeId, name))
}

func (fs *fileSystem) Rmdir(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return status(fs.m.Rmdir(in.NodeId, name))
}

func (fs *fileSystem) Rename(_ <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	return status(fs.m.Rename(caller(&in.InHeader), in.NodeId, from, in.Newdir, to, in.Flags))
}

func (fs *fileSystem) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	handle, keepListing, err := fs.m.OpenDir(in.NodeId)
	if out.Fh, out.OpenFlags = handle, fuse.FOPEN_CACHE_DIR; keepListing {
		out.OpenFlags |= fuse.FOPEN_KEEP_CACHE
	}
	return status(err)
}

func dirEntry(e mediator.DirEntry) fuse.DirEntry {
	return fuse.DirEntry{Name: e.Name, Ino: e.Inode, Mode: e.Mode, Off: e.Cookie}
}

func (fs *fileSystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return status(fs.m.ReadDir(in.Fh, in.Offset, func(e mediator.DirEntry, _ func() mediator.Entry) bool {
		return out.AddDirEntry(dirEntry(e))
	}))
}

func (fs *fileSystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return status(fs.m.ReadDir(in.Fh, in.Offset, func(e mediator.DirEntry, describe func() mediator.Entry) bool {
		slot := out.AddDirLookupEntry(dirEntry(e))
		if slot != nil {
			fillEntry(slot, describe())
		}
		return slot != nil
	}))
}

func (fs *fileSystem) ReleaseDir(in *fuse.ReleaseIn) { status(fs.m.Release(in.Fh)) }

func (fs *fileSystem) FsyncDir(<-chan struct{}, *fuse.FsyncIn) fuse.Status {
	return status(fs.m.Sync())
}

func (fs *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(fs.m.StoreDir(), &disk); err != nil {
		return status(err)
	}
	out.FromStatfsT(&disk)
	out.NameLen = 255
	return fuse.OK
}
