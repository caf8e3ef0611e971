package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	// backgroundVariable tells a process that Spawn started it, with a pipe on readyFD.
	backgroundVariable = "REASONIX_MOUNT_BACKGROUND"
	readyFD            = 3

	logName      = "daemon.log"
	logMegabytes = 2
)

// ErrReported means that a command failed and has already said why.
var ErrReported = errors.New("failed")

// Spawned reports whether [Spawn] started this process.
func Spawned() bool { return os.Getenv(backgroundVariable) != "" }

// Spawn runs this program again with args in a session of its own, and returns
// when it has mounted. Until then the daemon shows its own progress and errors
// on stdout and stderr.
func Spawn(ctx context.Context, args []string, stdout, stderr *os.File) error {
	cmd, err := ownProgram(backgroundVariable+"=1", args...)
	if err != nil {
		return err
	}
	ready, signal, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = ready.Close() }()
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdout, stderr, []*os.File{signal}
	if err := errors.Join(cmd.Start(), signal.Close()); err != nil {
		return fmt.Errorf("start the daemon: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	if _, err := ready.Read(make([]byte, 1)); err == nil {
		return nil
	}
	if err := cmd.Wait(); !cmd.ProcessState.Exited() {
		return fmt.Errorf("the daemon ended before it had mounted: %w", err)
	}
	return ErrReported
}

// ownProgram prepares to run this program in a session of its own, with one more variable.
func ownProgram(variable string, args ...string) (*exec.Cmd, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// It must not keep the caller's locks and pipes open. Old kernels lack the call.
	_ = unix.CloseRange(readyFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), variable)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// logToFile sends the log to a bounded file in the store, which must exist.
func logToFile(path string) {
	file := &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: 1}
	slog.SetDefault(slog.New(slog.NewTextHandler(file, nil)))
}

func logPath(store string) string { return filepath.Join(store, logName) }

// leaveCaller lets go of the caller's terminal and pipes, and lets Spawn
// return. What the runtime prints in a crash goes to the log from here on.
func leaveCaller(log string) error {
	output, err := os.OpenFile(log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil { // a full disk must not keep the mount from starting
		if output, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err != nil {
			return err
		}
	}
	fd := int(output.Fd())
	err = errors.Join(unix.Dup2(fd, unix.Stdout), unix.Dup2(fd, unix.Stderr), output.Close())
	ready := os.NewFile(readyFD, "ready")
	_, _ = io.WriteString(ready, "\n") // the caller may have gone
	return errors.Join(err, ready.Close())
}
