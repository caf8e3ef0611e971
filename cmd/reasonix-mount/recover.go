package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

// decisionFlags are a decision made on the command line.
type decisionFlags struct {
	proceed, revise, discard bool
	note                     string
}

// addTo adds the flags to cmd and returns their names.
func (f *decisionFlags) addTo(cmd *cobra.Command) []string {
	cmd.Flags().BoolVar(&f.proceed, "continue", false, "merge the copy's messages into the session")
	cmd.Flags().BoolVar(&f.revise, "revise", false, "the same, but take out the unanswered tool call")
	cmd.Flags().BoolVar(&f.discard, "discard", false, "leave the session as it is, and move the copy to the trash")
	cmd.Flags().StringVar(&f.note, "note", "", "with --revise, add `TEXT` as a user message")
	cmd.MarkFlagsMutuallyExclusive("continue", "revise", "discard")
	return []string{"continue", "revise", "discard", "note"}
}

func (f decisionFlags) action() api.Action {
	switch {
	case f.proceed:
		return api.Continue
	case f.revise:
		return api.Revise
	case f.discard:
		return api.Discard
	}
	return ""
}

func (a *app) recoverCommand() *cobra.Command {
	var flags decisionFlags
	cmd := &cobra.Command{
		Use:   "recover [DIR|FILE]",
		Short: "Decide what happens after a conflict, a crash or a hang",
		Long: `Go through the open episodes of a directory, a session or a recovery copy. On a
terminal, show what each choice would change and ask; elsewhere, list them. With
--continue, --revise or --discard, decide them all that way. History and the
trash can undo every decision.`,
		Example: `  reasonix-mount recover
  reasonix-mount recover chat.jsonl --continue
  reasonix-mount recover chat --revise --note "Do not delete the branch."`,
		SuggestFor: []string{"episodes", "resolve"},
		Args:       takes(0, 1),
		RunE:       func(cmd *cobra.Command, args []string) error { return a.recover(cmd, first(args), flags) },
	}
	flags.addTo(cmd)
	return cmd
}

func (a *app) recover(cmd *cobra.Command, arg string, flags decisionFlags) error {
	if flags.note != "" && !flags.revise {
		return wrongCall("--note goes with --revise")
	}
	return a.withService(cmd, arg, func(ctx context.Context, svc api.Service, path string) error {
		list, err := svc.Episodes(ctx, api.EpisodesRequest{Path: path})
		switch episodes := list.Items; {
		case err != nil:
			return err
		case flags.action() != "":
			return a.decideAll(ctx, svc, episodes, flags)
		case len(episodes) > 0 && !a.json && a.out.Terminal && term.IsTerminal(int(os.Stdin.Fd())):
			return a.ask(ctx, svc, episodes)
		default:
			return a.print(episodes, func() { a.printEpisodes(episodes) })
		}
	})
}

// decideAll goes on after a failure: one held session must not block the others.
func (a *app) decideAll(ctx context.Context, svc api.Service, episodes []api.Episode, flags decisionFlags) error {
	var outcomes []api.Outcome
	var failures []error
	for _, episode := range episodes {
		decision := api.Decision{Episode: episode.ID, Action: flags.action(), Note: flags.note}
		if slices.ContainsFunc(outcomes, func(o api.Outcome) bool { return o.Session == episode.Session }) {
			decision.Note = "" // a session gets the note once
		}
		outcome, err := svc.Decide(ctx, decision)
		switch {
		case err == nil:
			outcomes = append(outcomes, outcome)
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, api.ErrNotFound) && len(outcomes) > 0:
			// An earlier decision has settled this episode too.
		default:
			failures = append(failures, err)
		}
	}
	return errors.Join(append(failures, a.print(outcomes, func() {
		if len(episodes) == 0 {
			a.printEpisodes(nil)
		}
		for _, outcome := range outcomes {
			a.printOutcome(outcome)
		}
	}))...)
}

func (a *app) printEpisodes(episodes []api.Episode) {
	if len(episodes) == 0 {
		a.out.Linef("Nothing waits for a decision.")
		return
	}
	var rows [][]string
	for _, e := range episodes {
		rows = append(rows, []string{
			e.Session, e.Reason, display.Time(e.OpenedAt), display.Process(e.Writer.Command, e.Writer.PID),
			fmt.Sprint(e.UniqueMessages), e.Copy,
		})
	}
	a.out.Table([]string{"SESSION", "REASON", "OPENED", "WRITER", "MESSAGES", "COPY"}, rows)
	a.out.Linef("To decide, run this on a terminal, or add --continue, --revise or --discard.")
}

func (a *app) printOutcome(o api.Outcome) {
	done := map[api.Action]string{api.Continue: "Continued", api.Revise: "Revised", api.Discard: "Discarded the episode of"}
	a.out.Linef("%s %s: %s.", done[o.Action], a.name(o.Session), effect(o))
	if o.Opened != "" {
		a.out.Linef("Episode %s holds what was taken out, until the session finishes a turn.", o.Opened)
	}
}

// effect says what a decision changes, in words that suit it both before and after.
func effect(o api.Outcome) string {
	text := "no change to the session"
	switch {
	case o.Added > 0 && o.Removed > 0:
		text = fmt.Sprintf("%s added, %d taken out", display.Count(o.Added, "message"), o.Removed)
	case o.Added > 0:
		text = display.Count(o.Added, "message") + " added"
	case o.Removed > 0:
		text = display.Count(o.Removed, "message") + " taken out"
	}
	if len(o.Trashed) > 0 {
		text += ", the copy to the trash"
	}
	return text
}
