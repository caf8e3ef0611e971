package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

func (a *app) logCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:        "log FILE",
		Short:      "List the versions of a file, newest first",
		Example:    "  reasonix-mount log ~/.reasonix/sessions/chat.jsonl -n 10",
		SuggestFor: []string{"history", "lgo"},
		Args:       takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withFile(cmd, args[0], func(ctx context.Context, svc api.Service, path string) error {
				log, err := svc.Log(ctx, api.LogRequest{Path: path, Page: api.Page{Limit: int(limit)}})
				if err != nil {
					return err
				}
				return a.print(log.Items, func() { a.printLog(log) })
			})
		},
	}
	cmd.Flags().UintVarP(&limit, "limit", "n", 0, "list only the newest `N`")
	return cmd
}

func (a *app) printLog(log api.List[api.Revision]) {
	var rows [][]string
	for _, r := range log.Items {
		how := r.How
		if r.Merged {
			how += ", merged"
		}
		if r.Conflict {
			how += ", conflict"
		}
		messages := fmt.Sprintf("+%d -%d", r.Added, r.Removed)
		if r.Uncounted {
			messages = "?"
		}
		rows = append(rows, []string{
			fmt.Sprint(r.Revision), display.Time(r.At), display.Process(r.Writer.Command, r.Writer.PID),
			messages, display.Size(r.Size), how,
		})
	}
	a.out.Table([]string{"REV", "WHEN", "WRITER", "MESSAGES", "SIZE", "SAVED BY"}, rows)
	if older := log.Total - len(log.Items); older > 0 {
		a.out.Linef("and %s", display.Count(older, "older version"))
	}
}
