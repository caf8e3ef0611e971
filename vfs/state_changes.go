package vfs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// All that can be changed below .mount is done by rm and mv. The name .mount
// itself always exists, so the kernel never asks to create it.

func (fs *stateFileSystem) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if p, ok := fs.pathOf(in.NodeId, name); ok {
		return status(fs.m.StateRemove(p))
	}
	return fs.fileSystem.Unlink(cancel, in, name)
}

func (fs *stateFileSystem) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if p, ok := fs.pathOf(in.NodeId, name); ok {
		return status(fs.m.StateRemove(p))
	}
	return fs.fileSystem.Rmdir(cancel, in, name)
}

func (fs *stateFileSystem) Rename(cancel <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	p, fromState := fs.pathOf(in.NodeId, from)
	switch _, toState := fs.pathOf(in.Newdir, to); {
	case toState, fromState && in.Flags&^unix.RENAME_NOREPLACE != 0:
		return fuse.EPERM
	case fromState:
		return status(fs.m.StateRestore(p, in.Newdir, to, in.Flags == 0))
	}
	return fs.fileSystem.Rename(cancel, in, from, to)
}

func (fs *stateFileSystem) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if isState(in.NodeId) {
		return fuse.EPERM
	}
	return fs.fileSystem.SetAttr(cancel, in, out)
}

func (fs *stateFileSystem) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	if isState(in.NodeId) {
		return fuse.EPERM
	}
	return fs.fileSystem.Create(cancel, in, name, out)
}

func (fs *stateFileSystem) Tmpfile(cancel <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	if isState(in.NodeId) {
		return fuse.EPERM
	}
	return fs.fileSystem.Tmpfile(cancel, in, out)
}

func (fs *stateFileSystem) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	if isState(in.NodeId) {
		return fuse.EPERM
	}
	return fs.fileSystem.Mknod(cancel, in, name, out)
}

func (fs *stateFileSystem) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	if isState(in.NodeId) {
		return fuse.EPERM
	}
	return fs.fileSystem.Mkdir(cancel, in, name, out)
}

func (fs *stateFileSystem) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	if isState(in.NodeId) {
		return fuse.EPERM
	}
	return fs.fileSystem.Symlink(cancel, in, target, name, out)
}

func (fs *stateFileSystem) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	if isState(in.NodeId) || isState(in.Oldnodeid) {
		return fuse.EPERM
	}
	return fs.fileSystem.Link(cancel, in, name, out)
}

// An open file below .mount never changes: there is nothing to write out, and
// nobody for a lock to keep away.

func (fs *stateFileSystem) Flush(cancel <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	if isState(in.Fh) {
		return fuse.OK
	}
	return fs.fileSystem.Flush(cancel, in)
}

func (fs *stateFileSystem) Fsync(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	if isState(in.Fh) {
		return fuse.OK
	}
	return fs.fileSystem.Fsync(cancel, in)
}

func (fs *stateFileSystem) GetLk(cancel <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	if isState(in.Fh) {
		out.Lk.Typ = syscall.F_UNLCK
		return fuse.OK
	}
	return fs.fileSystem.GetLk(cancel, in, out)
}

func (fs *stateFileSystem) SetLk(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	if isState(in.Fh) {
		return fuse.OK
	}
	return fs.fileSystem.SetLk(cancel, in)
}

func (fs *stateFileSystem) SetLkw(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	if isState(in.Fh) {
		return fuse.OK
	}
	return fs.fileSystem.SetLkw(cancel, in)
}
