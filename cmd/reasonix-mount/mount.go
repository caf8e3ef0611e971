package main

import (
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/daemon"
)

type mountFlags struct {
	foreground bool
}

func (a *app) mountCommand() *cobra.Command {
	var flags mountFlags
	cmd := &cobra.Command{
		Use:   "mount [DIR]",
		Short: "Mount a directory (the word mount may be left out)",
		Long: `Take in the files of DIR, mount over it and go to the background. DIR is
created if needed. After a crash, the same command mounts it again.`,
		Example:           "  reasonix-mount mount ~/.reasonix --max-copies 1",
		SuggestFor:        []string{"start", "run", "init"},
		Args:              takes(0, 1),
		ValidArgsFunction: completeDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.mount(cmd, first(args), flags)
		},
	}
	a.addMountFlags(cmd, &flags)
	return cmd
}

func (a *app) addMountFlags(cmd *cobra.Command, flags *mountFlags) {
	cmd.Flags().BoolVarP(&flags.foreground, "foreground", "f", false, "stay in the foreground and log to standard error")
	a.addAllowOther(cmd)
	cmd.Flags().DurationVar(&a.options.WriteBackInterval, "write-back-interval", 0, "time between write-backs")
	cmd.Flags().Lookup("write-back-interval").Hidden = true
}

func (a *app) addAllowOther(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.options.AllowOther, "allow-other", false, "let other users in, as far as modes and owners allow")
}

func (a *app) placeOf(arg string) (daemon.Place, error) {
	dir, err := orStateRoot(arg)
	if err != nil {
		return daemon.Place{}, err
	}
	return daemon.PlaceOf(dir, a.store)
}

func (a *app) mount(cmd *cobra.Command, arg string, flags mountFlags) error {
	place, err := a.placeOf(arg)
	if err != nil {
		return err
	}
	if !flags.foreground && !daemon.Spawned() {
		return daemon.Spawn(cmd.Context(), os.Args[1:], os.Stdout, os.Stderr)
	}
	slog.SetLogLoggerLevel(slog.LevelInfo)
	cwd, _ := daemon.Resolve(".") // a deleted working directory is in no mount
	missedRoot, missed := reasonix.Missed(place.Dir)
	return daemon.Serve(cmd.Context(), place, a.options, func(status api.Status) {
		_ = a.print(status, func() { a.printMounted(status) }) // the mount is up, whoever listens
		note := a.errOut.Paint(display.Yellow, "Note:")
		if len(missed) > 0 {
			a.errOut.Linef("%s Reasonix also keeps sessions in %s, which this mount does not cover. To cover them all, run:", note, missed[0])
			a.errOut.Linef("  reasonix-mount unmount %s && reasonix-mount %s", daemon.Quote(place.Dir), daemon.Quote(missedRoot))
		}
		if inside, err := filepath.Rel(place.Dir, cwd); err == nil && filepath.IsLocal(inside) {
			a.errOut.Linef("%s your shell is still in the directory underneath. To enter the mount, run: cd %s", note, daemon.Quote(cwd))
		}
	})
}

func (a *app) printMounted(status api.Status) {
	a.out.Linef("Mounted %s: %s, %s.", status.Dir, display.Count(status.Files, "file"), display.Size(status.FileBytes))
	if status.FoldedCopies > 0 || status.RecoveryCopies > 0 {
		a.out.Linef("Recovery copies: %s.", copySummary(status))
	}
	a.printWaiting(status)
}
