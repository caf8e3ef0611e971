package daemon

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"reasonix-mount/vfs/proc"
)

// A daemon that is killed while it tells the kernel of a change may never end:
// the notice waits for a directory or a page, whose holder waits for an answer
// that will not come. That thread keeps /dev/fuse and the store's lock, so every
// caller hangs. Only another process can break this, by aborting the connection.
const (
	// guardVariable makes a process the guard of the directory that it names.
	guardVariable = "REASONIX_MOUNT_GUARD"
	deathSignal   = syscall.SIGPWR // unlike SIGUSR1, nobody sends it to a program by name
	// exitPatience is how long a daemon that has begun to die may take.
	exitPatience = 500 * time.Millisecond
)

// startGuard starts the process that runs [Guard]. It ends after this one.
func startGuard(dir string) error {
	cmd, err := ownProgram(guardVariable+"="+dir, "guard", strconv.Itoa(os.Getpid()))
	if err != nil {
		return err
	}
	cmd.SysProcAttr.Pdeathsig = deathSignal
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // the signal comes when the thread that started it ends
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // a guard that someone has killed is no reason to stop
		}
	}()
	return <-started
}

// IsGuard reports whether this process is to run [Guard] and nothing else.
func IsGuard() bool { return os.Getenv(guardVariable) != "" }

// Guard waits for its daemon to die, and frees it if it is stuck.
func Guard() error {
	dying := make(chan os.Signal, 1)
	signal.Notify(dying, deathSignal)
	daemon, found := proc.Find(os.Getppid())
	if !found || strconv.Itoa(daemon.PID) != os.Args[len(os.Args)-1] {
		return nil
	}
	<-dying
	for giveUp := time.Now().Add(exitPatience); daemon.Alive(); time.Sleep(exitPatience / 20) {
		if time.Now().After(giveUp) {
			return abortMount(os.Getenv(guardVariable), daemon.ID)
		}
	}
	return nil
}

// abortMount fails all calls on the daemon's mount, and leaves it in place as dead.
func abortMount(dir string, daemon proc.ID) error {
	// This keeps the mount busy, so that forcing it cannot uncover the plain files.
	root, err := unix.Open(dir, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(root) }()
	entries, err := mountinfo.GetMounts(mountinfo.SingleEntryFilter(dir))
	// While the daemon is there it has the store, so the mount is not a later one's.
	if err != nil || len(entries) == 0 || entries[0].FSType != fsType || !daemon.Alive() {
		return err
	}
	control := fmt.Sprintf("/sys/fs/fuse/connections/%d/abort", entries[0].Minor)
	if os.WriteFile(control, []byte("1"), 0) == nil {
		return nil
	}
	// Without that filesystem, only root can do it.
	if err := unix.Unmount(dir, unix.MNT_FORCE); !errors.Is(err, unix.EBUSY) {
		return err
	}
	return nil
}
