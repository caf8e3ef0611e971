package plain

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Dir is an open directory. Its methods are safe for concurrent use.
type Dir struct {
	fd int
	// widening keeps one caller from taking another's loan of permissions for
	// a file's true mode.
	widening sync.Mutex
}

// Open opens the directory at an ordinary path, which must not be mounted yet.
func Open(dir string) (*Dir, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return &Dir{fd: fd}, nil
}

// Close closes the descriptor.
func (d *Dir) Close() error { return unix.Close(d.fd) }

// Absent reports whether err says that nothing is at a path, be it because a
// file or a symbolic link stands where one of its directories should.
func Absent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// resolve opens name, in several strides if it is too long for the kernel.
func (d *Dir) resolve(name string, flags int, mode uint32) (int, error) {
	from := d.fd
	for len(name) >= unix.PathMax {
		cut := strings.LastIndexByte(name[:unix.PathMax], '/')
		if cut < 0 {
			return -1, unix.ENAMETOOLONG
		}
		next, err := openBeneath(from, name[:cut], unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return -1, err
		}
		defer unix.Close(next)
		from, name = next, name[cut+1:]
	}
	return openBeneath(from, name, flags, mode)
}

func openBeneath(dir int, name string, flags int, mode uint32) (int, error) {
	how := unix.OpenHow{
		Flags:   uint64(flags | unix.O_CLOEXEC | unix.O_NOFOLLOW),
		Mode:    uint64(mode),
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	}
	for {
		if fd, err := unix.Openat2(dir, name, &how); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// inParent runs call on the directory that holds name, and name's last element.
func (d *Dir) inParent(name string, call func(dir int, base string) error) error {
	dir, err := d.resolve(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return call(dir, path.Base(name))
}

// do runs an operation on name. People keep read-only directories and unreadable
// files, and a daemon that is not root has to work on them all the same: after a
// refusal it lends itself the owner's permissions down to needed for one more try.
func (d *Dir) do(op, name string, call func() error, needed ...string) error {
	err := call()
	if errors.Is(err, unix.EACCES) {
		d.widening.Lock()
		defer d.widening.Unlock()
		for _, last := range needed {
			for _, step := range lineage(last) {
				defer d.widen(step)()
			}
		}
		err = call()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// at runs an operation on an entry of a directory.
func (d *Dir) at(op, name string, call func(dir int, base string) error) error {
	return d.do(op, name, func() error { return d.inParent(name, call) }, path.Dir(name))
}

// lineage lists the paths from "." down to name.
func lineage(name string) []string {
	if name == "." {
		return []string{name}
	}
	return append(lineage(path.Dir(name)), name)
}

// widen gives the owner full access to name, if it can, until restore is called.
func (d *Dir) widen(name string) (restore func()) {
	fd, err := d.resolve(name, unix.O_PATH, 0)
	if err != nil {
		return func() {}
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IRWXU == unix.S_IRWXU || chmod(fd, stat.Mode|unix.S_IRWXU) != nil {
		return func() { unix.Close(fd) }
	}
	return func() {
		_ = chmod(fd, stat.Mode) // it worked a moment ago, and there is no other way back
		unix.Close(fd)
	}
}

// chmod works on an O_PATH descriptor, which fchmod does not.
func chmod(fd int, mode uint32) error {
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode&^unix.S_IFMT)
}

// OpenFile opens a file, or with O_CREAT makes one for its owner alone. It
// does not wait if a named pipe has taken the file's place.
func (d *Dir) OpenFile(name string, flags int) (*os.File, error) {
	var mode uint32
	if flags&unix.O_CREAT != 0 {
		mode = 0o600
	}
	var fd int
	err := d.do("open", name, func() (err error) {
		fd, err = d.resolve(name, flags|unix.O_NONBLOCK, mode)
		return err
	}, name)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
