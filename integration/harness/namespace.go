package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// namespaceVariable tells the restarted test binary that it has its namespace.
const namespaceVariable = "REASONIX_MOUNT_TEST_NAMESPACE"

// restartInMountNamespace returns only on failure. What the tests mount is then
// hidden from the machine, and goes when they end, however they end.
func restartInMountNamespace() error {
	runtime.LockOSThread() // a namespace is the thread's, and exec keeps this thread
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("keep the tests' mounts apart: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return unix.Exec(self, os.Args, append(os.Environ(), namespaceVariable+"=1"))
}

// provideFUSEDevice gives the namespace a /dev/fuse with its usual mode, which a
// machine without udev lacks. It borrows scratch as a mount point.
func provideFUSEDevice(scratch string) error {
	const device, major, minor = "/dev/fuse", 10, 229
	if err := unix.Mount("devices", scratch, "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mount a tmpfs: %w", err)
	}
	defer unix.Unmount(scratch, unix.MNT_DETACH) //nolint:errcheck // it goes with the namespace
	node := filepath.Join(scratch, "fuse")
	err := unix.Mknod(node, unix.S_IFCHR, int(unix.Mkdev(major, minor)))
	if err == nil {
		err = os.Chmod(node, 0o666)
	}
	if err == nil {
		err = unix.Mount(node, device, "", unix.MS_BIND, "")
	}
	if err != nil {
		return fmt.Errorf("provide %s: %w", device, err)
	}
	return nil
}
