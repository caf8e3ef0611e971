package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// manualCommand writes the manual pages, for packaging.
func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "write-manual DIR",
		Hidden: true,
		Args:   takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			root.DisableAutoGenTag = true
			header := &doc.GenManHeader{Section: "1", Source: root.Version, Manual: "User Commands"}
			return doc.GenManTree(root, header, args[0])
		},
	}
}
