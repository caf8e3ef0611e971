package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// use is one process's hold on a file or directory.
type use struct {
	pid     int
	command string
	path    string
}

// uses reads as part of a sentence.
type uses []use

func (all uses) String() string {
	const shown = 5
	var names []string
	for _, u := range all[:min(len(all), shown)] {
		names = append(names, fmt.Sprintf("%s (pid %d, %s)", u.command, u.pid, u.path))
	}
	if len(all) > shown {
		names = append(names, fmt.Sprintf("%d more", len(all)-shown))
	}
	if len(all) == 0 {
		return "a process that this user cannot see"
	}
	return strings.Join(names, ", ")
}

// usersOf lists the other processes that have dir as their working directory
// or anything under it open.
func usersOf(dir string) uses {
	return findUses(dir, func(p procfs.Proc) []string {
		cwd, _ := p.Cwd()
		open, _ := p.FileDescriptorTargets()
		return append(open, cwd)
	})
}

// writersIn lists the other processes that have a file under dir open for
// writing, or locked.
func writersIn(dir string) uses {
	return findUses(dir, func(p procfs.Proc) (paths []string) {
		fds, _ := p.FileDescriptors()
		for _, fd := range fds {
			path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", p.PID, fd))
			if within(dir, path) && !strings.HasSuffix(path, " (deleted)") && writesOrLocks(p.PID, fd) {
				paths = append(paths, path)
			}
		}
		return paths
	})
}

// writesOrLocks reads fdinfo itself, because procfs leaves out its lock lines.
func writesOrLocks(pid int, fd uintptr) bool {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", pid, fd))
	for line := range strings.Lines(string(info)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		flags, _ := strconv.ParseUint(value, 8, 64)
		if key == "lock" || key == "flags" && flags&unix.O_ACCMODE != unix.O_RDONLY {
			return true
		}
	}
	return false
}

// findUses looks only at what /proc says of each process, never at the files,
// which may be on a mount that hangs. A process that exits meanwhile, or is
// another user's, holds nothing.
func findUses(dir string, held func(procfs.Proc) []string) (found uses) {
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		if p.PID == os.Getpid() {
			continue
		}
		for _, path := range held(p) {
			if within(dir, path) {
				command, _ := p.Comm()
				found = append(found, use{p.PID, command, filepath.Join(filepath.Base(dir), relative(dir, path))})
				break
			}
		}
	}
	return found
}
