package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/config"
)

func (a *app) rootCommand() *cobra.Command {
	var mount mountFlags
	var decision decisionFlags
	var recoverFile, resetFile string
	root := &cobra.Command{
		Use:   "reasonix-mount [DIR]",
		Short: "Mount a session directory so that no agent's messages are lost",
		Long: `Mount DIR, by default Reasonix's state root, over itself. Many processes can
then save one session: their saves are merged by message, every version is
kept, and recovery copies stay few. Unmount, and DIR holds plain files again.

Every command works whether or not the directory is mounted. The exit status is
0 for success, 1 for a failure and 2 for a wrong call.`,
		Example: `  reasonix-mount                       # mount ~/.reasonix
  reasonix-mount ~/.claude/projects    # mount another agent's sessions
  reasonix-mount demo                  # see what it does, with no agent`,
		Version:           a.options.Version,
		Args:              cobra.MatchAll(refuseMistypedCommand, takes(0, 1)),
		ValidArgsFunction: completeDirectory,
		PersistentPreRunE: a.start,
		SilenceErrors:     true,
		SilenceUsage:      true,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.Flags().Changed("recover"):
				return a.recover(cmd, recoverFile, decision)
			case cmd.Flags().Changed("reset-session"):
				return a.reset(cmd, resetFile)
			case decision != decisionFlags{}:
				return wrongCall("--continue, --revise, --discard and --note go with the recover command")
			}
			return a.mount(cmd, first(args), mount)
		},
	}
	root.SetVersionTemplate("reasonix-mount {{.Version}}\n")
	// pflag spells every switch as --name[=true|false], which buries the names.
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages |", ".FlagUsages | plainSwitches |"))
	cobra.AddTemplateFunc("plainSwitches", strings.NewReplacer("[=true|false]", "             ").Replace)

	shared := root.PersistentFlags()
	shared.StringVar(&a.store, "store", "", "keep history in `PATH` (default under $XDG_DATA_HOME/reasonix-mount)")
	shared.BoolVar(&a.json, "json", false, "print JSON")
	a.config = config.AddFlags(shared)

	a.addMountFlags(root, &mount)
	// The spellings of Reasonix's own recovery guide.
	root.Flags().StringVar(&recoverFile, "recover", "", "the same as the command: recover `FILE`")
	root.Flags().StringVar(&resetFile, "reset-session", "", "the same as the command: reset `FILE`")
	root.MarkFlagsMutuallyExclusive("recover", "reset-session", "foreground")
	for _, name := range decision.addTo(root) {
		root.Flags().Lookup(name).Hidden = true
	}

	addGroup(root, "Mounting:", a.mountCommand(), a.unmountCommand(), a.statusCommand(), a.serviceCommand(), a.demoCommand())
	addGroup(root, "Recovery:", a.recoverCommand(), a.webCommand(), a.cleanCommand(), a.checkpointCommand(), a.resetCommand(), a.checkCommand())
	addGroup(root, "History:", a.logCommand(), a.showCommand(), a.diffCommand(), a.restoreCommand(), a.purgeCommand())
	root.AddCommand(a.versionCommand(), manualCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// refuseMistypedCommand keeps a slip of the finger from becoming a mounted directory.
func refuseMistypedCommand(root *cobra.Command, args []string) error {
	word := first(args)
	if _, err := os.Lstat(word); word == "" || strings.Contains(word, "/") || !os.IsNotExist(err) {
		return nil
	}
	root.SuggestionsMinimumDistance = min(2, len(word)/2) // "dir" is no slip for "diff"
	suggestions := root.SuggestionsFor(word)
	switch {
	case len(suggestions) > 0:
		return fmt.Errorf("unknown command %q; did you mean %s? To mount a new directory of that name, write ./%s",
			word, strings.Join(suggestions, " or "), word)
	case len(args) > 1:
		return fmt.Errorf("unknown command %q", word)
	}
	return nil
}

func completeDirectory(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}
