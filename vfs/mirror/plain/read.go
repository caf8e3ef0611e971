package plain

import (
	"errors"
	"io"
	"iter"
	"os"

	"golang.org/x/sys/unix"
)

// Lstat describes name itself, even if it is a symbolic link.
func (d *Dir) Lstat(name string) (stat unix.Stat_t, err error) {
	err = d.at("stat", name, func(dir int, base string) error {
		return unix.Fstatat(dir, base, &stat, unix.AT_SYMLINK_NOFOLLOW)
	})
	return stat, err
}

// List calls visit for each entry of a directory, in no order. After a refusal
// it starts again, so visit may see an entry twice.
func (d *Dir) List(name string, visit func(base string, stat *unix.Stat_t)) error {
	return d.do("list", name, func() error {
		fd, err := d.resolve(name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		dir := os.NewFile(uintptr(fd), name)
		defer dir.Close()
		bases, err := dir.Readdirnames(0)
		if err != nil {
			return err
		}
		var stat unix.Stat_t
		for _, base := range bases {
			if err := unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW); err == nil {
				visit(base, &stat)
			} else if !Absent(err) {
				return err
			}
		}
		return nil
	}, name)
}

// Readlink returns the target of a symbolic link.
func (d *Dir) Readlink(name string) (target string, err error) {
	err = d.at("readlink", name, func(dir int, base string) error {
		buf := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, base, buf)
		target = string(buf[:max(n, 0)])
		return err
	})
	return target, err
}

// Extent is a stretch of a file that is not a hole.
type Extent struct{ From, To int64 }

// Extents yields what the file that stat describes holds besides holes.
func Extents(file *os.File, stat *unix.Stat_t) iter.Seq2[Extent, error] {
	size, dense := stat.Size, stat.Blocks*512 >= stat.Size
	return func(yield func(Extent, error) bool) {
		if dense {
			yield(Extent{0, size}, nil)
			return
		}
		for at := int64(0); at < size; {
			from, err := file.Seek(at, unix.SEEK_DATA)
			if errors.Is(err, unix.ENXIO) || from >= size {
				return
			}
			if err == nil {
				at, err = file.Seek(from, unix.SEEK_HOLE)
			}
			if !yield(Extent{from, min(at, size)}, err) || err != nil {
				return
			}
		}
	}
}

// ReadFile returns at most the first limit bytes of a file.
func (d *Dir) ReadFile(name string, limit int64) ([]byte, error) {
	file, err := d.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
