// Package proc tells which process is behind a call. The kernel names only the
// calling thread, and Go and Node change threads between calls.
package proc

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"github.com/zeebo/xxh3"
)

// ID names a process. The start time, in ticks since boot, tells it from a later
// one with the same pid. The zero ID is a caller outside our pid namespace.
type ID struct {
	PID     int
	Started uint64
}

// Process is what a process was when it was looked at.
type Process struct {
	ID
	Parent  int
	Command string
}

func stat(pid int) (procfs.ProcStat, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return p.Stat()
}

// Find returns the process with this pid.
func Find(pid int) (Process, bool) {
	s, err := stat(pid)
	return Process{ID{pid, s.Starttime}, s.PPID, s.Comm}, err == nil
}

// OfThread returns the process that a thread belongs to.
func OfThread(tid int) (Process, bool) {
	pid, _ := status(tid)
	if pid == 0 {
		return Process{}, false
	}
	return Find(pid)
}

// Alive reports whether the process still runs.
func (id ID) Alive() bool {
	s, err := stat(id.PID)
	// A process whose first thread has ended shows as a zombie too.
	return err == nil && s.Starttime == id.Started && (s.State != "Z" || s.NumThreads > 1)
}

// HasThread reports whether a thread belongs to the process. It never blocks.
func (id ID) HasThread(thread int) bool {
	err := syscall.Tgkill(id.PID, thread, 0)
	return err == nil || errors.Is(err, syscall.EPERM)
}

// Ending reports whether the process has exited or is doing so, for whatever reason.
func (id ID) Ending() bool {
	_, exiting := status(id.PID)
	return exiting || !id.Alive()
}

// status returns a thread's process and whether it has given up its descriptors.
// procfs does not parse FDSize.
func status(tid int) (pid int, exiting bool) {
	text, err := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/status")
	if err != nil {
		return 0, false
	}
	field := func(name string) string {
		_, rest, _ := bytes.Cut(text, []byte("\n"+name+":\t"))
		value, _, _ := bytes.Cut(rest, []byte("\n"))
		return string(value)
	}
	pid, _ = strconv.Atoi(field("Tgid"))
	return pid, field("FDSize") == "0"
}

const (
	exitCodeField = 52
	statPatience  = time.Second
)

// Killed returns the pid of a thread's process if it is closing its files because
// a signal has ended it, and 0 otherwise.
func Killed(tid int) int {
	// A thread that closes files during exec holds a lock that reading its stat
	// needs, so only one that is exiting is asked.
	pid, exiting := status(tid)
	if !exiting {
		return 0
	}
	signalled := make(chan bool, 1)
	go func() {
		text, _ := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/stat")
		// The command is the second field, and may hold anything.
		fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:])
		code := 0
		if len(fields) > exitCodeField-3 {
			code, _ = strconv.Atoi(string(fields[exitCodeField-3]))
		}
		signalled <- syscall.WaitStatus(code).Signaled()
	}()
	select {
	case yes := <-signalled:
		if yes {
			return pid
		}
	case <-time.After(statPatience):
	}
	return 0
}

// Boot returns a number that differs after each start of the machine, when IDs
// begin to be used again.
func Boot() uint64 {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return xxh3.Hash(id)
}
