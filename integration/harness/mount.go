package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Mount is a directory under the product's care. Before [Mount.Start] and
// after [Mount.Unmount], its [Dir] is the plain directory underneath.
//
// Its fields, and Root, may be changed before the first start.
type Mount struct {
	*Dir
	// Home is $HOME, with the settings, state and sockets below it.
	Home string
	// Program is the binary to run.
	Program string
	// Launcher is a command that becomes the daemon, such as prlimit or setpriv.
	Launcher []string
	// SkipCheck leaves out the final `check`, for a test that ends with a damaged store.
	SkipCheck bool

	base     string
	data     string
	flags    []string
	watchdog *time.Timer
	daemon   atomic.Pointer[daemon] // the latest; the watchdog reads it too
}

// Mounted returns an empty directory, mounted with the given flags.
func Mounted(t testing.TB, flags ...string) *Mount {
	t.Helper()
	m := NewMount(t)
	m.Start(flags...)
	return m
}

// NewMount returns an empty directory that is not mounted yet.
func NewMount(t testing.TB) *Mount {
	t.Helper()
	program := Binary(t)
	base, err := publicTempDir()
	require.NoError(t, err)
	m := &Mount{Dir: DirAt(t, filepath.Join(base, "dir")), Home: filepath.Join(base, "home"), Program: program, base: base}
	require.NoError(t, os.Mkdir(m.Root, 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(m.Home, "run"), 0o700))
	m.Env = []string{
		"HOME=" + m.Home,
		"XDG_CONFIG_HOME=" + filepath.Join(m.Home, ".config"),
		"XDG_STATE_HOME=" + filepath.Join(m.Home, ".local/state"),
		"XDG_CACHE_HOME=" + filepath.Join(m.Home, ".cache"),
		"XDG_RUNTIME_DIR=" + filepath.Join(m.Home, "run"),
		"REASONIX_HOME=",
		"REASONIX_STATE_HOME=",
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"),
		"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(m.Home, "race"),
	}
	m.SetDataHome(filepath.Join(m.Home, ".local/share"))
	m.watchdog = time.AfterFunc(Scale(3*time.Minute, 2*time.Hour), m.reportHang)
	t.Cleanup(m.finish)
	return m
}

// SetDataHome moves $XDG_DATA_HOME, and with it the default store.
func (m *Mount) SetDataHome(dir string) {
	m.data = dir
	m.Env = append(m.Env, "XDG_DATA_HOME="+dir)
}

// Store returns the directory of the default store, once there is one.
func (m *Mount) Store() string {
	m.t.Helper()
	stores := m.defaultStores()
	require.Len(m.t, stores, 1, "stores in %s", m.data)
	return stores[0]
}

func (m *Mount) defaultStores() []string {
	stores, _ := filepath.Glob(filepath.Join(m.data, "reasonix-mount", "*")) // the pattern is well formed
	return slices.DeleteFunc(stores, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir()
	})
}

// Allow gives the test this long, from now, before it counts as hung.
func (m *Mount) Allow(limit time.Duration) { m.watchdog.Reset(limit) }

// CLI prepares a reasonix-mount command.
func (m *Mount) CLI(args ...string) *exec.Cmd { return m.Command(m.Program, args...) }

// Run runs a reasonix-mount command that may fail.
func (m *Mount) Run(args ...string) Result {
	m.t.Helper()
	return m.Exec(m.CLI(args...))
}

// MustRun runs a reasonix-mount command that must succeed, and returns what it printed.
func (m *Mount) MustRun(args ...string) string {
	m.t.Helper()
	return m.Output(m.CLI(args...))
}

// IsMounted reports whether a mount, live or dead, covers the directory.
func (m *Mount) IsMounted() bool {
	mounts, err := mountinfo.GetMounts(mountinfo.SingleEntryFilter(m.Root))
	assert.NoError(m.t, err)
	return len(mounts) > 0
}

