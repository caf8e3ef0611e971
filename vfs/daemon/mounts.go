package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"reasonix-mount/vfs"
)

const (
	fsType     = "fuse." + vfs.Name
	fuseDevice = "/dev/fuse"
	// helper mounts and unmounts for users other than root.
	helper       = "fusermount3"
	helperConfig = "/etc/fuse.conf"
)

var othersAllowed = regexp.MustCompile(`(?m)^\s*user_allow_other\b`)

// mount is one of this program's entries in the mount table.
type mount struct {
	Place
	// own says that the user who runs this process mounted it.
	own bool
}

func mounts() ([]mount, error) {
	entries, err := mountinfo.GetMounts(mountinfo.FSTypeFilter(fsType))
	if err != nil {
		return nil, fmt.Errorf("read the mount table: %w", err)
	}
	self := "user_id=" + strconv.Itoa(os.Geteuid())
	var found []mount
	for _, entry := range entries {
		if entry.Root != "/" {
			continue // a bind mount of a part
		}
		own := slices.Contains(strings.Split(entry.VFSOptions, ","), self)
		found = append(found, mount{Place{Dir: entry.Mountpoint, Store: entry.Source}, own})
	}
	return found, nil
}

// mountOver returns the mount that path lies in, or nil.
func mountOver(path string) (*mount, error) {
	all, err := mounts()
	for _, m := range slices.Backward(all) {
		if !within(m.Dir, path) {
			continue
		}
		if !m.own {
			return nil, fmt.Errorf("%s was mounted by another user; run the command as that user", m.Dir)
		}
		return &m, nil
	}
	return nil, err
}

// MountInsteadOf returns the user's mount below dir if there is just one, and otherwise dir.
func MountInsteadOf(dir string) (string, error) {
	dir, err := Resolve(dir)
	if err != nil {
		return "", err
	}
	all, err := mounts()
	all = slices.DeleteFunc(all, func(m mount) bool { return !m.own || !within(dir, m.Dir) })
	if len(all) == 1 {
		return all[0].Dir, nil
	}
	return dir, err
}

// dead reports whether the mount's daemon has gone. The kernel answers stat
// from its cache, but passes every statfs on.
func (m mount) dead() bool {
	err := unix.Statfs(m.Dir, new(unix.Statfs_t))
	return errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED)
}

// vacate makes sure that no mount of ours lies on, inside or around dir. It
// clears a dead one on dir itself.
func vacate(dir string) error {
	all, err := mounts()
	for _, m := range all {
		switch {
		case m.Dir == dir && m.own && m.dead():
			if err := unmountDir(dir, lazily); err != nil {
				return fmt.Errorf("clear the dead mount on %s: %w", dir, err)
			}
		case m.Dir == dir:
			return fmt.Errorf("%s is already mounted; to mount it afresh, first run: reasonix-mount unmount %s", dir, Quote(dir))
		case within(m.Dir, dir):
			return fmt.Errorf("%s is inside the mount on %s, which already covers it", dir, m.Dir)
		case within(dir, m.Dir):
			return fmt.Errorf("%s contains the mount on %s; first run: reasonix-mount unmount %s", dir, m.Dir, Quote(m.Dir))
		}
	}
	return err
}

// manner says what unmounting does about a mount that is in use.
type manner struct {
	flags       int
	helperFlags string
}

var (
	ifIdle = manner{0, "-u"}
	lazily = manner{unix.MNT_DETACH, "-uz"}
)

// unmountDir takes the mount on dir out of the tree. Unlike go-fuse's Unmount,
// it needs no live server and does not wait for the kernel to release the mount.
func unmountDir(dir string, how manner) error {
	if os.Geteuid() == 0 {
		return unix.Unmount(dir, how.flags)
	}
	if output, err := exec.Command(helper, how.helperFlags, "--", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%s (%w)", strings.TrimSpace(string(output)), err)
	}
	return nil
}

// checkFUSE says what the machine lacks for mounting, before any work is done.
func checkFUSE(allowOther bool) error {
	switch err := unix.Access(fuseDevice, unix.R_OK|unix.W_OK); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing; run 'sudo modprobe fuse', or start the container with --device %[1]s", fuseDevice)
	case err != nil:
		return fmt.Errorf("%s is closed to this user (%w); run 'sudo chmod 666 %[1]s', its usual mode", fuseDevice, err)
	}
	if os.Geteuid() == 0 {
		return nil
	}
	if _, err := exec.LookPath(helper); err != nil {
		return fmt.Errorf("%s is missing; install the fuse3 package, as in 'sudo apt install fuse3'", helper)
	}
	if text, err := os.ReadFile(helperConfig); allowOther && !os.IsPermission(err) && !othersAllowed.Match(text) {
		return fmt.Errorf("--allow-other needs the line user_allow_other in %s; ask root to add it", helperConfig)
	}
	return nil
}
