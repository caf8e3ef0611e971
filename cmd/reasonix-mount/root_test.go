package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"reasonix-mount/vfs/api"
)

func TestEveryCommandHasAnExampleAndIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	require.NoError(t, err)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		require.Contains(t, cmd.Example, cmd.CommandPath())
		require.Contains(t, string(manual), cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			require.True(t, flag.Hidden || strings.Contains(string(manual), "--"+flag.Name), "--%s is not documented", flag.Name)
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newApp().rootCommand())
}

func TestSplitRevision(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"s.jsonl", "build@2"} {
		require.NoError(t, os.WriteFile(name, nil, 0o600))
	}
	for arg, want := range map[string]api.Version{
		"s.jsonl":          {Path: "s.jsonl"},
		"s.jsonl@12":       {Path: "s.jsonl", Revision: 12},
		"build@2":          {Path: "build@2"},
		"build@2@3":        {Path: "build@2", Revision: 3},
		"me@home/gone.txt": {Path: "me@home/gone.txt"},
	} {
		file, revision, err := splitRevision(arg)
		require.NoError(t, err)
		require.Equal(t, want, api.Version{Path: file, Revision: revision})
	}
	for _, arg := range []string{"s.jsonl@0", "s.jsonl@-1", "s.jsonl@", "s.jsonl@HEAD"} {
		_, _, err := splitRevision(arg)
		require.ErrorIs(t, err, api.ErrInvalid, arg)
	}
}
