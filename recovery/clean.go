package recovery

import (
	"context"
	"fmt"
	"slices"

	"reasonix-mount/store"
)

// CleanOptions say what becomes of copies with messages found nowhere else.
type CleanOptions struct {
	// Merge continues them first. All moves them to the trash.
	Merge, All bool
	DryRun     bool
	// Progress is told how many sources are done.
	Progress func(done, total int)
}

// Verdict is what Clean did with one listed copy.
type Verdict struct {
	Path, Session string
	Removed       bool
	// Size includes the sidecars.
	Size   int64
	Unique int
	Why    string
}

// Clean removes the listed copies in scope whose messages all stand elsewhere.
func (l *Ledger) Clean(ctx context.Context, scope Scope, options CleanOptions) (verdicts []Verdict, err error) {
	l.mu.Lock()
	sources := l.sourcesIn(scope)
	l.mu.Unlock()
	for done, source := range sources {
		if err := ctx.Err(); err != nil {
			return verdicts, err
		}
		options.Progress(done, len(sources))
		found, err := l.cleanFamily(scope, source, options)
		if verdicts = append(verdicts, found...); err != nil {
			return verdicts, err
		}
	}
	return verdicts, nil
}

func (l *Ledger) cleanFamily(scope Scope, source store.Place, options CleanOptions) (verdicts []Verdict, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.change(source, (*draft).refresh); err != nil {
		return nil, err
	}
	rehearsal := l.draft(source)
	for _, e := range l.families[source].Episodes {
		if !l.selects(scope, source, e) {
			continue
		}
		var found []Verdict
		clean := func(d *draft) { found = d.clean(e.ID, options) }
		if options.DryRun {
			clean(rehearsal)
			err = rehearsal.err
		} else if err = l.change(source, clean); err != nil && options.Merge {
			refusal := err
			err = l.change(source, func(d *draft) { found = d.clean(e.ID, CleanOptions{}) })
			for i := range found {
				if !found[i].Removed {
					found[i].Why = "could not be merged: " + refusal.Error()
				}
			}
		}
		if err != nil {
			return verdicts, err
		}
		if verdicts = append(verdicts, found...); l.episodes[e.ID] != source {
			l.sweepAfter(source, e.ID)
		}
	}
	return verdicts, nil
}

// clean deals with the copies of one episode.
func (d *draft) clean(id string, options CleanOptions) (verdicts []Verdict) {
	d.refresh()
	e := d.episode(id)
	if e == nil || len(e.Copies) == 0 {
		return nil
	}
	merge := options.Merge && e.Reason != store.ReasonRevised && !slices.ContainsFunc(e.Copies, d.hasLease)
	for _, name := range slices.Clone(e.Copies) {
		c, _ := d.record(name)
		v := Verdict{Path: d.path(name), Session: d.sessionPath(), Unique: d.countUnique(name, d.listedBeside(name))}
		for _, file := range d.files(name) {
			v.Size += file.Content.Size()
		}
		switch {
		case d.hasLease(name):
			v.Why = "a running client holds its lease"
		case c.Unreadable != "" && !options.All:
			v.Why = "not understood: " + c.Unreadable
		case v.Unique == 0 && c.Unreadable == "":
			v.Removed, v.Why = true, "all its messages stand elsewhere"
		case options.All:
			v.Removed, v.Why = true, "moved to the trash with "+messages(v.Unique)+" found nowhere else"
		case merge:
			v.Removed, v.Why = true, messages(v.Unique)+" merged into the session"
			if options.DryRun {
				d.drop(e)
			} else {
				d.decide(Decision{Episode: id, Action: Continue})
			}
			return append(verdicts, v)
		case e.Reason == store.ReasonRevised:
			v.Why = "holds the action that Revise rejected"
		default:
			v.Why = "holds " + messages(v.Unique) + " found nowhere else"
		}
		if verdicts = append(verdicts, v); v.Removed {
			d.trash(name)
		}
	}
	// A fragment still waits for a decision, unless all is to go.
	if len(e.Copies) == 0 && (options.All || !atStake(e)) {
		d.close(e, store.ModeDecision, store.OutcomeCleaned)
	}
	return verdicts
}

// listedBeside returns the family's other listed copies, as the plan has left them so far.
func (d *draft) listedBeside(name string) (others []string) {
	for _, e := range d.episodesThat(hasCopy) {
		others = append(others, e.Copies...)
	}
	return slices.DeleteFunc(others, func(other string) bool { return other == name })
}

func messages(n int) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}
