package recovery

import (
	"reasonix-mount/conflict"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// answer plans what follows from a notice.
func (d *draft) answer(n store.Notice) {
	d.Notice = &n
	if _, ok := d.tree.Path(n.Place); !ok {
		d.refresh()
		return
	}
	switch n.Kind {
	case store.NoticeDisplaced:
		d.refresh()
		if d.isNews(n) {
			d.keep(store.ReasonConflict, n.Writer, n.Content)
		}
	case store.NoticeInterrupted:
		d.refresh()
		d.crash(n.Writer, n.Content)
	case store.NoticeDeleted:
		if c, ok := d.record(n.Name); ok {
			if c.Listed || c.Messages.Size() > 0 {
				d.dismiss(c)
			}
			d.vanish(c, store.OutcomeDeleted)
		}
	case store.NoticeRestored:
		if d.refresh(); n.Place != d.Family.Source {
			d.judge(n.Name, n.Writer, true)
		}
	}
}

// isNews reports whether displaced content needs a copy. What leaves a session
// always does, even if a deleted copy once held it. But a checkpoint beside a
// log is not the session, and the same lines are displaced from it again and again.
func (d *draft) isNews(n store.Notice) bool {
	if !reasonix.HasLog(d.tree.FS(), d.path(n.Name)) || n.Place != d.Family.Source {
		return true
	}
	messages := d.text(n.Content)
	return !d.session().covers(messages) && !d.isDismissed(messages)
}

// keep puts content that left the source into the mount's copy.
func (d *draft) keep(reason store.Reason, writer store.Writer, content store.Content) *store.Episode {
	if content.Size() == 0 {
		return nil
	}
	e := d.episodeForCopy(reason, writer, reason == store.ReasonRevised)
	if holdsLines(d.Family.Source.Name) {
		e.Folded = d.union(d.text(e.Folded), d.text(content)).content
		return e
	}
	// A file has one value in each place, so what gives way here goes to the trash.
	own, _ := d.record(keeperOf(e))
	if own.Name != "" && !own.Own {
		e, own = d.open(reason, writer), store.Copy{}
	} else if own.Name != "" {
		if content, _ = d.mergeWhole(own.File, content); content != own.File {
			d.Steps = append(d.Steps, Step{Op: Bury, Name: own.Name, Content: own.File})
		}
	}
	e.Copies = []string{d.writeOwn(e, own, content)}
	return e
}

// keepApart lists content that cannot be compared, being too large or damaged, as it is.
func (d *draft) keepApart(n store.Notice, why error) {
	d.Notice = &n
	if n.Content.Size() == 0 {
		return
	}
	reason := store.ReasonConflict
	if n.Kind == store.NoticeInterrupted {
		reason = store.ReasonCrash
	}
	e := d.open(reason, n.Writer)
	e.Sealed, e.Copies = true, []string{d.writeOwn(e, store.Copy{}, n.Content)}
	d.Copies[keeperOf(e)].Unreadable = why.Error()
}

// crash opens an episode for what a writer left unfinished: its whole messages
// go to a copy if any is new, and what follows them is the fragment.
func (d *draft) crash(writer store.Writer, partial store.Content) *store.Episode {
	var e *store.Episode
	var whole text
	if holdsLines(d.Family.Source.Name) {
		whole = d.text(partial)
		if n := len(whole.lines); n > 0 && !whole.lines[n-1].Terminated() && !whole.lines[n-1].Valid() {
			whole = d.join([]conflict.Run{{Source: conflict.FromCurrent, To: n - 1}}, whole, text{})
		}
		if len(whole.lines) > 0 && !d.session().covers(whole) {
			e = d.keep(store.ReasonCrash, writer, whole.content)
		}
	}
	if e == nil {
		e = d.episodeFor(store.ReasonCrash, writer)
	}
	if whole.content.Size() < partial.Size() {
		d.addFragment(e, d.read(partial, whole.content.Size(), partial.Size()))
	}
	d.closeHangOf(writer) // one that hung and then died is one incident
	return e
}
