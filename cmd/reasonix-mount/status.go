package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/daemon"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "status [DIR]",
		Short:             "Show the state of a directory and who writes in it",
		Example:           "  reasonix-mount status\n  reasonix-mount status ~/.reasonix --json | jq .counters",
		SuggestFor:        []string{"list", "ls", "info", "sessions"},
		Args:              takes(0, 1),
		ValidArgsFunction: completeDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.locate(first(args)); err != nil {
				return err
			}
			if !a.target.Known {
				return a.notKept() // asking must not take a whole directory in
			}
			return a.use(cmd, func(ctx context.Context, svc api.Service, _ string) error {
				status, err := svc.Status(ctx, api.None{})
				if err != nil {
					return err
				}
				return a.print(status, func() { a.printStatus(status) })
			})
		},
	}
}

func (a *app) printStatus(s api.Status) {
	state := "not mounted"
	if s.Mounted {
		state = fmt.Sprintf("mounted, pid %d, version %s", s.PID, s.Version)
	}
	c := s.Counters
	rows := [][]string{
		{"Directory", fmt.Sprintf("%s (%s)", s.Dir, state)},
		{"Files", fmt.Sprintf("%s, %s; %s", display.Count(s.Files, "file"), display.Size(s.FileBytes), display.Count(s.Sessions, "session"))},
		{"Recovery copies", copySummary(s)},
		{"Trash", display.Count(s.TrashEntries, "file")},
		{"So far", strings.Join([]string{
			display.Count(c.Saves, "save"), display.Count(c.Merges, "merge"), display.Count(c.Copies, "copy"),
			display.Count(c.Episodes, "episode"), display.Count(c.Decisions, "decision"),
		}, ", ")},
		{"Settings", settingsSummary(s.Settings)},
		{"Store", fmt.Sprintf("%s (%s)", s.Store, display.Size(s.StoreBytes))},
	}
	if s.LogFile != "" {
		rows = append(rows, []string{"Log", s.LogFile})
	}
	a.out.Table(nil, rows)

	var writers [][]string
	for _, w := range s.Writers {
		role := "writes it"
		if w.Holds {
			role = "holds it"
		}
		writers = append(writers, []string{w.Path, display.Process(w.Command, w.PID), role})
	}
	if len(writers) > 0 {
		a.out.Linef("")
		a.out.Table([]string{"SESSION", "PROCESS"}, writers)
	}
	if s.OpenEpisodes > 0 {
		a.out.Linef("")
	}
	a.printWaiting(s)
}

func (a *app) printWaiting(s api.Status) {
	if s.OpenEpisodes > 0 {
		waiting := a.out.Paint(display.Yellow, display.Count(s.OpenEpisodes, "episode"))
		a.out.Linef("Waiting for a decision: %s. Run: reasonix-mount recover %s", waiting, daemon.Quote(s.Dir))
	}
}

func copySummary(s api.Status) string {
	return fmt.Sprintf("%d listed, %d folded away", s.RecoveryCopies, s.FoldedCopies)
}

func settingsSummary(s api.Settings) string {
	summary := fmt.Sprintf("throttle_window %s, max_copies %d, retention %s, stall_timeout %s",
		api.Duration(s.ThrottleWindow), s.MaxCopies, api.Duration(s.Retention), api.Duration(s.StallTimeout))
	if len(s.Plain) > 0 {
		summary += ", plain " + strings.Join(s.Plain, " ")
	}
	return summary
}
