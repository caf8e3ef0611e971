package mirror

import (
	"bufio"
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"reasonix-mount/store"
	"reasonix-mount/vfs/mirror/plain"
)

const copySize = 256 << 10

var copyBuffers = sync.Pool{New: func() any { return new([copySize]byte) }}

// errChanged says that a plain file is not as it was a moment ago, or as its record has it.
var errChanged = errors.New("another program keeps changing it underneath the mount")

func stampOf(stat *unix.Stat_t) store.Stamp {
	stamp := store.Stamp{
		Attr:  store.FileAttr{Mode: stat.Mode, UID: stat.Uid, GID: stat.Gid, Rdev: uint32(stat.Rdev), Mtime: stat.Mtim.Nano()},
		Inode: stat.Ino,
	}
	if !isDir(stamp.Attr) {
		stamp.Size, stamp.Ctime = stat.Size, stat.Ctim.Nano()
	}
	return stamp
}

// looksLike reports whether two stamps agree in all but the change time, which
// our own links and renames move too.
func looksLike(a, b store.Stamp) bool {
	a.Ctime = b.Ctime
	return a == b
}

// onDisk is a stat of a plain file; its zero value is no file.
type onDisk struct {
	store.Stamp
	atime  int64
	linked bool // it has other names
}

func describe(stat *unix.Stat_t) onDisk {
	stamp := stampOf(stat)
	return onDisk{Stamp: stamp, atime: stat.Atim.Nano(), linked: stat.Nlink > 1 && !isDir(stamp.Attr)}
}

func (m *Mirror) stat(path string) (onDisk, error) {
	stat, err := m.disk.Lstat(path)
	if plain.Absent(err) {
		return onDisk{}, nil
	}
	return describe(&stat), err
}

func (m *Mirror) setAttr(path string, attr store.FileAttr, atime int64) error {
	return m.disk.SetAttr(path, plain.Attr{Mode: attr.Mode, UID: attr.UID, GID: attr.GID, Atime: atime, Mtime: attr.Mtime})
}

// read returns the state of the plain file that seen describes.
func (m *Mirror) read(path string, seen onDisk) (state store.FileState, err error) {
	state.Attr = seen.Attr
	switch {
	case isSymlink(seen.Attr):
		state.Target, err = m.disk.Readlink(path)
	case isRegular(seen.Attr) && seen.Size > 0:
		var after store.Stamp
		if state.Snapshot.Content, after, err = m.readContent(path); err == nil && !looksLike(after, seen.Stamp) {
			err = &os.PathError{Op: "read", Path: path, Err: errChanged}
		}
	}
	return state, err
}

// readContent stores a file's bytes, and returns its stamp as of the end.
func (m *Mirror) readContent(path string) (store.Content, store.Stamp, error) {
	file, err := m.disk.OpenFile(path, os.O_RDONLY)
	if err != nil {
		return store.Content{}, store.Stamp{}, err
	}
	defer file.Close()
	buf := copyBuffers.Get().(*[copySize]byte)
	defer copyBuffers.Put(buf)

	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return store.Content{}, store.Stamp{}, err
	}
	builder := m.st.NewBuilder()
	for extent, err := range plain.Extents(file, &stat) {
		if err == nil {
			builder.Skip(extent.From - builder.Size())
			_, err = io.CopyBuffer(roomyWriter{m.st, builder}, io.NewSectionReader(file, extent.From, extent.To-extent.From), buf[:])
		}
		if err != nil {
			return store.Content{}, store.Stamp{}, err
		}
	}
	builder.Skip(stat.Size - builder.Size())
	content, err := builder.Finish()
	err = errors.Join(err, unix.Fstat(int(file.Fd()), &stat))
	return content, stampOf(&stat), err
}

// roomyWriter stops an import before it has filled the store's disk.
type roomyWriter struct {
	st      *store.Store
	builder *store.Builder
}

// Write asks for room only after bytes that the store did not have, so that
// files can still be compared on a full disk.
func (w roomyWriter) Write(data []byte) (int, error) {
	before := w.st.SinceCollect()
	n, err := w.builder.Write(data)
	if err == nil && w.st.SinceCollect() > before {
		err = w.st.Room()
	}
	return n, err
}

// appendContent adds to the file at path the bytes of content from an offset on, holes as holes.
func (m *Mirror) appendContent(path string, flags int, content store.Content, from int64) error {
	file, err := m.disk.OpenFile(path, os.O_WRONLY|os.O_APPEND|flags)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, int(min(content.Size()-from, copySize)))
	err = m.st.Extents(content, from, content.Size(), func(extent store.Extent) error {
		end := extent.Offset + extent.Size()
		if extent.Hole() {
			return errors.Join(out.Flush(), file.Truncate(end))
		}
		start := max(from, extent.Offset)
		_, err := out.ReadFrom(io.NewSectionReader(m.st.Reader(content), start, end-start))
		return err
	})
	if err == nil {
		err = out.Flush()
	}
	return errors.Join(err, file.Close())
}

// sameBytes reports whether two states are of one type and hold the same.
func (m *Mirror) sameBytes(a, b store.FileState) (bool, error) {
	if a.Attr.Type() != b.Attr.Type() || a.Attr.Rdev != b.Attr.Rdev || a.Target != b.Target {
		return false, nil
	}
	return m.st.Equal(a.Snapshot.Content, b.Snapshot.Content)
}

// extends reports whether the regular file a starts with all of the regular file b.
func (m *Mirror) extends(a, b store.FileState) (bool, error) {
	if !isRegular(a.Attr) || !isRegular(b.Attr) {
		return false, nil
	}
	return m.st.HasPrefix(a.Snapshot.Content, b.Snapshot.Content)
}
