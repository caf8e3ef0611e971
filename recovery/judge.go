package recovery

import (
	"slices"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// sighting is a copy's files as they are now.
type sighting struct {
	file, log      File
	exists, hasLog bool
}

func (d *draft) sight(name string) (s sighting) {
	s.file, _ = d.stat(name)
	s.exists = s.file.Regular
	if isTranscript(name) {
		s.log, s.hasLog = d.stat(reasonix.EventLogOf(name))
	}
	return s
}

// differs reports whether the copy was written since it was judged. Losing its
// log does not count: `rm *-recovery-*` takes that first, and the copy next.
func (s sighting) differs(c store.Copy) bool {
	return s.exists && (c.Gone || s.file.Content != c.File) || s.hasLog && s.log.Content != c.Log
}

// refresh judges the listed copies that have changed, so that a plan starts from the truth.
func (d *draft) refresh() {
	for _, e := range slices.Clone(d.Family.Episodes) {
		for _, name := range slices.Clone(e.Copies) {
			c, _ := d.record(name)
			if s := d.sight(name); !s.exists || s.differs(c) {
				d.judge(name, store.Writer{}, false)
			}
		}
	}
	if len(d.Family.Episodes) == 0 {
		return
	}
	if _, ok := d.tree.Path(d.Family.Source); !ok {
		d.Family.Episodes, d.touched = nil, true // their directory has been removed
	}
}

// judge decides where a copy belongs after it or a sidecar was written. It
// leaves it listed among its episode's copies, for fold to choose from.
func (d *draft) judge(name string, writer store.Writer, restored bool) {
	c, known := d.record(name)
	s := d.sight(name)
	switch {
	case !known && !s.exists:
		return // sidecars ahead of their transcript
	case c.Listed && !s.exists:
		d.vanish(c, store.OutcomeMoved)
		return
	case known && !s.differs(c) && !restored && (c.Listed || c.Gone || !d.hasLease(name)):
		d.show(name, c.Listed)
		return
	case !known:
		c = store.Copy{Place: d.place(name), Source: d.Family.Source.Name}
		d.audit(store.ModeCopy, store.OutcomeFound, name).Writer = writer
	}
	wasUnderstood := c.Unreadable == ""
	c.File, c.Log, c.Gone, c.Own, c.Since = s.file.Content, s.log.Content, !s.exists, false, d.now
	messages := d.understand(&c)
	if wasUnderstood != (c.Unreadable == "") {
		d.leave(&c, false)
	}

	switch {
	case c.Listed:
		if e := d.episode(c.Episode); e.Reason == store.ReasonRevised {
			e.Reason, d.touched = store.ReasonConflict, true // somebody works in it
		}
		d.put(c)
		d.show(name, true)
	case c.Unreadable != "" && c.Gone:
		d.put(c)
		d.show(name, true)
	case c.Unreadable != "" || !isTranscript(name):
		e := d.open(store.ReasonConflict, writer)
		e.Sealed = true
		d.enter(e, c)
	case !restored && d.isDismissed(messages):
		d.Family.DismissedAt, d.touched = d.now, true
		d.unlist(c, store.OutcomeSuppressed)
	case c.Gone:
		// The client goes on in the log of a deleted copy, which cannot be listed.
		e := d.episodeForCopy(store.ReasonConflict, writer, false)
		e.Folded, c.Episode = d.union(d.text(e.Folded), messages).content, e.ID
		d.unlist(c, store.OutcomeFolded)
	default:
		d.enter(d.episodeForCopy(store.ReasonConflict, writer, restored), c)
	}
}

// understand reads a copy into its record.
func (d *draft) understand(c *store.Copy) text {
	c.Messages, c.Unreadable = c.File, ""
	if !isTranscript(c.Name) {
		return text{}
	}
	messages, err := d.readCopy(c.Name, c.File)
	if c.Messages = messages.content; err != nil {
		c.Unreadable = err.Error()
	}
	return messages
}

// isDismissed reports whether a copy brings nothing new after a deletion.
func (d *draft) isDismissed(messages text) bool {
	if d.Family.DismissedAt.IsZero() {
		return false
	}
	dismissed := d.text(d.Family.Dismissed)
	return dismissed.covers(messages) || len(uniqueTo(messages, dismissed, d.session())) == 0
}

func (d *draft) enter(e *store.Episode, c store.Copy) {
	c.Listed, c.Episode = true, e.ID
	e.Copies = append(e.Copies, c.Name)
	d.put(c)
	d.show(c.Name, true)
}

// vanish notes that a copy's transcript is no longer there. Its record stays,
// with its messages, since the notice that says why may be yet to come.
func (d *draft) vanish(c store.Copy, outcome store.Outcome) {
	messages, e := c.Messages, d.episode(c.Episode)
	last := c.Listed && len(e.Copies) == 1
	d.leave(&c, true)
	c.Gone = true
	d.unlist(c, outcome)
	d.Copies[c.Name].Messages = messages
	if last && outcome == store.OutcomeDeleted {
		d.close(e, store.ModeDecision, store.Outcome(Discard))
	}
}
