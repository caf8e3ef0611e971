package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/daemon"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Verify the store and the sessions, and mend them",
		Long: `Read every kept version and verify it. The exit status is 1 while damage
remains. --repair takes damaged content back from the plain files or an earlier
version, and mends sessions that Reasonix refuses to open.`,
		Example:           "  reasonix-mount check ~/.reasonix --repair",
		SuggestFor:        []string{"fsck", "repair", "verify", "doctor"},
		Args:              takes(0, 1),
		ValidArgsFunction: completeDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withService(cmd, first(args), a.check)
		},
	}
	cmd.Flags().BoolVar(&a.options.Repair, "repair", false, "mend what is damaged")
	return cmd
}

func (a *app) check(ctx context.Context, svc api.Service, _ string) error {
	result, err := svc.Check(ctx, api.CheckRequest{Repair: a.options.Repair})
	if err != nil {
		return err
	}
	remaining := 0
	for _, problem := range result.Problems {
		if !problem.Repaired {
			remaining++
		}
	}
	if err := a.print(result, func() { a.printCheck(result, remaining) }); err != nil {
		return err
	}
	switch {
	case remaining == 0:
		return nil
	case a.options.Repair:
		return fmt.Errorf("%s could not be mended; restore those files from a backup, or delete them", display.Count(remaining, "problem"))
	}
	return fmt.Errorf("found %s; to mend, run: reasonix-mount check %s --repair", display.Count(remaining, "problem"), daemon.Quote(a.target.Dir))
}

func (a *app) printCheck(result api.CheckResult, remaining int) {
	for _, problem := range result.Problems {
		state := a.out.Paint(display.Red, "damaged ")
		if problem.Repaired {
			state = a.out.Paint(display.Green, "repaired")
		}
		a.out.Linef("%s  %s: %s", state, cmp.Or(problem.Path, "the store"), problem.Detail)
	}
	for _, note := range result.Notes {
		a.out.Linef("note      %s: %s", note.Path, note.Detail)
	}
	found := "no damage"
	if len(result.Problems) > 0 {
		found = display.Count(len(result.Problems), "problem")
	}
	if repaired := len(result.Problems) - remaining; repaired > 0 {
		found += fmt.Sprintf(", %d repaired", repaired)
	}
	a.out.Linef("Checked %s and %s (%s): %s.",
		display.Count(result.Files, "file"), display.Count(result.Versions, "version"), display.Size(result.Bytes), found)
}
