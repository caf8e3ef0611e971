package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"reasonix-mount/cmd/reasonix-mount/demo"
	"reasonix-mount/cmd/reasonix-mount/display"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the same writers on a plain directory and on a mount",
		Long: `Let six processes save one session, and a client flood it with recovery copies,
on a plain temporary directory and on a mount, and count what is there
afterwards. It needs no agent, and leaves nothing behind.`,
		Example: "  reasonix-mount demo",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := demo.Run(cmd.Context())
			if err != nil {
				return err
			}
			return a.print(result, func() { a.printDemo(result) })
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:    "writer FILE NAME",
		Hidden: true,
		Args:   takes(2, 2),
		RunE:   func(_ *cobra.Command, args []string) error { return demo.Write(args[0], args[1], os.Stdin, os.Stdout) },
	})
	return cmd
}

func (a *app) printDemo(r demo.Result) {
	row := func(label string, cell func(demo.Outcome) string) []string {
		return []string{label, cell(r.Plain), cell(r.Mounted)}
	}
	a.out.Linef("1. %d processes load one session. Each adds %d turns and saves the whole file every time.", demo.Writers, demo.Turns)
	a.out.Linef("2. A client forks %d recovery copies, each with one turn more than the last.\n", demo.Copies)
	a.out.Table([]string{"", "PLAIN DIRECTORY", "REASONIX-MOUNT"}, [][]string{
		row("1. Turns in the session", func(o demo.Outcome) string { return fmt.Sprintf("%d of %d", o.TurnsKept, demo.Writers*demo.Turns) }),
		row("2. Recovery copies in ls", func(o demo.Outcome) string { return fmt.Sprint(o.CopiesListed) }),
		row("   Their size", func(o demo.Outcome) string { return display.Size(o.CopyBytes) }),
		row("   The client's turns in them", func(o demo.Outcome) string { return fmt.Sprintf("%d of %d", o.CopyTurnsKept, demo.Copies) }),
	})
	a.out.Linef("\nTo mount your own sessions, run: reasonix-mount [DIR]")
}
