package recovery

import (
	"errors"
	"slices"
	"time"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// expire removes what has been kept for the retention. It looks at records
// only, and no more often than a small part of that time.
func (l *Ledger) expire() error {
	l.nextExpiry = time.Now().Add(min(l.limits.Retention/20, time.Hour))
	var errs []error
	for _, source := range l.sources() {
		errs = append(errs, l.sweep(source, func(c store.Copy) bool { return time.Since(c.Since) >= l.limits.Retention }))
		errs = append(errs, l.change(source, (*draft).expire))
	}
	return errors.Join(errs...)
}

func (d *draft) expire() {
	d.refresh()
	old := func(t time.Time) bool { return d.now.Sub(t) >= d.limits.Retention }
	for _, e := range slices.Clone(d.Family.Episodes) {
		if passing(e) && !atStake(e) && old(e.LastAt) {
			d.close(e, store.ModeEpisode, store.OutcomeClosed) // the session was never taken up again
		}
		for _, name := range slices.Clone(e.Copies) {
			c, _ := d.record(name)
			if old(c.Since) && c.Unreadable == "" && !d.inUse(name) && d.countUnique(name, d.listedBeside(name)) == 0 {
				d.trash(name)
			}
		}
	}
	if at := d.Family.DismissedAt; !at.IsZero() && old(at) {
		d.Family.Dismissed, d.Family.DismissedAt, d.touched = store.Content{}, time.Time{}, true
	}
}

// sweepAfter erases the copies that were folded into a finished episode. Its
// keeper, now in the trash, has their messages.
func (l *Ledger) sweepAfter(source store.Place, episode string) {
	_ = l.sweep(source, func(c store.Copy) bool { return c.Episode == episode }) // what stays will expire
}

// sweep erases the unlisted copies of a source that are due and that nobody uses.
func (l *Ledger) sweep(source store.Place, due func(store.Copy) bool) error {
	names := slices.DeleteFunc(l.namesOf(source), func(name string) bool {
		c := l.copies[source.Sibling(name)]
		return c.Listed || !due(c)
	})
	for batch := range slices.Chunk(names, batchSize) {
		err := l.change(source, func(d *draft) {
			for _, name := range batch {
				if c, _ := d.record(name); !d.inUse(name) && !d.sight(name).differs(c) {
					d.erase(c)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// erase removes the unlisted files of a copy, as they were when it was judged.
func (d *draft) erase(c store.Copy) {
	for name, file := range d.files(c.Name) {
		switch {
		case !file.Unlisted:
			continue
		case name == c.Name:
			file.Content = c.File
		case name == reasonix.EventLogOf(c.Name):
			file.Content = c.Log
		}
		d.Steps = append(d.Steps, Step{Op: Erase, Name: name, Was: file.Content})
	}
	if d.Copies[c.Name] = nil; !c.Gone {
		d.audit(store.ModeCopy, store.OutcomeErased, c.Name)
	}
}
