package harness

import (
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// actorVariable is set in the environment of an actor's process.
const actorVariable = "REASONIX_MOUNT_ACTOR"

type operation string

const (
	opPid      operation = "getpid"
	opReadFile operation = "read"
	opOpen     operation = "open"
	opRename   operation = "rename"
	opRemove   operation = "remove"
	opWrite    operation = "write"
	opWriteAt  operation = "pwrite"
	opReadAll  operation = "pread"
	opSeek     operation = "lseek"
	opTruncate operation = "ftruncate"
	opSync     operation = "fsync"
	opFlock    operation = "flock"
	opLock     operation = "fcntl"
	opClose    operation = "close"
)

// call is one file call, sent to an actor's process.
type call struct {
	Op           operation
	Path, Target string
	FD, Flags    int
	Offset       int64
	Data         string
}

type reply struct {
	Number int
	Data   string
	Errno  syscall.Errno
}

// openFiles is an actor's descriptor table.
type openFiles map[int]*os.File

// serveCalls is the life of an actor's process: it ends with its input.
func serveCalls(in io.Reader, out io.Writer) {
	decoder, encoder := gob.NewDecoder(in), gob.NewEncoder(out)
	files := openFiles{}
	for {
		var c call
		if decoder.Decode(&c) != nil {
			return
		}
		r, err := files.perform(c)
		if err != nil && !errors.As(err, &r.Errno) {
			panic(err)
		}
		if encoder.Encode(r) != nil {
			return
		}
	}
}

func (files openFiles) perform(c call) (r reply, err error) {
	file := files[c.FD]
	var data []byte
	switch c.Op {
	case opPid:
		r.Number = os.Getpid()
	case opReadFile:
		data, err = os.ReadFile(c.Path)
	case opOpen:
		if file, err = os.OpenFile(c.Path, c.Flags, 0o644); err == nil {
			r.Number = int(file.Fd())
			files[r.Number] = file
		}
	case opRename:
		err = unix.Rename(c.Path, c.Target)
	case opRemove:
		err = unix.Unlink(c.Path)
	case opWrite:
		_, err = file.WriteString(c.Data)
	case opWriteAt:
		_, err = file.WriteAt([]byte(c.Data), c.Offset)
	case opReadAll:
		data, err = io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
	case opSeek:
		_, err = file.Seek(c.Offset, io.SeekStart)
	case opTruncate:
		err = file.Truncate(c.Offset)
	case opSync:
		err = file.Sync()
	case opFlock:
		err = uninterrupted(func() error { return unix.Flock(c.FD, c.Flags) })
	case opLock:
		lock := unix.Flock_t{Type: int16(c.Flags)}
		err = uninterrupted(func() error { return unix.FcntlFlock(uintptr(c.FD), unix.F_SETLKW, &lock) })
	case opClose:
		delete(files, c.FD)
		err = file.Close()
	}
	r.Data = string(data)
	return r, err
}

// uninterrupted repeats a wait that one of the Go runtime's signals cut short.
func uninterrupted(wait func() error) error {
	for {
		if err := wait(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
