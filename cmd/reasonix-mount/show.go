package main

import (
	"bytes"
	"context"
	"io"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

func (a *app) showCommand() *cobra.Command {
	var messages bool
	cmd := &cobra.Command{
		Use:   "show FILE[@REV]",
		Short: "Print a version of a file",
		Long: `Print a version of FILE, by default the current one. A pipe or a file gets the
exact bytes; on a terminal, control characters are spelled out.`,
		Example:    "  reasonix-mount show chat.jsonl@3 > old.jsonl\n  reasonix-mount show chat.jsonl --messages",
		SuggestFor: []string{"cat"},
		Args:       takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, revision, err := splitRevision(args[0])
			if err != nil {
				return err
			}
			return a.withFile(cmd, file, func(ctx context.Context, svc api.Service, path string) error {
				version := api.Version{Path: path, Revision: revision}
				if messages || a.json {
					return a.showMessages(ctx, svc, version)
				}
				return a.showBytes(ctx, svc, version)
			})
		},
	}
	cmd.Flags().BoolVarP(&messages, "messages", "m", false, "print each message's role and text instead of its JSON")
	return cmd
}

func (a *app) showMessages(ctx context.Context, svc api.Service, version api.Version) error {
	messages, err := svc.Messages(ctx, api.MessagesRequest{Version: version})
	if err != nil {
		return err
	}
	return a.print(messages.Items, func() {
		for _, message := range messages.Items {
			a.printMessage(api.Change{Message: message})
		}
	})
}

func (a *app) showBytes(ctx context.Context, svc api.Service, version api.Version) error {
	for req := (api.ReadRequest{Version: version}); ; {
		part, err := svc.ReadVersion(ctx, req)
		if err != nil {
			return err
		}
		last := len(part.Data) == 0 || req.Offset+int64(len(part.Data)) >= part.Size
		if a.out.Terminal {
			// Stop at the end of a line, so that no character is cut in two.
			if end := bytes.LastIndexByte(part.Data, '\n'); !last && end >= 0 {
				part.Data = part.Data[:end+1]
			}
			_, err = io.WriteString(a.out, display.Text(string(part.Data)))
		} else {
			_, err = a.out.Write(part.Data)
		}
		if err != nil || last {
			return err
		}
		req.Revision, req.Offset = part.Revision, req.Offset+int64(len(part.Data))
	}
}