// Unmount unmounts by the product's command and waits for a clean exit.
func (m *Mount) Unmount() {
	m.t.Helper()
	m.MustRun("unmount", m.Root)
	require.NoError(m.t, m.Wait(), "the daemon's exit")
}

// Remount unmounts and mounts again with the same flags.
func (m *Mount) Remount() {
	m.t.Helper()
	m.Unmount()
	m.Start(m.flags...)
}

// Crash kills the daemon and mounts again with the same flags.
func (m *Mount) Crash() {
	m.t.Helper()
	m.Kill()
	m.Start(m.flags...)
}

// Detach takes the mount away by force, uncovering the directory underneath.
// MNT_FORCE aborts this mount's FUSE connection, which frees its callers.
func (m *Mount) Detach() {
	err := unix.Unmount(m.Root, unix.MNT_FORCE|unix.MNT_DETACH)
	if m.IsMounted() {
		assert.NoError(m.t, err, "detach %s", m.Root)
	}
}

// reportHang makes the daemon dump its goroutines into its log and frees
// whatever waits on the mount, so that the test can end.
func (m *Mount) reportHang() {
	m.t.Errorf("the test hung: aborting the mount on %s", m.Root)
	if d := m.daemon.Load(); d != nil {
		_ = d.cmd.Process.Signal(syscall.SIGQUIT) // it may have exited
		select {
		case <-d.exited:
		case <-time.After(5 * time.Second):
		}
	}
	m.Detach()
}

func (m *Mount) finish() {
	m.Allow(Scale(3*time.Minute, time.Hour))
	m.finishMount()
	if !m.SkipCheck && len(m.defaultStores()) > 0 {
		output, err := m.lastingCommand("check", m.Root).CombinedOutput()
		assert.NoError(m.t, err, "check:\n%s", output)
	}
	m.watchdog.Stop()
	m.reportFaults()
	if !m.IsMounted() {
		assert.NoError(m.t, os.RemoveAll(m.base))
	}
}

func (m *Mount) finishMount() {
	d := m.daemon.Load()
	if d != nil && !d.running() && !d.endNoticed {
		m.t.Errorf("the daemon ended by itself: %v", d.err)
	}
	if m.serving() {
		output, err := m.lastingCommand("unmount", m.Root).CombinedOutput()
		if assert.NoError(m.t, err, "unmount:\n%s", output) && d != nil && !d.endNoticed {
			assert.NoError(m.t, m.Wait(), "the daemon's exit")
		}
	}
	if d != nil {
		m.Kill()
	}
	m.Detach()
}

// lastingCommand is [Mount.CLI] through the launcher, and outlives the test's context.
func (m *Mount) lastingCommand(args ...string) *exec.Cmd {
	argv := slices.Concat(m.Launcher, []string{m.Program}, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), m.Env...)
	return cmd
}

// serving reports whether a daemon answers for the directory. A mount that
// belongs to another user answers root with a refusal or with zeros.
func (m *Mount) serving() bool {
	var stat unix.Statfs_t
	err := unix.Statfs(m.Root, &stat)
	return err == nil && stat.Type == unix.FUSE_SUPER_MAGIC || errors.Is(err, unix.EACCES)
}

var crashReport = regexp.MustCompile(`(?i)\bpanic(ked)?[ :"]|fatal error:`) // but not panic.go, in a dump

func (m *Mount) reportFaults() {
	races, _ := filepath.Glob(filepath.Join(m.Home, "race.*")) // the pattern is well formed
	for _, report := range races {
		m.t.Errorf("data race:\n%s", m.Read(report))
	}
	log := m.Log()
	if crashReport.MatchString(log) {
		m.t.Error("the daemon panicked")
	}
	if m.t.Failed() && log != "" {
		const shown = 200 << 10
		m.t.Logf("the daemon's log:\n%s", log[max(0, len(log)-shown):])
	}
}
