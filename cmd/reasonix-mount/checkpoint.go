package main

import (
	"context"
	"os"

	"github.com/prometheus/procfs"
	"github.com/spf13/cobra"

	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/daemon"
)

func (a *app) checkpointCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "checkpoint FILE",
		Short: "Mark a session as needing a decision",
		Long: `Open an episode for FILE. Call it from an agent's error hook, for failures that
a filesystem cannot see.`,
		Example: `  reasonix-mount checkpoint chat.jsonl --reason "missing reasoning"`,
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withFile(cmd, args[0], func(ctx context.Context, svc api.Service, path string) error {
				episode, err := svc.Checkpoint(ctx, api.CheckpointRequest{Path: path, Reason: reason, Writer: caller()})
				if err != nil {
					return err
				}
				return a.print(episode, func() {
					a.out.Linef("Opened episode %s. To decide, run: reasonix-mount recover %s", episode.ID, daemon.Quote(a.name(episode.Session)))
				})
			})
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "say what happened, in `TEXT` for whoever decides")
	return cmd
}

// caller is the process that ran this command.
func caller() api.Writer {
	writer := api.Writer{PID: os.Getppid()}
	if parent, err := procfs.NewProc(writer.PID); err == nil {
		writer.Command, _ = parent.Comm() // it may have exited
	}
	return writer
}
