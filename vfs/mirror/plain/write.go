package plain

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// Mkdir makes a directory for its owner alone.
func (d *Dir) Mkdir(name string) error {
	return d.at("mkdir", name, func(dir int, base string) error { return unix.Mkdirat(dir, base, 0o700) })
}

// MkdirAll makes name and those of its parents that are missing.
func (d *Dir) MkdirAll(name string) error {
	for _, step := range lineage(name)[1:] {
		if err := d.Mkdir(step); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Symlink makes a symbolic link.
func (d *Dir) Symlink(target, name string) error {
	return d.at("symlink", name, func(dir int, base string) error { return unix.Symlinkat(target, dir, base) })
}

// Mknod makes a named pipe, a socket or a device.
func (d *Dir) Mknod(name string, mode uint32, device uint64) error {
	return d.at("mknod", name, func(dir int, base string) error { return unix.Mknodat(dir, base, mode, int(device)) })
}

// Remove removes a file or an empty directory.
func (d *Dir) Remove(name string) error {
	return d.at("remove", name, func(dir int, base string) error {
		err := unix.Unlinkat(dir, base, 0)
		if errors.Is(err, unix.EISDIR) {
			return unix.Unlinkat(dir, base, unix.AT_REMOVEDIR)
		}
		return err
	})
}

// Rename moves from over to.
func (d *Dir) Rename(from, to string) error { return d.between("rename", from, to, unix.Renameat) }

// Link gives from the second name to.
func (d *Dir) Link(from, to string) error {
	return d.between("link", from, to, func(fromDir int, fromBase string, toDir int, toBase string) error {
		return unix.Linkat(fromDir, fromBase, toDir, toBase, 0)
	})
}

func (d *Dir) between(op, from, to string, call func(int, string, int, string) error) error {
	return d.do(op, to, func() error {
		return d.inParent(from, func(fromDir int, fromBase string) error {
			return d.inParent(to, func(toDir int, toBase string) error { return call(fromDir, fromBase, toDir, toBase) })
		})
	}, path.Dir(from), path.Dir(to))
}

// Attr is what [Dir.SetAttr] sets. Times are in nanoseconds since 1970.
type Attr struct {
	Mode, UID, GID uint32
	Atime, Mtime   int64
}

// SetAttr sets as much of attr as this user may: only root gives files away,
// and only an owner sets modes and times.
func (d *Dir) SetAttr(name string, attr Attr) error {
	return d.at("set attributes of", name, func(dir int, base string) error {
		fd, err := openBeneath(dir, base, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil {
			return err
		}
		var chownErr, chmodErr error
		if stat.Uid != attr.UID || stat.Gid != attr.GID {
			chownErr = unix.Fchownat(fd, "", int(attr.UID), int(attr.GID), unix.AT_EMPTY_PATH)
		}
		timesErr := unix.UtimesNanoAt(dir, base,
			[]unix.Timespec{unix.NsecToTimespec(attr.Atime), unix.NsecToTimespec(attr.Mtime)}, unix.AT_SYMLINK_NOFOLLOW)
		if stat.Mode&unix.S_IFMT != unix.S_IFLNK { // last, because chown clears set-id bits
			chmodErr = chmod(fd, attr.Mode)
		}
		return errors.Join(unlessForbidden(chownErr), unlessForbidden(timesErr), unlessForbidden(chmodErr))
	})
}

// unlessForbidden drops a refusal. EINVAL is an owner that this user namespace cannot name.
func unlessForbidden(err error) error {
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EINVAL) {
		return nil
	}
	return err
}

// syncSingly is how many files are worth an fsync each. Beyond it one syncfs is
// cheaper, although it also waits for what other programs wrote.
const syncSingly = 24

// Sync makes the state of each name, be it its absence, survive a power cut.
func (d *Dir) Sync(names []string) error {
	if len(names) > syncSingly {
		return os.NewSyscallError("syncfs", unix.Syncfs(d.fd))
	}
	synced := map[string]bool{}
	for _, name := range names {
		for _, each := range []string{name, path.Dir(name)} {
			if synced[each] {
				continue
			}
			synced[each] = true
			if err := d.fsync(each); err != nil && !Absent(err) {
				return err
			}
		}
	}
	return nil
}

func (d *Dir) fsync(name string) error {
	stat, err := d.Lstat(name)
	if kind := stat.Mode & unix.S_IFMT; err != nil || kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return err // opening a device or a pipe has effects
	}
	file, err := d.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
