package harness

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"
)

// An Actor is a separate process that makes file calls on request. A call that
// fails ends the test, except inside [Actor.Try]. One goroutine drives it.
type Actor struct {
	// Memory is the session as the actor holds it: what it loaded and added.
	Memory string
	// Pid is the process's id, as the process itself sees it.
	Pid int

	dir      *Dir
	cmd      *exec.Cmd
	input    io.Closer
	calls    *gob.Encoder
	replies  *gob.Decoder
	wait     func() error
	trying   bool
	firstErr error // the first failure inside Try
}

// Actor starts a process, through launcher if one is given (`unshare --pid
// --fork`). It is killed when the test ends.
func (d *Dir) Actor(launcher ...string) *Actor {
	d.t.Helper()
	self, err := os.Executable()
	require.NoError(d.t, err)
	cmd := d.orphan(append(launcher, self)...)
	cmd.Env = append(cmd.Env, actorVariable+"=1")
	input, err := cmd.StdinPipe()
	require.NoError(d.t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(d.t, err)
	require.NoError(d.t, cmd.Start())

	a := &Actor{
		dir: d, cmd: cmd, input: input, wait: sync.OnceValue(cmd.Wait),
		calls: gob.NewEncoder(input), replies: gob.NewDecoder(output),
	}
	d.t.Cleanup(func() {
		// The test's context has killed the group. The reply pipe ends once the
		// actor has closed its files, which must come before the unmount.
		_, _ = io.Copy(io.Discard, output)
		_ = a.wait()
	})
	a.Pid = a.do(call{Op: opPid}).Number
	return a
}

// Try runs steps and returns the first failure, after which it skips every
// call but Close. errors.Is finds the errno in it.
func (a *Actor) Try(steps func()) error {
	a.trying, a.firstErr = true, nil
	defer func() { a.trying, a.firstErr = false, nil }()
	steps()
	return a.firstErr
}

func (a *Actor) do(c call) reply {
	a.dir.t.Helper()
	var r reply
	if a.firstErr != nil && (c.Op != opClose || c.FD == 0) {
		return r
	}
	err := a.calls.Encode(c)
	if err == nil {
		err = a.replies.Decode(&r)
	}
	if err == nil && r.Errno != 0 {
		err = r.Errno
	}
	if err != nil && a.firstErr == nil {
		a.firstErr = fmt.Errorf("process %d: %s %s: %w", a.Pid, c.Op, c.Path, err)
	}
	if !a.trying {
		require.NoError(a.dir.t, a.firstErr)
	}
	return r
}

// Peek reads a file and returns it, leaving Memory as it is.
func (a *Actor) Peek(name string) string {
	a.dir.t.Helper()
	return a.do(call{Op: opReadFile, Path: a.dir.Path(name)}).Data
}

// Load reads a file into Memory.
func (a *Actor) Load(name string) {
	a.dir.t.Helper()
	a.Memory = a.Peek(name)
}

// SaveStyle is a way in which programs rewrite a file.
type SaveStyle string

// The ways to save.
const (
	ByTruncate      SaveStyle = "truncate"       // O_TRUNC, write, close
	ByRename        SaveStyle = "rename"         // write a temporary file, rename it
	ByDurableRename SaveStyle = "durable-rename" // the same, with fsync of the file and the directory
	InPlace         SaveStyle = "in-place"       // open, overwrite, ftruncate, close
)

// SaveStyles lists every way to save.
var SaveStyles = []SaveStyle{ByTruncate, ByRename, ByDurableRename, InPlace}

// Save writes Memory to a file.
func (a *Actor) Save(name string, style SaveStyle) {
	a.dir.t.Helper()
	switch style {
	case ByTruncate:
		a.writeFile(name, os.O_TRUNC, a.Memory)
	case InPlace:
		file := a.Open(name, os.O_RDWR|os.O_CREATE)
		file.Write(a.Memory)
		file.Truncate(int64(len(a.Memory)))
		file.Close()
	case ByRename:
		a.writeFile(a.tempName(name), os.O_TRUNC, a.Memory)
		a.Rename(a.tempName(name), name)
	case ByDurableRename:
		file := a.Open(a.tempName(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
		file.Write(a.Memory)
		file.Sync()
		file.Close()
		a.Rename(a.tempName(name), name)
		dir := a.Open(filepath.Dir(name), os.O_RDONLY)
		dir.Sync()
		dir.Close()
	}
}

// tempName uses the pid of the actor's parent, which is unique in every pid namespace.
func (a *Actor) tempName(name string) string {
	return fmt.Sprintf("%s.%d.tmp", name, a.cmd.Process.Pid)
}

// Add adds text to Memory and saves it.
func (a *Actor) Add(name string, style SaveStyle, text string) {
	a.dir.t.Helper()
	a.Memory += text
	a.Save(name, style)
}

// Append opens a file with O_APPEND, writes text and closes it. Memory stays as it is.
func (a *Actor) Append(name, text string) {
	a.dir.t.Helper()
	a.writeFile(name, os.O_APPEND, text)
}

func (a *Actor) writeFile(name string, flag int, text string) {
	a.dir.t.Helper()
	file := a.Open(name, os.O_WRONLY|os.O_CREATE|flag)
	file.Write(text)
	file.Close()
}

// Rename renames a file.
func (a *Actor) Rename(from, to string) {
	a.dir.t.Helper()
	a.do(call{Op: opRename, Path: a.dir.Path(from), Target: a.dir.Path(to)})
}

// Remove unlinks a file.
func (a *Actor) Remove(name string) {
	a.dir.t.Helper()
	a.do(call{Op: opRemove, Path: a.dir.Path(name)})
}

// Exit ends the process cleanly, with its files still open, and waits for it.
func (a *Actor) Exit() {
	a.dir.t.Helper()
	require.NoError(a.dir.t, a.input.Close())
	require.NoError(a.dir.t, a.wait())
}

// Kill ends the process with SIGKILL and waits for it.
func (a *Actor) Kill() {
	a.dir.t.Helper()
	a.Signal(syscall.SIGKILL)
	require.Error(a.dir.t, a.wait())
}

// Signal sends a signal, such as SIGSTOP or SIGCONT.
func (a *Actor) Signal(signal syscall.Signal) {
	a.dir.t.Helper()
	require.NotEqual(a.dir.t, 1, a.Pid, "an actor in its own pid namespace cannot be signalled")
	require.NoError(a.dir.t, syscall.Kill(a.Pid, signal))
}
