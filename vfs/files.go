package vfs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

func (fs *fileSystem) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	entry, opened, err := fs.m.Create(caller(&in.InHeader), in.NodeId, name, in.Mode, in.Flags)
	fillEntry(&out.EntryOut, entry)
	fillOpen(&out.OpenOut, opened)
	return status(err)
}

func (fs *fileSystem) Tmpfile(_ <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	entry, opened, err := fs.m.CreateUnnamed(caller(&in.InHeader), in.NodeId, in.Mode, in.Flags)
	fillEntry(&out.EntryOut, entry)
	fillOpen(&out.OpenOut, opened)
	return status(err)
}

func (fs *fileSystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	opened, err := fs.m.Open(caller(&in.InHeader), in.NodeId, in.Flags)
	fillOpen(out, opened)
	return status(err)
}

func (fs *fileSystem) Read(_ <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	n, err := fs.m.Read(in.Fh, buf[:in.Size], int64(in.Offset))
	return readResult(buf[:n], err)
}

// readResult answers a failure without a result, for go-fuse would send the
// result's status in its place: the reader would see the end of the file.
func readResult(data []byte, err error) (fuse.ReadResult, fuse.Status) {
	if err != nil {
		return nil, status(err)
	}
	return fuse.ReadResultData(data), fuse.OK
}

func (fs *fileSystem) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	err := fs.m.Write(caller(&in.InHeader), in.Fh, data, int64(in.Offset), in.Flags, in.WriteFlags&fuse.WRITE_CACHE != 0)
	// The kernel leaves O_SYNC to the filesystem on a handle that bypasses its cache.
	if err == nil && in.Flags&syscall.O_DSYNC != 0 {
		err = fs.m.Fsync(in.Fh)
	}
	return uint32(len(data)), status(err)
}

func (fs *fileSystem) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	const zeroing = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_ZERO_RANGE
	if in.Mode&^(zeroing|unix.FALLOC_FL_KEEP_SIZE) != 0 {
		return fuse.ENOTSUP
	}
	keepSize, zero := in.Mode&unix.FALLOC_FL_KEEP_SIZE != 0, in.Mode&zeroing != 0
	return status(fs.m.Allocate(caller(&in.InHeader), in.Fh, int64(in.Offset), int64(in.Length), keepSize, zero))
}

func (fs *fileSystem) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	return status(fs.m.Flush(caller(&in.InHeader), in.Fh, in.LockOwner))
}

func (fs *fileSystem) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return status(fs.m.Fsync(in.Fh))
}

func (fs *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) { status(fs.m.Release(in.Fh)) }

func (fs *fileSystem) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	found, err := fs.m.TestLock(in.Fh, lockOf(in))
	out.Lk = fuse.FileLock{Start: found.Start, End: found.End, Typ: uint32(found.Type), Pid: uint32(found.PID)}
	return status(err)
}

func (fs *fileSystem) SetLk(_ <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return status(fs.m.SetLock(caller(&in.InHeader), in.Fh, lockOf(in), nil))
}

func (fs *fileSystem) SetLkw(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return status(fs.m.SetLock(caller(&in.InHeader), in.Fh, lockOf(in), cancel))
}
