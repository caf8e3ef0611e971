package recovery

import (
	"errors"
	"slices"
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// followWriters opens and closes the episodes of writers that have died,
// stalled or gone on. It takes mu for each, as there may be thousands.
func (l *Ledger) followWriters(processes Processes) error {
	var errs []error
	alive := map[store.Writer]bool{}
	for key, a := range l.Watch.due(min(answerGrace, l.limits.StallTimeout)) {
		if _, asked := alive[key.writer]; !asked && a.stage != fresh {
			alive[key.writer] = processes.Alive(key.writer)
		}
		l.mu.Lock()
		if a.stage != fresh {
			errs = append(errs, l.checkCalls(processes, key, a, alive[key.writer]))
		} else if slices.ContainsFunc(l.families[key.session].Episodes, passing) {
			errs = append(errs, l.change(key.session, func(d *draft) { d.closeOvertaken(key.writer, a) }))
		}
		l.mu.Unlock()
	}
	return errors.Join(errs...)
}

// checkCalls opens an episode if a writer that is gone or stalled left a call unanswered.
func (l *Ledger) checkCalls(processes Processes, key work, a activity, alive bool) error {
	quiet := time.Since(a.last)
	gone := !alive && quiet >= answerGrace
	stalled := alive && a.stage != hung && quiet >= l.limits.StallTimeout
	if stalled && processes.HasChildren(key.writer) {
		a.last, stalled = time.Now(), false // a long build
		l.Watch.update(key, &a)
	}
	// The end of a transcript is cheap to read, and usually ends the watch.
	if !gone && !stalled && (a.inLog || a.stage != seen) {
		return nil
	}
	next := &a
	err := l.change(key.session, func(d *draft) {
		switch calls := d.unansweredOf(a); {
		case len(calls) == 0:
			next = nil
		case gone:
			d.crash(key.writer, store.Content{}).Calls, next = calls, nil
		case stalled:
			d.episodeFor(store.ReasonHang, key.writer).Calls, a.stage = calls, hung
		default:
			a.stage = pending
		}
	})
	l.Watch.update(key, next)
	return err
}

// recentLines returns the end of the session, and which of those lines the writer wrote.
func (d *draft) recentLines(a activity) (lines []conflict.Line, wrote func(conflict.Line) bool) {
	if a.inLog {
		return d.session().lines, func(conflict.Line) bool { return true }
	}
	lines, err := d.tree.Tail(d.Family.Source)
	d.fail(err)
	return lines, func(line conflict.Line) bool {
		return slices.ContainsFunc(a.wrote, func(o Origins) bool { return o.From <= line.Origin && line.Origin < o.To })
	}
}

// unansweredOf returns the calls of the writer's last turn that have no result.
func (d *draft) unansweredOf(a activity) (calls []store.LineSum) {
	lines, wrote := d.recentLines(a)
	for i, line := range slices.Backward(lines) {
		if line.StartsTurn() && wrote(line) {
			lines = lines[i:]
			break
		}
	}
	for _, action := range conflict.Unanswered(lines) {
		if call := lines[action.Call]; wrote(call) && !d.answeredInCopy(call) {
			calls = append(calls, store.LineSum(call.Sum))
		}
	}
	return calls
}

// answeredInCopy reports whether the writer moved on to a copy and got its result there.
func (d *draft) answeredInCopy(call conflict.Line) bool {
	return slices.ContainsFunc(d.listedBeside(""), func(name string) bool {
		c, _ := d.record(name)
		lines := d.text(c.Messages).lines
		isCall := func(a conflict.Action) bool { return lines[a.Call].Sum == call.Sum }
		return len(conflict.Missing(lines, []conflict.Line{call})) == 0 && !slices.ContainsFunc(conflict.Unanswered(lines), isCall)
	})
}

// followStalls opens a hang for each write that has stood unfinished too long.
func (l *Ledger) followStalls(processes Processes, stalls []Stall) error {
	var errs []error
	reported := map[Stall]bool{}
	for _, stall := range stalls {
		if time.Since(stall.Since) < l.limits.StallTimeout || !processes.Alive(stall.Writer) {
			continue
		}
		if reported[stall] = true; !l.Watch.stalled[stall] {
			errs = append(errs, l.change(l.sourceOf(stall.Place), func(d *draft) { d.episodeFor(store.ReasonHang, stall.Writer) }))
		}
	}
	for stall := range l.Watch.stalled {
		if !reported[stall] && processes.Alive(stall.Writer) {
			errs = append(errs, l.change(l.sourceOf(stall.Place), func(d *draft) { d.closeHangOf(stall.Writer) }))
		}
	}
	l.Watch.stalled = reported
	return errors.Join(errs...)
}

// passing reports whether an episode closes itself when the session finishes a turn.
func passing(e *store.Episode) bool {
	return e.Reason == store.ReasonRevised || !atStake(e) && (e.Reason == store.ReasonCrash || e.Reason == store.ReasonHang)
}

// closeOvertaken closes the episodes that a write has left behind.
func (d *draft) closeOvertaken(writer store.Writer, a activity) {
	d.refresh()
	lines, wrote := d.recentLines(a)
	own := slices.DeleteFunc(slices.Clone(lines), func(line conflict.Line) bool { return !wrote(line) })
	finished := conflict.FinishedTurn(own)
	for _, e := range d.episodesThat(passing) {
		wentOn := e.Reason == store.ReasonHang && e.Writer == writer
		// Reasonix writes to its log on opening it, too.
		news := !a.inLog || len(lines) != e.Length
		if !a.last.Before(e.LastAt) && (wentOn || finished && news) {
			d.close(e, store.ModeEpisode, store.OutcomeClosed)
		}
	}
}

// closeHangOf closes the hang of a writer that has died or gone on.
func (d *draft) closeHangOf(writer store.Writer) {
	for _, e := range slices.Clone(d.Family.Episodes) {
		if e.Reason == store.ReasonHang && e.Writer == writer {
			d.close(e, store.ModeEpisode, store.OutcomeClosed)
		}
	}
}
