package integration

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"reasonix-mount/integration/harness"
)

// TestCommandLine runs the stories in testdata/cli. Besides testscript's own
// commands they have "cli STATUS ARGS...", which runs reasonix-mount and
// expects that exit status.
func TestCommandLine(t *testing.T) {
	t.Parallel()
	program := harness.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/cli",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("PATH", filepath.Dir(program)+":"+env.Getenv("PATH"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Defer(func() { abortMountsUnder(env.WorkDir) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"cli": expectStatus},
	})
}

func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("timeout", append([]string{"-k5", "120", "reasonix-mount"}, args[1:]...)...)
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
	if status != 0 && strings.Count(ts.ReadFile("stderr"), "\n") != 1 {
		ts.Fatalf("an error must be one line")
	}
}

// abortMountsUnder ends the daemons that a failed story has left.
func abortMountsUnder(dir string) {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	for _, mount := range mounts {
		_ = unix.Unmount(mount.Mountpoint, unix.MNT_FORCE|unix.MNT_DETACH)
	}
}
