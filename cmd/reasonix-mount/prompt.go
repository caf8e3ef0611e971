package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"reasonix-mount/cmd/reasonix-mount/display"
	"reasonix-mount/vfs/api"
)

var actions = []api.Action{api.Continue, api.Revise, api.Discard}

// errQuit ends the prompt without a failure.
var errQuit = errors.New("quit")

// prompt asks a person about episodes.
type prompt struct {
	*app
	svc api.Service
	// lines are read apart, so that an interrupt need not wait for the Enter key.
	lines chan string
}

func (a *app) ask(ctx context.Context, svc api.Service, episodes []api.Episode) error {
	p := prompt{app: a, svc: svc, lines: make(chan string)}
	go func() {
		defer close(p.lines)
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			p.lines <- in.Text()
		}
	}()
	for i, episode := range episodes {
		p.describe(episode, fmt.Sprintf("%d of %d", i+1, len(episodes)))
		switch err := p.settle(ctx, episode); {
		case errors.Is(err, errQuit):
			return nil
		case errors.Is(err, api.ErrNotFound):
			a.out.Linef("This episode has been closed meanwhile.")
		case err != nil:
			return err
		}
	}
	return nil
}

func (p prompt) describe(e api.Episode, position string) {
	p.out.Linef("\n%s %s (%s)", p.out.Paint(display.Yellow, "Recovery paused:"), p.name(e.Session), position)
	rows := [][]string{{"", "Reason", e.Reason + ", " + display.Time(e.OpenedAt)}}
	detail := func(label, text string) { rows = append(rows, []string{"", label, text}) }
	if e.Writer != (api.Writer{}) {
		detail("Writer", display.Process(e.Writer.Command, e.Writer.PID))
	}
	if e.Note != "" {
		detail("Note", e.Note)
	}
	if e.Copy != "" {
		detail("Copy", fmt.Sprintf("%s, with %s not in the session", p.name(e.Copy), display.Count(e.UniqueMessages, "message")))
	}
	if e.Fragment != "" {
		detail("Fragment", display.Excerpt(e.Fragment, p.out.Width-len("  Fragment   ")))
	}
	p.out.Table(nil, rows)
	p.out.Linef("")
}

// preview shows what each choice would change.
func (p prompt) preview(ctx context.Context, e api.Episode) error {
	var shown []api.Change
	for _, action := range actions {
		outcome, err := p.svc.Preview(ctx, api.Decision{Episode: e.ID, Action: action})
		if errors.Is(err, api.ErrNotFound) {
			return err
		}
		label := p.out.Paint(display.Bold, fmt.Sprintf("[%s]%-7s", action[:1], action[1:]))
		if err != nil {
			p.out.Linef("  %s  not possible now: %s", label, err.Error())
			continue
		}
		text := effect(outcome)
		if action == api.Revise {
			text += "; then your note"
		}
		p.out.Linef("  %s  %s", label, text)
		if !slices.Equal(outcome.Changes, shown) {
			shown = outcome.Changes
			p.printExcerpts(shown, outcome.Added+outcome.Removed)
		}
	}
	p.out.Linef("")
	return nil
}

// settle asks until the episode is decided or skipped.
func (p prompt) settle(ctx context.Context, e api.Episode) error {
	if err := p.preview(ctx, e); err != nil {
		return err
	}
	for {
		answer, err := p.read(ctx, "Continue, revise, discard, skip or quit? [c/r/d/s/q] ")
		answer = strings.ToLower(answer)
		means := func(word api.Action) bool { return answer != "" && strings.HasPrefix(string(word), answer) }
		chosen := slices.IndexFunc(actions, means)
		switch {
		case err != nil || means("skip"):
			return err
		case means("quit"):
			return errQuit
		case chosen < 0:
			continue
		}
		decision := api.Decision{Episode: e.ID, Action: actions[chosen]}
		if decision.Action == api.Revise {
			if decision.Note, err = p.read(ctx, "Note to the agent (Enter for none): "); err != nil {
				return err
			}
		}
		outcome, err := p.svc.Decide(ctx, decision)
		p.meter.Clear()
		if errors.Is(err, api.ErrBusy) {
			p.out.Linef("%s %s", p.out.Paint(display.Red, "Not done:"), err.Error())
			continue
		}
		if err == nil {
			p.printOutcome(outcome)
		}
		return err
	}
}

func (p prompt) read(ctx context.Context, question string) (string, error) {
	_, _ = io.WriteString(p.out, question) // main reports a failed write
	select {
	case line, open := <-p.lines:
		if open {
			return strings.TrimSpace(line), nil
		}
		p.out.Linef("")
		return "", errQuit
	case <-ctx.Done():
		p.out.Linef("")
		return "", ctx.Err()
	}
}
