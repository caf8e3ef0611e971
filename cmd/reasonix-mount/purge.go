package main

import (
	"context"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

func (a *app) purgeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "purge FILE",
		Short: "Erase a file's past from the disk, for good",
		Long: `Erase the old versions of FILE, its trash entries, its recovery copies and its
fragments from the disk. This cannot be undone. The current version stays: to
get rid of a secret, first edit it out or delete the file.`,
		Example: "  rm chat.jsonl && reasonix-mount purge chat.jsonl",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withFile(cmd, args[0], func(ctx context.Context, svc api.Service, path string) error {
				r, err := svc.Purge(ctx, api.PurgeRequest{Path: path})
				if err != nil {
					return err
				}
				return a.print(r, func() {
					a.out.Linef("Purged %s: %s, %s, %s and %s erased; %s freed.", a.name(path),
						display.Count(r.Versions, "version"), display.Count(r.TrashEntries, "trash entry"),
						display.Count(r.Copies, "recovery copy"), display.Count(r.Episodes, "episode"), display.Size(r.FreedBytes))
				})
			})
		},
	}
}
