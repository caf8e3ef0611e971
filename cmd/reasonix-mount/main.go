package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/daemon"
)

const (
	exitFailure   = 1
	exitWrongCall = 2
)

func main() {
	if daemon.IsGuard() {
		if daemon.Guard() != nil {
			os.Exit(exitFailure)
		}
		return
	}
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ending = append(ending, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), ending...)
	// A second signal ends the process at once, which the store survives.
	context.AfterFunc(ctx, stop)

	a := newApp()
	cmd, err := a.rootCommand().ExecuteContextC(api.WithProgress(ctx, a.meter.Step))
	a.meter.Clear()
	if err == nil {
		err = a.out.Err()
	}
	if err != nil {
		os.Exit(a.report(cmd, err))
	}
}

// report prints err and returns the exit status for it.
func (a *app) report(cmd *cobra.Command, err error) int {
	if errors.Is(err, daemon.ErrReported) {
		return exitFailure
	}
	text := err.Error()
	switch {
	case errors.Is(err, context.Canceled):
		text = "interrupted"
	case !a.started:
		text += "; see '" + cmd.CommandPath() + " --help'"
	}
	a.errOut.Linef("%s %s", a.errOut.Paint(display.Red, "reasonix-mount:"), strings.ReplaceAll(text, "\n", "; "))
	if !a.started || errors.Is(err, api.ErrInvalid) {
		return exitWrongCall
	}
	return exitFailure
}
