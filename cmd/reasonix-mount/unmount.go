package main

import (
	"github.com/spf13/cobra"

	"reasonix-mount/vfs/daemon"
)

func (a *app) unmountCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "unmount [DIR]",
		Short: "Unmount, leaving plain files",
		Long: `Unmount DIR and return when its plain files are complete. While a process uses
the mount, this fails and names the process.`,
		Example:           "  reasonix-mount unmount ~/.reasonix",
		Aliases:           []string{"umount"},
		SuggestFor:        []string{"stop"},
		Args:              takes(0, 1),
		ValidArgsFunction: completeDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := orMounted(first(args))
			if err != nil {
				return err
			}
			if err := daemon.Unmount(cmd.Context(), dir, a.options); err != nil {
				return err
			}
			result := struct {
				Unmounted string `json:"unmounted"`
			}{dir}
			return a.print(result, func() { a.out.Linef("Unmounted %s. Its plain files are complete.", dir) })
		},
	}
}
