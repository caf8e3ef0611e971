package main

import (
	"context"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/web"
	"reasonix-mount/vfs/api"
)

func (a *app) webCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "web [DIR]",
		Short: "Show sessions, episodes, history and trash in a browser",
		Long: `Serve a page for the directory until interrupted, and print its URL.

The page listens on loopback only. The URL holds a random token, new at each
start: whoever has it can read and change the sessions.`,
		Example:           "  reasonix-mount web\n  reasonix-mount web ~/.claude/projects --listen 127.0.0.1:8080",
		SuggestFor:        []string{"ui", "serve", "browser"},
		Args:              takes(0, 1),
		ValidArgsFunction: completeDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			listener, err := web.Listen(address)
			if err != nil {
				return err
			}
			defer listener.Close()
			return a.withService(cmd, first(args), func(ctx context.Context, svc api.Service, path string) error {
				server := web.NewServer(svc)
				page := struct {
					URL string `json:"url"`
				}{server.URL(listener.Addr(), path)}
				if err := a.print(page, func() {
					a.out.Linef("%s", page.URL)
					a.errOut.Linef("Open this in a browser. Press Ctrl-C to stop.")
				}); err != nil {
					return err
				}
				return server.Serve(ctx, listener)
			})
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:0", "listen on this loopback `ADDRESS`; port 0 picks a free one")
	return cmd
}
