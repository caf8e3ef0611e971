package recovery

import (
	"bytes"
	"slices"

	"reasonix-mount/store"
)

// hasCopy reports whether e takes one of the places that the cap allows.
func hasCopy(e *store.Episode) bool {
	return !e.Sealed && (len(e.Copies) > 0 || e.Folded.Size() > 0)
}

func atStake(e *store.Episode) bool { return len(e.Copies) > 0 || hasCopy(e) || e.Fragment.Size() > 0 }

func (d *draft) episode(id string) *store.Episode {
	for _, e := range d.Family.Episodes {
		if e.ID == id {
			return e
		}
	}
	return nil
}

func (d *draft) episodesThat(match func(*store.Episode) bool) []*store.Episode {
	return slices.DeleteFunc(slices.Clone(d.Family.Episodes), func(e *store.Episode) bool { return !match(e) })
}

// throttle returns the newest of some episodes if one more may not be opened.
func (d *draft) throttle(peers []*store.Episode, evenIfYoung bool) *store.Episode {
	if len(peers) == 0 {
		return nil
	}
	newest := peers[len(peers)-1]
	young := d.now.Sub(newest.OpenedAt) < d.limits.ThrottleWindow
	if len(peers) >= d.limits.MaxCopies || young && !evenIfYoung {
		return newest
	}
	return nil
}

// episodeForCopy returns the episode that new content joins. With apart set it
// gets one of its own, unless the cap is reached.
func (d *draft) episodeForCopy(reason store.Reason, writer store.Writer, apart bool) *store.Episode {
	peers := d.episodesThat(hasCopy)
	// Continuing other work must not bring a rejected action back.
	apart = apart || len(peers) > 0 && peers[len(peers)-1].Reason == store.ReasonRevised
	e := d.throttle(peers, apart)
	if e == nil && reason == store.ReasonCrash {
		e = d.throttle(d.episodesThat(func(e *store.Episode) bool { return e.Reason == reason && !hasCopy(e) }), false)
	}
	if e == nil {
		return d.open(reason, writer)
	}
	// The graver reason stands, and one that would close itself gives way.
	if reason == store.ReasonCrash {
		e.Reason, e.Writer = reason, writer
	} else if e.Reason == store.ReasonRevised && reason != store.ReasonRevised {
		e.Reason, e.Writer = reason, writer
	}
	d.renew(e)
	return e
}

// episodeFor returns the episode that an incident with no copy joins.
func (d *draft) episodeFor(reason store.Reason, writer store.Writer) *store.Episode {
	e := d.throttle(d.episodesThat(func(e *store.Episode) bool { return e.Reason == reason }), false)
	if e == nil {
		return d.open(reason, writer)
	}
	e.Writer = writer
	d.renew(e)
	d.auditEpisode(store.ModeEpisode, store.OutcomeJoined, e)
	return e
}

func (d *draft) renew(e *store.Episode) { e.LastAt, d.touched = d.now, true }

func (d *draft) open(reason store.Reason, writer store.Writer) *store.Episode {
	e := &store.Episode{ID: newID(), Reason: reason, OpenedAt: d.now, Writer: writer}
	d.renew(e)
	d.Family.Episodes = append(d.Family.Episodes, e)
	d.auditEpisode(store.ModeEpisode, store.OutcomeOpened, e)
	return e
}

// close ends an episode. Its copies and its fragment go to the trash, whose
// names it returns.
func (d *draft) close(e *store.Episode, mode store.Mode, outcome store.Outcome) (trashed []string) {
	d.auditEpisode(mode, outcome, e)
	for _, name := range slices.Clone(e.Copies) {
		trashed = append(trashed, d.trash(name)...)
	}
	if e.Fragment.Size() > 0 {
		name := copyName(d.Family.Source.Name, e.ID, fragmentExt)
		d.Steps = append(d.Steps, Step{Op: Bury, Name: name, Content: e.Fragment})
		trashed = append(trashed, d.path(name))
	}
	d.drop(e)
	return trashed
}

func (d *draft) drop(e *store.Episode) {
	d.Family.Episodes = slices.DeleteFunc(d.Family.Episodes, func(other *store.Episode) bool { return other == e })
	d.touched = true
}

func (d *draft) auditEpisode(mode store.Mode, outcome store.Outcome, e *store.Episode) {
	entry := d.audit(mode, outcome, keeperOf(e))
	entry.Episode, entry.Kind, entry.Writer = e.ID, string(e.Reason), e.Writer
}

func keeperOf(e *store.Episode) string {
	if len(e.Copies) == 0 {
		return ""
	}
	return e.Copies[0]
}

// addFragment keeps a torn line, after those that the episode already has.
func (d *draft) addFragment(e *store.Episode, fragment []byte) {
	kept := d.bytes(e.Fragment)
	if bytes.Contains(kept, fragment) {
		return // a writer that dies at the same place again and again
	}
	if len(kept) > 0 {
		kept = append(kept, '\n')
	}
	e.Fragment = d.store(bytes.NewReader(append(kept, fragment...)))
}

// trash removes a listed copy for good: it stays away until it has a new
// message. A client that works in it keeps its sidecars, unlisted.
func (d *draft) trash(name string) (trashed []string) {
	c, _ := d.record(name)
	inUse := d.inUse(name)
	d.dismiss(c)
	d.leave(&c, true)
	d.unlist(c, store.OutcomeTrashed)
	for part, file := range d.files(name) {
		if part == name {
			file.Content = c.File // as it was judged, not as it may be by now
		} else if inUse {
			continue
		}
		d.Steps = slices.DeleteFunc(d.Steps, func(s Step) bool { return s.Name == part && s.Op <= Unlist })
		d.Steps = append(d.Steps, Step{Op: Trash, Name: part, Was: file.Content})
		trashed = append(trashed, d.path(part))
	}
	if d.Copies[name].Gone = true; !inUse {
		d.Copies[name] = nil
	}
	return trashed
}

// dismiss remembers that the messages of a copy are not wanted in a listing again.
func (d *draft) dismiss(c store.Copy) {
	if isTranscript(c.Name) && c.Unreadable == "" {
		d.Family.Dismissed = d.union(d.text(d.Family.Dismissed), d.text(c.Messages)).content
		d.Family.DismissedAt, d.touched = d.now, true
	}
}

// leave takes a listed copy out of its episode. If it was the keeper, what was
// folded into it goes with it or stays to get another keeper.
func (d *draft) leave(c *store.Copy, takeFolded bool) {
	if e := d.episode(c.Episode); e != nil && c.Listed {
		if takeFolded && keeperOf(e) == c.Name {
			e.Folded = store.Content{}
		}
		e.Copies = slices.DeleteFunc(e.Copies, func(name string) bool { return name == c.Name })
		d.touched = true
	}
	c.Listed = false
}
