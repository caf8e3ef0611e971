package main

import (
	"context"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/daemon"
)

func (a *app) resetCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reset FILE",
		Short:   "Move a session and its episodes to the trash",
		Example: "  reasonix-mount reset chat.jsonl",
		Args:    takes(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.reset(cmd, args[0]) },
	}
}

func (a *app) reset(cmd *cobra.Command, file string) error {
	if file == "" {
		return wrongCall("name the session to reset")
	}
	return a.withFile(cmd, file, func(ctx context.Context, svc api.Service, path string) error {
		result, err := svc.Reset(ctx, api.ResetRequest{Path: path})
		if err != nil {
			return err
		}
		return a.print(result, func() {
			session := a.name(result.Session)
			a.out.Linef("Reset %s: %s moved to the trash, %s closed.", session,
				display.Count(len(result.Trashed), "file"), display.Count(result.Episodes, "episode"))
			a.out.Linef("To undo, run: reasonix-mount restore %s", daemon.Quote(session))
		})
	})
}
