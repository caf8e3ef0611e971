package recovery

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// answerGrace is how long another process may take to answer the tool call of
// one that has gone, as short-lived appenders do.
const answerGrace = 5 * time.Second

// Processes tells what has become of writers.
type Processes interface {
	Alive(store.Writer) bool
	HasChildren(store.Writer) bool
}

// Stall is a rewrite or half a line that a live writer has left unfinished.
type Stall struct {
	Place  store.Place
	Writer store.Writer
	// Since is the time of its last write.
	Since time.Time
}

// Watch remembers who wrote to which session, until a tick has seen that
// nothing of theirs is pending. Its lock is a leaf.
type Watch struct {
	mu     sync.Mutex
	recent map[work]activity
	// stalled holds the stalls that have been reported. Only ticks use it.
	stalled map[Stall]bool
}

// work is one writer's part in one session.
type work struct {
	session store.Place
	writer  store.Writer
}

type activity struct {
	last time.Time
	// fresh says that no tick has seen this activity yet.
	fresh bool
	// calls holds the lines whose tool calls the writer left unanswered.
	calls []conflict.Sum
	// finished is when it last finished a turn.
	finished time.Time
	// inLog says that it wrote to a log of Reasonix's, so only reading tells what it did.
	inLog bool
	// hung says that the stall has been reported.
	hung bool
}

// Wrote notes the lines that a writer added to a transcript.
func (w *Watch) Wrote(session store.Place, writer store.Writer, added []conflict.Line) {
	w.note(work{session, writer}, func(a *activity) {
		if conflict.FinishedTurn(added) {
			a.finished, a.calls = a.last, nil
		} else if slices.ContainsFunc(added, conflict.Line.StartsTurn) {
			a.calls = nil
		}
		for _, action := range conflict.Pending(added) {
			const maxCalls = 64 // a long turn's earlier calls have been answered
			a.calls = append(a.calls[max(0, len(a.calls)-maxCalls):], added[action.Call].Sum)
		}
	})
}

// WroteLog notes a write to the log of a session.
func (w *Watch) WroteLog(session store.Place, writer store.Writer) {
	w.note(work{session, writer}, func(a *activity) { a.inLog = true })
}

func (w *Watch) note(key work, update func(*activity)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.recent == nil {
		w.recent = map[work]activity{}
	}
	a := w.recent[key]
	a.last, a.fresh, a.hung = time.Now(), true, false
	update(&a)
	w.recent[key] = a
}

// take returns all activity, and forgets that which leaves nothing pending.
func (w *Watch) take() map[work]activity {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := maps.Clone(w.recent)
	for key, a := range taken {
		if a.fresh = false; a.inLog || len(a.calls) > 0 {
			w.recent[key] = a
		} else {
			delete(w.recent, key)
		}
	}
	return taken
}

// update replaces an activity, or with nil ends it, unless its writer has gone on since.
func (w *Watch) update(key work, a *activity) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.recent[key].fresh:
	case a == nil:
		delete(w.recent, key)
	default:
		a.fresh = false
		w.recent[key] = *a
	}
}

// watch opens and closes the episodes of writers that have died, stalled or gone on.
func (l *Ledger) watch(processes Processes, stalls []Stall) error {
	var errs []error
	for key, a := range l.Watch.take() {
		if a.fresh && len(l.families[key.session].Episodes) > 0 {
			errs = append(errs, l.change(key.session, func(d *draft) { d.closeOvertaken(key.writer, a) }))
		}
		if a.inLog || len(a.calls) > 0 {
			errs = append(errs, l.checkCalls(processes, key, a))
		}
	}
	reported := map[Stall]bool{}
	for _, stall := range stalls {
		if time.Since(stall.Since) < l.limits.StallTimeout {
			continue
		}
		if reported[stall] = true; !l.Watch.stalled[stall] {
			errs = append(errs, l.change(stall.Place, func(d *draft) { d.episodeFor(store.ReasonHang, stall.Writer) }))
		}
	}
	// A rewrite that turns out to change nothing ends a hang as well.
	for stall := range l.Watch.stalled {
		if !reported[stall] && processes.Alive(stall.Writer) {
			errs = append(errs, l.change(stall.Place, func(d *draft) { d.closeOvertaken(stall.Writer, activity{last: d.now}) }))
		}
	}
	l.Watch.stalled = reported
	return errors.Join(errs...)
}

// checkCalls opens an episode if a writer that is gone or stalled left a call unanswered.
func (l *Ledger) checkCalls(processes Processes, key work, a activity) error {
	quiet := time.Since(a.last)
	reason := store.ReasonHang
	switch {
	case quiet >= answerGrace && !processes.Alive(key.writer):
		reason = store.ReasonCrash
		l.Watch.update(key, nil)
	case a.hung || quiet < l.limits.StallTimeout || !processes.Alive(key.writer):
		return nil
	case processes.HasChildren(key.writer):
		a.last = time.Now() // a long build
		l.Watch.update(key, &a)
		return nil
	default:
		a.hung = true
		l.Watch.update(key, &a)
	}
	return l.change(key.session, func(d *draft) {
		calls := d.unansweredOf(a)
		switch {
		case len(calls) == 0:
			l.Watch.update(key, nil)
		case reason == store.ReasonCrash:
			d.crash(key.writer, store.Content{}).Calls = calls
		default:
			d.episodeFor(reason, key.writer).Calls = calls
		}
	})
}

// unansweredOf returns the writer's calls that the session still has no result for.
func (d *draft) unansweredOf(a activity) (calls []store.LineSum) {
	lines := d.session().lines
	actions := conflict.Pending
	if !a.inLog {
		actions = conflict.Unanswered
	}
	for _, action := range actions(lines) {
		if sum := lines[action.Call].Sum; a.inLog || slices.Contains(a.calls, sum) {
			calls = append(calls, store.LineSum(sum))
		}
	}
	return calls
}

// closeOvertaken closes the episodes that the session has left behind: a hang
// whose writer went on, and after a finished turn all that hold nothing wanted.
func (d *draft) closeOvertaken(writer store.Writer, a activity) {
	d.refresh()
	for _, e := range slices.Clone(d.Family.Episodes) {
		passing := e.Reason == store.ReasonRevised ||
			!atStake(e) && (e.Reason == store.ReasonCrash || e.Reason == store.ReasonHang)
		if !passing || a.last.Before(e.LastAt) {
			continue
		}
		if e.Reason == store.ReasonHang && e.Writer == writer || !a.finished.Before(e.LastAt) ||
			a.inLog && d.turnFinishedSince(e) {
			d.close(e, store.ModeEpisode, store.OutcomeClosed)
		}
	}
}

func (d *draft) turnFinishedSince(e *store.Episode) bool {
	lines := d.session().lines
	return len(lines) != e.Length && conflict.FinishedTurn(lines)
}
