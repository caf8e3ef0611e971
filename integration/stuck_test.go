package integration

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

// holdDirectory leaves a rewrite open in a child that never closes it. A rename
// over that file then waits for it, for seconds, with the directory locked.
const holdDirectory = `
import os
os.stat("other.jsonl") # so that a command finds it without the lock
file = os.open("s.jsonl", os.O_WRONLY | os.O_TRUNC)
if os.fork() == 0:
    os.read(0, 1)
    os._exit(0)
os.close(file)
print(flush=True)
os.rename("next", "s.jsonl")`

// kernelWaits returns the kernel stacks of a process's threads.
func kernelWaits(pid int) (stacks string) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stack", pid)) // the pattern is well formed
	for _, thread := range threads {
		stack, _ := os.ReadFile(thread) // the thread may have ended
		stacks += string(stack)
	}
	return stacks
}

func TestDaemonKilledInANoticeStillEnds(t *testing.T) {
	for _, user := range []string{"root", "ordinary"} {
		t.Run(user, func(t *testing.T) {
			m := harness.NewMount(t)
			for _, name := range []string{storyFile, "next", "other.jsonl"} {
				m.Write(name, opening)
			}
			if user == "ordinary" {
				const control = "/sys/fs/fuse/connections"
				if syscall.Mount("fusectl", control, "fusectl", 0, "") == nil { // else it is there already
					defer func() { require.NoError(t, syscall.Unmount(control, syscall.MNT_DETACH)) }()
				}
				m.Shell(`chown -R 65534:65534 . "$HOME"`)
				m.Launcher = asNobody
			}
			// Root may not enter an ordinary user's mount, not even to change directory.
			asUser := func(args ...string) *exec.Cmd {
				argv := slices.Concat(m.Launcher, []string{"env", "PATH=/usr/bin:/bin"}, args)
				cmd := m.Command(argv[0], argv[1:]...)
				cmd.Dir = "/"
				return cmd
			}
			m.Start()

			holder := asUser("env", "-C", m.Root, "python3", "-c", holdDirectory)
			_, err := holder.StdinPipe()
			require.NoError(t, err)
			output, err := holder.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, holder.Start())
			_, err = bufio.NewReader(output).ReadString('\n')
			require.NoError(t, err)
			harness.Eventually(t, "the rename to wait", func() bool { return strings.Contains(kernelWaits(holder.Process.Pid), "rename") })

			reset := asUser(m.Program, "reset", m.Path("other.jsonl"))
			require.NoError(t, reset.Start())
			harness.Eventually(t, "the notice to wait", func() bool { return strings.Contains(kernelWaits(m.Pid()), "inval_entry") })

			m.Kill()
			require.Error(t, holder.Wait(), "the rename") // this ends its child too
			_ = reset.Wait()                              // the kill may have come before its answer
			require.True(t, m.IsMounted(), "a dead mount still covers the plain files")
			m.Output(asUser(m.Program, m.Root))
			require.Equal(t, opening, m.Output(asUser("cat", m.Path("next"))))
		})
	}
}
