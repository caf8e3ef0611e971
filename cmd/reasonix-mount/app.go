package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/config"
	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/daemon"
)

// app is what all subcommands share.
type app struct {
	out, errOut *display.Printer
	meter       *display.Meter

	config  *config.Flags
	options daemon.Options
	store   string
	json    bool

	// started is set once the call has been accepted: an error before that is a wrong call.
	started bool
	// target is what the command works on, and typed how the user named it.
	target daemon.Target
	typed  string
}

func newApp() *app {
	a := &app{out: display.NewPrinter(os.Stdout), errOut: display.NewPrinter(os.Stderr)}
	a.meter = display.NewMeter(a.errOut)
	a.options.Version = version()
	return a
}

// start runs before every command, once its arguments have been checked.
func (a *app) start(cmd *cobra.Command, _ []string) (err error) {
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	a.started = true
	slog.SetLogLoggerLevel(slog.LevelWarn)
	a.options.Settings, err = a.config.Load()
	return err
}

// action is a command's work. path is its argument, relative to the root of the mount.
type action = func(ctx context.Context, svc api.Service, path string) error

// withService runs a command on the directory or file arg, by default
// Reasonix's state root. A directory that has never been mounted is taken in.
func (a *app) withService(cmd *cobra.Command, arg string, run action) error {
	if err := a.locate(arg); err != nil {
		return err
	}
	if info, err := os.Stat(a.target.Dir); !a.target.Known && (err != nil || !info.IsDir()) {
		return a.notKept()
	}
	return a.use(cmd, run)
}

// withFile runs a command on a file in a directory that is, or has been, mounted.
func (a *app) withFile(cmd *cobra.Command, arg string, run action) error {
	if err := a.locate(arg); err != nil {
		return err
	}
	if !a.target.Known {
		return a.notKept()
	}
	if a.target.Path == "" {
		return api.Errorf(api.ErrInvalid, "%s is the whole directory; name a file in it", arg)
	}
	return a.use(cmd, run)
}

func (a *app) locate(arg string) (err error) {
	if a.typed, err = orMounted(arg); err != nil {
		return err
	}
	a.target, err = daemon.Locate(a.typed, a.store)
	return err
}

func (a *app) use(cmd *cobra.Command, run action) error {
	return daemon.Use(cmd.Context(), a.target.Place, a.options, func(svc api.Service) error {
		a.meter.Clear()
		return run(cmd.Context(), svc, a.target.Path)
	})
}

func (a *app) notKept() error {
	dir := a.typed
	switch info, err := os.Stat(dir); {
	case err != nil:
		return api.Errorf(api.ErrNotFound, "%s does not exist, and is not under a directory that has been mounted", dir)
	case !info.IsDir():
		dir = filepath.Dir(dir)
	}
	return api.Errorf(api.ErrNotFound, "%s has never been mounted; to start, run: reasonix-mount %s", dir, daemon.Quote(dir))
}

// name spells a path of the mount so that the user can pass it to a command:
// from the working directory if it lies below that, and otherwise in full.
func (a *app) name(path string) string {
	full := filepath.Join(a.target.Dir, path)
	if cwd, err := daemon.Resolve("."); err == nil && cwd != "/" {
		if short, err := filepath.Rel(cwd, full); err == nil && filepath.IsLocal(short) {
			return short
		}
	}
	return full
}

// print prints result as JSON if that was asked for, and otherwise calls forPeople.
func (a *app) print(result any, forPeople func()) error {
	a.meter.Clear()
	if a.json {
		return a.out.JSON(result)
	}
	forPeople()
	return nil
}

func orStateRoot(arg string) (string, error) {
	if arg != "" {
		return arg, nil
	}
	return reasonix.StateRoot()
}

// orMounted is orStateRoot for a user who may have mounted only a part of it.
func orMounted(arg string) (string, error) {
	dir, err := orStateRoot(arg)
	if arg != "" || err != nil {
		return dir, err
	}
	return daemon.MountInsteadOf(dir)
}

// first returns the optional argument of a command, or "".
func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
