package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is the tag or commit that the go command stamped on the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// versionCommand keeps "reasonix-mount version" from mounting a directory of that name.
func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "version",
		Hidden: true,
		Args:   takes(0, 0),
		Run:    func(*cobra.Command, []string) { a.out.Linef("reasonix-mount %s", a.options.Version) },
	}
}
