package main

import (
	"context"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

func (a *app) cleanCommand() *cobra.Command {
	var req api.CleanRequest
	cmd := &cobra.Command{
		Use:   "clean [DIR]",
		Short: "Remove recovery copies that hold nothing new",
		Long: `Remove the recovery copies whose messages all stand in another listed file, and
name the others. What is removed goes to the trash.`,
		Example:           "  reasonix-mount clean --dry-run\n  reasonix-mount clean ~/.reasonix --merge",
		SuggestFor:        []string{"cleanup", "prune", "gc"},
		Args:              takes(0, 1),
		ValidArgsFunction: completeDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withService(cmd, first(args), func(ctx context.Context, svc api.Service, path string) error {
				req.Path = path
				before, err := svc.Status(ctx, api.None{})
				if err != nil {
					return err
				}
				result, err := svc.Clean(ctx, req)
				if err != nil {
					return err
				}
				return a.print(result, func() {
					if path == "" && before.FoldedCopies > 0 {
						a.out.Linef("Found %s; the listed ones hold all their messages.", display.Count(before.FoldedCopies, "folded copy"))
					}
					a.printClean(req, result)
				})
			})
		},
	}
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "say what would happen, and change nothing")
	cmd.Flags().BoolVar(&req.Merge, "merge", false, "first merge the other copies into their sessions")
	cmd.Flags().BoolVar(&req.All, "all", false, "move the other copies to the trash too")
	cmd.MarkFlagsMutuallyExclusive("merge", "all")
	return cmd
}

func (a *app) printClean(req api.CleanRequest, result api.CleanResult) {
	if len(result.Removed)+len(result.Kept) == 0 {
		a.out.Linef("There are no recovery copies to clean.")
		return
	}
	removed, kept := "Removed", "Kept"
	if req.DryRun {
		removed, kept = "Would remove", "Would keep"
	}
	a.out.Linef("%s %s (%s).", removed, display.Count(len(result.Removed), "recovery copy"), display.Size(result.FreedBytes))
	a.printCopies(result.Removed)
	if len(result.Kept) == 0 {
		return
	}
	a.out.Linef("%s %s.", kept, display.Count(len(result.Kept), "recovery copy"))
	a.printCopies(result.Kept)
	if !req.Merge && !req.All {
		a.out.Linef("Add --merge to put their messages into the sessions, or --all to move them to the trash.")
	}
}

func (a *app) printCopies(copies []api.CleanedCopy) {
	var rows [][]string
	for _, c := range copies {
		rows = append(rows, []string{"", c.Path, display.Size(c.Size), c.Why})
	}
	a.out.Table(nil, rows)
}
