package main

import (
	"context"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE[@REV]",
		Short: "Bring back an old version or a deleted file",
		Long: `Make revision REV the current version of FILE. That adds a version, so it can
be undone. Without @REV, bring FILE back from the trash, with its sidecars.`,
		Example:    "  reasonix-mount restore chat.jsonl@3\n  reasonix-mount restore deleted.jsonl",
		SuggestFor: []string{"undo", "revert", "undelete", "trash"},
		Args:       takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, revision, err := splitRevision(args[0])
			if err != nil {
				return err
			}
			return a.withFile(cmd, file, func(ctx context.Context, svc api.Service, path string) error {
				result, err := svc.Restore(ctx, api.RestoreRequest{Version: api.Version{Path: path, Revision: revision}})
				if err != nil {
					return err
				}
				return a.print(result, func() {
					if result.FromTrash {
						a.out.Linef("Restored %s from the trash (%s).", a.name(result.Path), display.Count(len(result.Files), "file"))
					} else {
						a.out.Linef("Restored revision %d of %s as revision %d.", revision, a.name(result.Path), result.Revision)
					}
				})
			})
		},
	}
}
