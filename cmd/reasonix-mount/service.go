package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"reasonix-mount/cmd/reasonix-mount/unit"
	"reasonix-mount/vfs/daemon"
)

func (a *app) serviceCommand() *cobra.Command {
	install := &cobra.Command{
		Use:   "install [DIR]",
		Short: "Mount a directory now and at every login",
		Long: `Write and enable a systemd user unit that mounts DIR at login, mounts it again
after a crash and unmounts it at logout. Flags given here go into the unit.`,
		Example:           "  reasonix-mount service install ~/.reasonix",
		Args:              takes(0, 1),
		ValidArgsFunction: completeDirectory,
		RunE:              a.withUnit(a.installService),
	}
	a.addAllowOther(install)
	remove := &cobra.Command{
		Use:               "remove [DIR]",
		Short:             "Stop the unit of a directory and delete it",
		Example:           "  reasonix-mount service remove ~/.reasonix",
		Aliases:           []string{"uninstall"},
		Args:              takes(0, 1),
		ValidArgsFunction: completeDirectory,
		RunE:              a.withUnit(a.removeService),
	}
	cmd := &cobra.Command{
		Use:     "service install|remove [DIR]",
		Short:   "Mount at login, through systemd",
		Example: install.Example,
		RunE: func(*cobra.Command, []string) error {
			return wrongCall("usage: reasonix-mount service install|remove [DIR]")
		},
	}
	cmd.AddCommand(install, remove)
	return cmd
}

func (a *app) withUnit(run func(*cobra.Command, daemon.Place, unit.Unit) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		place, err := a.placeOf(first(args))
		if err != nil {
			return err
		}
		u, err := unit.For(place)
		if err != nil {
			return err
		}
		return run(cmd, place, u)
	}
}

func (a *app) installService(cmd *cobra.Command, place daemon.Place, u unit.Unit) error {
	command, err := mountCommandLine(cmd.Flags(), place)
	if err != nil {
		return err
	}
	mounted, err := place.Mounted()
	if err != nil {
		return err
	}
	if err := u.Install(unit.Text(place.Dir, command)); err != nil {
		return err
	}
	state := "is mounted already; the unit takes over at your next login"
	if !mounted {
		state = "is mounted, and will be at every login"
		if err := u.Start(); err != nil {
			return err
		}
	}
	return a.print(u, func() { a.out.Linef("Installed %s.\n%s %s.", u.File, place.Dir, state) })
}

func (a *app) removeService(_ *cobra.Command, _ daemon.Place, u unit.Unit) error {
	if err := u.Remove(); err != nil {
		return err
	}
	return a.print(u, func() { a.out.Linef("Stopped and removed %s.", u.Name) })
}

// mountCommandLine repeats the user's flags for a process that has neither
// this one's working directory nor its environment.
func mountCommandLine(flags *pflag.FlagSet, place daemon.Place) ([]string, error) {
	program, err := os.Executable()
	command := []string{program, place.Dir, "--foreground", "--store=" + place.Store}
	flags.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if repeated, ok := flag.Value.(interface{ GetSlice() []string }); ok {
			values = repeated.GetSlice()
		}
		switch flag.Name {
		case "store", "json":
			return
		case "config":
			values[0], _ = filepath.Abs(values[0]) // it has just been read, so there is a working directory
		}
		for _, value := range values {
			command = append(command, "--"+flag.Name+"="+value)
		}
	})
	return command, err
}
