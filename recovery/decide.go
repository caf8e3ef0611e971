package recovery

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"reasonix-mount/conflict"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// Action is what to do about an episode.
type Action string

// The three decisions.
const (
	// Continue merges the copy's whole messages into the session.
	Continue Action = "continue"
	// Revise does the same, takes the pending action out, and adds a note.
	Revise Action = "revise"
	// Discard leaves the session as it is.
	Discard Action = "discard"
)

// ErrNoEpisode is returned for an episode that was never open or has been decided.
var ErrNoEpisode = errors.New("no such episode is open; it may have been decided already")

// Decision applies an action to an episode.
type Decision struct {
	Episode string
	Action  Action
	Note    string
}

// Outcome is what a decision changes.
type Outcome struct {
	Session string
	// Before and After are the session's messages, equal if it stays as it is.
	Before, After store.Content
	Trashed       []string
	// Opened is the episode that holds what Revise rejected.
	Opened string
}

// Preview returns what a decision would change.
func (l *Ledger) Preview(decision Decision) (Outcome, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.draft(l.episodes[decision.Episode])
	outcome := d.decide(decision)
	outcome.Opened = ""
	return outcome, d.err
}

// Decide carries a decision out.
func (l *Ledger) Decide(decision Decision) (Outcome, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.decide(decision)
}

func (l *Ledger) decide(decision Decision) (outcome Outcome, err error) {
	source := l.episodes[decision.Episode]
	if err := l.change(source, func(d *draft) { outcome = d.decide(decision) }); err != nil {
		return Outcome{}, err
	}
	l.sweepAfter(source, decision.Episode)
	return outcome, nil
}

func (d *draft) decide(decision Decision) (outcome Outcome) {
	d.refresh()
	e := d.episode(decision.Episode)
	if e == nil {
		d.fail(ErrNoEpisode)
		return outcome
	}
	outcome.Session = d.sessionPath()
	var rejected store.Content
	if decision.Action != Discard {
		change := d.truth(outcome.Session)
		outcome.Before = change.Messages
		if outcome.After = d.continued(e, outcome.Before); decision.Action == Revise {
			outcome.After, rejected = d.revised(e, outcome, decision.Note)
		}
		if change.Messages = outcome.After; outcome.After != outcome.Before {
			d.Session = change
		}
	}
	outcome.Trashed = d.close(e, store.ModeDecision, store.Outcome(decision.Action))
	if fresh := d.keep(store.ReasonRevised, e.Writer, rejected); fresh != nil {
		outcome.Opened, fresh.Length = fresh.ID, len(d.text(outcome.After).lines)
	}
	return outcome
}

// truth returns a session as it stands: the change that would change nothing.
func (d *draft) truth(session string) *SessionChange {
	if !holdsLines(d.Family.Source.Name) || !reasonix.HasLog(d.tree.FS(), session) {
		file, exists := d.stat(d.Family.Source.Name)
		if exists && !file.Regular {
			d.fail(fmt.Errorf("%s is no longer a regular file; move it away, or discard", session))
		}
		return &SessionChange{Path: session, Was: file.Content, Messages: file.Content}
	}
	change := &SessionChange{Path: session, Logged: true, Was: d.tree.ContentAt(reasonix.LogOf(session))}
	if log, err := reasonix.Read(d.tree.FS(), session); err != nil {
		d.fail(fmt.Errorf("read %s: %w", session, err))
	} else {
		defer log.Close()
		change.Messages = d.store(log)
	}
	return change
}

// continued returns a session with the messages of an episode's copies.
func (d *draft) continued(e *store.Episode, session store.Content) store.Content {
	if !holdsLines(d.Family.Source.Name) {
		if c, ok := d.record(keeperOf(e)); ok {
			session, _ = d.mergeWhole(session, c.File)
		}
		return session
	}
	sources := []store.Content{}
	for _, name := range e.Copies {
		c, _ := d.record(name)
		if c.Unreadable != "" {
			d.fail(fmt.Errorf("%s is not understood (%s); look at it, then discard it", name, c.Unreadable))
		}
		sources = append(sources, c.Messages)
	}
	merged := d.text(session)
	for _, source := range append(sources, e.Folded) {
		if from := d.text(source); !merged.covers(from) {
			merged = d.join(conflict.Union(merged.lines, from.lines), merged, from)
		}
	}
	return merged.content
}

// revised takes the pending action out of the continued session and adds the
// note. What it rejects is returned as the session with that action still in it.
func (d *draft) revised(e *store.Episode, continued Outcome, note string) (session, rejected store.Content) {
	if !holdsLines(d.Family.Source.Name) {
		d.fail(fmt.Errorf("%s is no transcript, so it has nothing to revise; continue or discard", continued.Session))
		return session, rejected
	}
	result := d.text(continued.After)
	if actions := pendingOf(e, d.text(continued.Before), result); len(actions) > 0 {
		rest, _ := conflict.Split(result.lines, actions)
		rejected, result = result.content, d.join(rest, result, text{})
	}
	if note == "" {
		return result.content, rejected
	}
	const sample = 64 // last lines, which show the dialect
	like := d.read(result.content, result.offset(max(0, len(result.lines)-sample)), result.content.Size())
	message := d.text(d.store(bytes.NewReader(conflict.UserMessage(like, note))))
	runs := []conflict.Run{{Source: conflict.FromCurrent, To: len(result.lines)}, {Source: conflict.FromSubmitted, To: 1}}
	return d.join(runs, result, message).content, rejected
}

// pendingOf returns the unanswered calls that the episode is about: those its
// writer left and those its copy brings, or else those of the last turn. Other
// writers' calls may still be running.
func pendingOf(e *store.Episode, before, after text) []conflict.Action {
	brought := uniqueTo(after, before)
	actions := slices.DeleteFunc(conflict.Unanswered(after.lines), func(a conflict.Action) bool {
		_, isNew := slices.BinarySearch(brought, a.Call)
		return !isNew && !slices.Contains(e.Calls, store.LineSum(after.lines[a.Call].Sum))
	})
	if len(actions) == 0 && len(e.Calls) == 0 {
		return conflict.Pending(after.lines)
	}
	return actions
}

// Checkpoint opens a manual episode for a session, and returns its id.
func (l *Ledger) Checkpoint(session store.Place, writer store.Writer, note string) (id string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err = l.change(session, func(d *draft) {
		e := d.episodeFor(store.ReasonManual, writer)
		if id = e.ID; note != "" {
			e.Note = note
		}
	})
	return id, err
}
