package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/daemon"
)

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff FILE[@REV] [FILE[@REV]]",
		Short: "Compare two versions, message by message",
		Long: `Show the messages that the second version adds and removes. FILE@REV alone is
compared with the current version, and FILE alone shows its latest change.`,
		Example: `  reasonix-mount diff chat.jsonl
  reasonix-mount diff chat.jsonl@3 chat.jsonl@7
  reasonix-mount diff chat.jsonl chat-recovery-*.jsonl`,
		Args: takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, revision, err := splitRevision(args[0])
			if err != nil {
				return err
			}
			return a.withFile(cmd, file, func(ctx context.Context, svc api.Service, path string) error {
				req := api.DiffRequest{To: api.Version{Path: path}}
				if revision != 0 || len(args) == 2 {
					req.From = api.Version{Path: path, Revision: revision}
				}
				if len(args) == 2 {
					if req.To, err = a.secondVersion(args[1]); err != nil {
						return err
					}
				}
				diff, err := svc.Diff(ctx, req)
				if err != nil {
					return err
				}
				return a.print(diff, func() { a.printDiff(diff) })
			})
		},
	}
}

func (a *app) secondVersion(arg string) (api.Version, error) {
	file, revision, err := splitRevision(arg)
	if err != nil {
		return api.Version{}, err
	}
	other, err := daemon.Locate(file, a.store)
	if err == nil && other.Dir != a.target.Dir {
		err = api.Errorf(api.ErrInvalid, "%s is not in %s; both files must be in one mounted directory", file, a.target.Dir)
	}
	return api.Version{Path: other.Path, Revision: revision}, err
}

func (a *app) printDiff(diff api.DiffResult) {
	a.out.Linef("%s", a.out.Paint(display.Bold, "--- "+display.Line(a.versionName(diff.From))))
	a.out.Linef("%s", a.out.Paint(display.Bold, "+++ "+display.Line(a.versionName(diff.To))))
	for _, change := range diff.Items {
		a.printMessage(change)
	}
	if len(diff.Items) == 0 {
		a.out.Linef("No message differs.")
	}
}

func (a *app) versionName(v api.Version) string {
	switch {
	case v.Path == "":
		return "(nothing)"
	case v.Revision == 0:
		return a.name(v.Path)
	}
	return fmt.Sprintf("%s@%d", a.name(v.Path), v.Revision)
}
