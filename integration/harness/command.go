package harness

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, or -1 after a signal.
	Code int
}

// Command prepares a program with the directory's environment. It runs in a
// process group of its own, which is killed when the test ends. Its working
// directory is not the mount, which would keep that busy.
func (d *Dir) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.t.Context(), program, args...)
	cmd.Env = append(os.Environ(), d.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Exec runs a prepared command to its end.
func (d *Dir) Exec(cmd *exec.Cmd) Result {
	d.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(d.t, err, "start %s", cmd)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Output runs a prepared command that must succeed, and returns what it printed.
func (d *Dir) Output(cmd *exec.Cmd) string {
	d.t.Helper()
	result := d.Exec(cmd)
	require.Zero(d.t, result.Code, "%s\n%s%s", cmd, result.Stdout, result.Stderr)
	return result.Stdout
}

// Script prepares a strict bash script that runs in the directory with args as
// $1, $2 and so on.
func (d *Dir) Script(script string, args ...string) *exec.Cmd {
	bash := []string{"bash", "-euo", "pipefail", "-c", "cd \"$0\"\n" + script, d.Root}
	return d.orphan(append(bash, args...)...)
}

// Shell runs a [Dir.Script] that must succeed, and returns what it printed.
func (d *Dir) Shell(script string, args ...string) string {
	d.t.Helper()
	return d.Output(d.Script(script, args...))
}

// orphan prepares a command under a parent of its own. The mount takes
// processes with one parent for a pipeline, and would otherwise credit a
// writer with what the test or its other children have read.
func (d *Dir) orphan(argv ...string) *exec.Cmd {
	return d.Command("sh", append([]string{"-c", `"$@"; exit`, "sh"}, argv...)...)
}
