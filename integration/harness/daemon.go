package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// daemon is one run of `reasonix-mount -f`.
type daemon struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // how it ended, once exited is closed
	// endNoticed is set when the test has waited for the end, so it expected one.
	endNoticed bool
}

func (d *daemon) running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return true
	}
}

// Start runs the daemon in the foreground and waits until the mount answers.
func (m *Mount) Start(flags ...string) {
	m.t.Helper()
	m.Launch(flags...)
	m.AwaitReady()
}

// AwaitReady waits until the mount of a launched daemon answers.
func (m *Mount) AwaitReady() {
	m.t.Helper()
	for d := m.daemon.Load(); !m.serving(); time.Sleep(2 * time.Millisecond) {
		if !d.running() {
			require.FailNow(m.t, "the daemon did not mount", "%v", m.Wait())
		}
	}
}

// Launch runs the daemon without waiting, so that a test can kill it early.
func (m *Mount) Launch(flags ...string) {
	m.t.Helper()
	log, err := os.OpenFile(m.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(m.t, err)
	defer log.Close()

	d := &daemon{cmd: m.lastingCommand(append([]string{m.Root, "-f"}, flags...)...), exited: make(chan struct{})}
	d.cmd.Stdout, d.cmd.Stderr = log, log
	d.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(m.t, d.cmd.Start())
	go func() {
		d.err = d.cmd.Wait()
		close(d.exited)
	}()
	m.flags = flags
	m.daemon.Store(d)
}

// Pid returns the daemon's process id.
func (m *Mount) Pid() int { return m.daemon.Load().cmd.Process.Pid }

// Signal sends the daemon a signal.
func (m *Mount) Signal(signal syscall.Signal) {
	m.t.Helper()
	require.NoError(m.t, m.daemon.Load().cmd.Process.Signal(signal))
}

// Wait waits for the daemon that [Mount.Start] ran, if any, and returns how it ended.
func (m *Mount) Wait() error {
	d := m.daemon.Load()
	if d == nil || d.endNoticed {
		return nil
	}
	<-d.exited
	d.endNoticed = true
	return d.err
}

// Kill ends the daemon with SIGKILL and leaves its dead mount in place.
func (m *Mount) Kill() {
	d := m.daemon.Load()
	if !d.running() && !d.endNoticed {
		m.t.Logf("the daemon had ended before the kill: %v", d.err)
	}
	_ = d.cmd.Process.Kill() // it may have exited
	_ = m.Wait()             // "signal: killed"
}

// Log returns what the daemon has printed, over all its runs.
func (m *Mount) Log() string {
	log, _ := os.ReadFile(m.logPath()) // absent until the first start
	return string(log)
}

func (m *Mount) logPath() string { return filepath.Join(m.base, "daemon.log") }
