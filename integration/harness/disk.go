package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Disk is a small ext4 filesystem on a loop device, which a test can fill or
// cut off from power. Make it before the [Mount] that uses it, so that it is
// removed after.
type Disk struct {
	*Dir
	image string
}

// NewDisk returns an empty, mounted disk of size bytes.
func NewDisk(t testing.TB, size int64) *Disk {
	t.Helper()
	base, err := publicTempDir()
	require.NoError(t, err)
	d := &Disk{Dir: DirAt(t, filepath.Join(base, "disk")), image: filepath.Join(base, "image")}
	t.Cleanup(func() {
		_ = unix.Unmount(d.Root, unix.MNT_DETACH) // it may never have been mounted
		assert.NoError(t, os.RemoveAll(base))
	})
	require.NoError(t, os.Mkdir(d.Root, 0o755))
	require.NoError(t, os.WriteFile(d.image, nil, 0o600))
	require.NoError(t, os.Truncate(d.image, size))
	d.Output(exec.Command("mkfs.ext4", "-q", "-b", "4096", "-I", "256", "-m", "0", d.image))
	d.mount()
	return d
}

// mount takes a free loop device, which the kernel frees again at unmount.
func (d *Disk) mount() {
	d.t.Helper()
	d.Output(exec.Command("mount", "-t", "ext4", "-o", "loop", d.image, d.Root))
}

// CutPower stops the filesystem without flushing: what was not synced is lost.
func (d *Disk) CutPower() {
	d.t.Helper()
	const shutdown, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN, EXT4_GOING_FLAGS_NOLOGFLUSH
	root, err := os.Open(d.Root)
	require.NoError(d.t, err)
	defer root.Close()
	require.NoError(d.t, unix.IoctlSetPointerInt(int(root.Fd()), shutdown, withoutFlushing))
}

// Reboot unmounts and mounts the disk. Whatever used it must have ended, and a
// [Mount] on it must be detached.
func (d *Disk) Reboot() {
	d.t.Helper()
	Eventually(d.t, "the disk to be unused", func() bool { return unix.Unmount(d.Root, 0) == nil })
	d.mount()
}

// Fill takes all the free space but spare bytes, and returns a function that gives it back.
func (d *Disk) Fill(spare int64) (free func()) {
	d.t.Helper()
	filler, err := os.CreateTemp(d.Root, "filler")
	require.NoError(d.t, err)
	defer filler.Close()
	var size int64
	for step := int64(64 << 20); step >= 4096; {
		if err := unix.Fallocate(int(filler.Fd()), 0, size, step); errors.Is(err, unix.ENOSPC) {
			step /= 2
		} else {
			require.NoError(d.t, err)
			size += step
		}
	}
	require.NoError(d.t, filler.Truncate(max(0, size-spare)))
	require.NoError(d.t, filler.Sync())
	return func() {
		require.NoError(d.t, os.Remove(filler.Name()))
		d.Shell("sync -f .")
	}
}
