package recovery

import (
	"errors"
	"slices"

	"reasonix-mount/store"
)

// Reset closes every episode of a session, whose copies and fragments go to the trash.
func (l *Ledger) Reset(session store.Place) (trashed []string, episodes int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err = l.change(session, func(d *draft) {
		d.refresh()
		trashed, episodes = nil, len(d.Family.Episodes)
		for _, e := range slices.Clone(d.Family.Episodes) {
			trashed = append(trashed, d.close(e, store.ModeDecision, store.OutcomeReset)...)
		}
		if episodes == 0 {
			d.audit(store.ModeDecision, store.OutcomeReset, "")
		}
	})
	if err != nil {
		return nil, 0, err
	}
	return trashed, episodes, l.sweep(session, func(store.Copy) bool { return true })
}

// Purge erases every copy of a source, in use or not, with its episodes and
// the memory of deleted copies. For a copy it erases that one alone.
func (l *Ledger) Purge(at store.Place) (copies, episodes int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if source := l.sourceOf(at); source != at {
		return 0, 0, l.change(source, func(d *draft) { d.forgetDeleted(at.Name) })
	}
	episodes = len(l.families[at].Episodes)
	err = l.change(at, func(d *draft) {
		for _, e := range d.Family.Episodes {
			d.auditEpisode(store.ModeDecision, store.OutcomePurged, e)
		}
		d.Family, d.touched = store.Family{Source: at}, !d.Family.Empty()
		for _, name := range l.namesOf(at) {
			if c, _ := d.record(name); c.Listed {
				d.unlist(c, store.OutcomeErased) // so that it expires, should the rest be cut short
			}
		}
	})
	for batch := range slices.Chunk(l.namesOf(at), batchSize) {
		err = errors.Join(err, l.change(at, func(d *draft) {
			for _, name := range batch {
				d.Copies[name] = nil
				for name, file := range d.files(name) {
					d.Steps = append(d.Steps, Step{Op: Erase, Name: name, Was: file.Content})
				}
			}
		}))
		copies += len(batch)
	}
	return copies, episodes, err
}

// forgetDeleted drops what is remembered of a copy that is gone.
func (d *draft) forgetDeleted(name string) {
	if c, ok := d.record(name); ok && c.Gone {
		d.put(store.Copy{Place: c.Place, Source: c.Source, Gone: true, Since: c.Since})
	}
	if !d.Family.DismissedAt.IsZero() {
		d.Family.Dismissed, d.touched = store.Content{}, true
	}
}
