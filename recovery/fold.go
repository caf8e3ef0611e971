package recovery

import (
	"slices"
	"time"

	"reasonix-mount/store"
)

// member is a listed copy of an episode.
type member struct {
	store.Copy
	text
}

// fold ends every plan: it restores the cap, leaves each episode one listed
// copy beside those under lease, and closes those with nothing left to decide.
func (d *draft) fold() {
	lines := holdsLines(d.Family.Source.Name)
	if peers := d.episodesThat(hasCopy); lines && len(peers) > d.limits.MaxCopies {
		for _, e := range peers[d.limits.MaxCopies:] { // the cap was lowered
			d.absorb(peers[d.limits.MaxCopies-1], e)
		}
	}
	for _, e := range slices.Clone(d.Family.Episodes) {
		if lines && hasCopy(e) && !d.settled(e) {
			d.foldEpisode(e)
		}
		if !atStake(e) && (e.Reason == store.ReasonConflict || e.Reason == store.ReasonRevised) {
			d.close(e, store.ModeEpisode, store.OutcomeClosed)
		}
	}
}

// settled reports whether nothing about e has changed since it was last folded.
func (d *draft) settled(e *store.Episode) bool {
	for i, name := range e.Copies {
		if _, judged := d.Copies[name]; judged || i > 0 && !d.hasLease(name) {
			return false
		}
	}
	return slices.ContainsFunc(d.families[d.Family.Source].Episodes, func(was *store.Episode) bool {
		return was.ID == e.ID && was.Folded == e.Folded && slices.Equal(was.Copies, e.Copies)
	})
}

func (d *draft) absorb(into, e *store.Episode) {
	into.Folded = d.union(d.text(into.Folded), d.text(e.Folded)).content
	if e.Fragment.Size() > 0 {
		d.addFragment(into, d.bytes(e.Fragment))
	}
	if into.Reason == store.ReasonRevised {
		into.Reason = e.Reason
	}
	for _, name := range e.Copies {
		c, _ := d.record(name)
		d.enter(into, c)
	}
	d.auditEpisode(store.ModeEpisode, store.OutcomeFolded, e)
	d.drop(e)
}

func (d *draft) foldEpisode(e *store.Episode) {
	var leased, idle []member
	for _, name := range e.Copies {
		c, _ := d.record(name)
		if m := (member{c, d.text(c.Messages)}); d.hasLease(name) {
			leased = append(leased, m)
		} else {
			idle = append(idle, m)
		}
	}
	folded := d.text(e.Folded)
	keeper := chooseKeeper(leased, idle, folded)
	own := store.Copy{}
	for _, m := range idle {
		if m.Name == keeper {
			continue
		}
		if folded = d.union(folded, m.text); keeper == "" && m.Own && own.Name == "" {
			own = m.Copy
		} else {
			d.unlist(m.Copy, store.OutcomeFolded)
		}
	}
	if keeper == "" {
		keeper = d.writeOwn(e, own, folded.content)
	}
	e.Folded, e.Copies, d.touched = folded.content, []string{keeper}, true
	for _, m := range leased {
		if m.Name != keeper {
			e.Copies = append(e.Copies, m.Name)
		}
	}
}

// chooseKeeper returns the client's copy that covers all that must be folded,
// if there is one. One under lease comes first, since it is listed anyway.
func chooseKeeper(leased, idle []member, folded text) string {
	candidates := slices.Clone(leased)
	slices.Reverse(candidates)
	// Of the others only the longest can, and of equals the one already listed stays.
	longest, count := -1, -1
	for i, m := range idle {
		if n := len(uniqueTo(m.text)); !m.Own && n > count {
			longest, count = i, n
		}
	}
	if longest >= 0 {
		candidates = append(candidates, idle[longest])
	}
	for _, c := range candidates {
		if c.covers(folded) && !slices.ContainsFunc(idle, func(m member) bool { return !c.covers(m.text) }) {
			return c.Name
		}
	}
	return ""
}

// writeOwn gives the mount's copy a content, making the copy if own has no name yet.
func (d *draft) writeOwn(e *store.Episode, own store.Copy, content store.Content) (name string) {
	if own.Name == "" {
		name := newCopyName(d.Family.Source.Name)
		own = store.Copy{Place: d.place(name), Source: d.Family.Source.Name, Own: true, Listed: true, Episode: e.ID}
		entry := d.audit(store.ModeCopy, store.OutcomeCreated, name)
		entry.Episode, entry.Kind, entry.Writer = e.ID, string(e.Reason), e.Writer
	} else if own.File == content {
		return own.Name
	}
	d.Steps = append(d.Steps, Step{Op: Write, Name: own.Name, Was: own.File, Content: content, Modified: d.ownTime(e, own)})
	own.File, own.Messages, own.Since = content, content, d.now
	d.put(own)
	return own.Name
}

// ownTime dates the mount's copy. Agents resume the newest file, and that must
// stay the session, unless a client's copy that is folded here was newer.
func (d *draft) ownTime(e *store.Episode, own store.Copy) (newest time.Time) {
	if source, ok := d.stat(d.Family.Source.Name); ok {
		newest = source.Modified.Add(-time.Second)
	}
	for _, name := range append([]string{own.Name}, e.Copies...) {
		if file, _ := d.stat(name); file.Modified.After(newest) {
			newest = file.Modified
		}
	}
	return newest
}
