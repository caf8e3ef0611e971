package vfs

import (
	"errors"
	"log/slog"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"reasonix-mount/store"
	"reasonix-mount/vfs/mediator"
)

// status maps an error to what the caller gets. Only a bare errno is the
// caller's own doing; anything else but a full disk is logged and becomes EIO.
func status(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	}
	if errno, ok := err.(syscall.Errno); ok { //nolint:errorlint // a wrapped errno is the store's
		return fuse.Status(errno)
	}
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fuse.Status(syscall.ENOSPC)
	case errors.Is(err, store.ErrCorrupt):
		slog.Error("a request failed; run reasonix-mount check --repair", "error", err)
	default:
		slog.Error("a request failed", "error", err)
	}
	return fuse.EIO
}

func caller(header *fuse.InHeader) mediator.Caller {
	return mediator.Caller{Thread: int(header.Pid), UID: header.Uid, GID: header.Gid}
}

func timeout(cache bool) time.Duration {
	if cache {
		return cacheTime
	}
	return 0
}

// blockSize makes buffered writers and readers use fewer, larger calls.
const blockSize = 64 << 10

func fillAttr(out *fuse.Attr, a mediator.Attr) {
	*out = fuse.Attr{
		Ino: a.Inode, Size: uint64(a.Size), Blocks: uint64(a.Size+511) / 512, Blksize: blockSize,
		Mode: a.Mode, Nlink: a.Links, Rdev: a.Rdev, Owner: fuse.Owner{Uid: a.UID, Gid: a.GID},
	}
	out.SetTimes(new(time.Unix(0, a.Atime)), new(time.Unix(0, a.Mtime)), new(time.Unix(0, a.Ctime)))
}

func fillAttrOut(out *fuse.AttrOut, a mediator.Attr) {
	fillAttr(&out.Attr, a)
	out.SetTimeout(timeout(a.Cache))
}

func fillEntry(out *fuse.EntryOut, e mediator.Entry) {
	out.NodeId = e.Face
	fillAttr(&out.Attr, e.Attr)
	out.SetEntryTimeout(timeout(e.CacheName))
	out.SetAttrTimeout(timeout(e.Attr.Cache))
}

func fillOpen(out *fuse.OpenOut, o mediator.Opened) {
	out.Fh, out.OpenFlags = o.Handle, fuse.FOPEN_KEEP_CACHE
	if o.Direct {
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	}
	if o.Quiet {
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
	}
}

func attrChange(in *fuse.SetAttrIn) mediator.AttrChange {
	size, hasSize := in.GetSize()
	atime, hasAtime := in.GetATime()
	mtime, hasMtime := in.GetMTime()
	return mediator.AttrChange{
		Mode: given(in.GetMode()), UID: given(in.GetUID()), GID: given(in.GetGID()),
		Size: given(int64(size), hasSize), Atime: given(nanos(atime), hasAtime), Mtime: given(nanos(mtime), hasMtime),
	}
}

// nanos clamps a time to the years 1678 to 2262, which is what can be stored.
func nanos(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

func given[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return &value
}

func lockOf(in *fuse.LkIn) mediator.Lock {
	return mediator.Lock{
		Owner: in.Owner, Start: in.Lk.Start, End: in.Lk.End, Type: int16(in.Lk.Typ),
		Flock: in.LkFlags&fuse.FUSE_LK_FLOCK != 0,
	}
}
