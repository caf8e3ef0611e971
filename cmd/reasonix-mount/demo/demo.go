// Package demo plays two of the stories that the mount exists for, on a plain
// directory and on a mount, and counts what each holds afterwards.
package demo

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"reasonix-mount/vfs/api"
)

// The size of the stories.
const (
	Writers = 6
	Turns   = 25
	Copies  = 39
)

// Result holds the two outcomes side by side.
type Result struct {
	Plain   Outcome `json:"plain"`
	Mounted Outcome `json:"mounted"`
}

// Outcome is what a directory held after both stories.
type Outcome struct {
	TurnsKept     int   `json:"turns_kept"`
	CopiesListed  int   `json:"copies_listed"`
	CopyBytes     int64 `json:"copy_bytes"`
	CopyTurnsKept int   `json:"copy_turns_kept"`
}

// Run plays the stories in a temporary directory, and removes it.
func Run(ctx context.Context) (result Result, err error) {
	base, err := os.MkdirTemp("", "reasonix-mount-demo-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(base)) }()

	plain, mounted := filepath.Join(base, "plain"), filepath.Join(base, "mounted")
	daemon, err := start(mounted, "--foreground", "--store", filepath.Join(base, "store"))
	if err != nil {
		return result, err
	}
	defer func() {
		err = errors.Join(err, daemon.Process.Signal(syscall.SIGTERM), daemon.wait())
	}()

	if err := os.Mkdir(plain, 0o700); err != nil {
		return result, err
	}
	api.ProgressOf(ctx)(api.Step{Task: "Writing to a plain directory"})
	if result.Plain, err = play(ctx, plain); err != nil {
		return result, err
	}
	api.ProgressOf(ctx)(api.Step{Task: "Writing to a mount"})
	result.Mounted, err = play(ctx, mounted)
	return result, err
}

func play(ctx context.Context, dir string) (outcome Outcome, err error) {
	if err := ctx.Err(); err != nil {
		return outcome, err
	}
	if outcome.TurnsKept, err = saveTogether(filepath.Join(dir, "shared.jsonl")); err != nil {
		return outcome, err
	}
	if err := forkCopies(dir); err != nil {
		return outcome, err
	}
	return outcome, outcome.countCopies(dir)
}

// child is another run of this program.
type child struct {
	*exec.Cmd
	// proceed closes its standard input.
	proceed func() error
	stderr  strings.Builder
}

// start runs this program with default settings, and waits for its first line.
func start(args ...string) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{Cmd: exec.Command(program, append(args, "--config", os.DevNull)...)}
	c.Stderr = &c.stderr
	// An interrupt reaches only this process, which ends its children in good order.
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setpgid: true}
	stdin, err := c.StdinPipe()
	if err != nil {
		return nil, err
	}
	c.proceed = stdin.Close
	stdout, err := c.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := c.Start(); err != nil {
		return nil, err
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		return nil, cmp.Or(c.wait(), err)
	}
	return c, nil
}

func (c *child) wait() error {
	if err := c.Wait(); err != nil {
		return errors.New(cmp.Or(strings.TrimSpace(strings.TrimPrefix(c.stderr.String(), "reasonix-mount:")), err.Error()))
	}
	return nil
}
