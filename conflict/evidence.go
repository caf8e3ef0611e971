package conflict

import (
	"cmp"
	"slices"
)

// evidence is what a submission shows of one view. Agents read transcripts to
// list or preview them and then save from memory, so a read counts only as far
// as the submission holds messages that can have come from nowhere else.
type evidence struct {
	view int
	// The submission's messages that the view has: by id, by id and content,
	// and those without an id that were written only once.
	ids, exact, unique int
	// kept counts all of them, repeated ones too.
	kept int
	// prefix is the length of the view if the submission starts with it, else none.
	prefix int
}

func compareProof(a, b evidence) int {
	return cmp.Or(cmp.Compare(a.ids, b.ids), cmp.Compare(a.exact+a.unique, b.exact+b.unique))
}

// weighViews chooses the view with the most
// evidence, then the longest that the submission starts with, then the oldest.
func (g grammar) weighViews(save Save, live []int) choice {
	live = slices.CompactFunc(slices.Clone(live), func(a, b int) bool {
		return sameVersion(save.Views[a].Lines, save.Views[b].Lines)
	})
	if len(live) == 1 {
		return choice{rule: RuleConversation, view: live[0]}
	}
	all := g.gatherEvidence(save, live)
	best := slices.MaxFunc(all, func(a, b evidence) int {
		return cmp.Or(compareProof(a, b), cmp.Compare(a.prefix, b.prefix))
	})
	c := choice{rule: RuleConversation, view: best.view}

	// Two writers may hit on the same text, or on the same id, but not on both.
	oldest := all[slices.IndexFunc(all, func(e evidence) bool { return e.exact == best.exact })]
	if oldest.view != best.view {
		c.unproven, c.witness = true, save.Views[oldest.view].Lines
	}
	// So repeated lines may also be new: added to a shorter view, or said again
	// after a read that no longer had them.
	fewest := best.kept
	for _, e := range all {
		if compareProof(e, best) == 0 && e.kept < fewest && (e.prefix != none || e.view > best.view) {
			c.rival, fewest = &save.Views[e.view], e.kept
		}
	}
	return c
}

func (g grammar) gatherEvidence(save Save, live []int) []evidence {
	shared := len(save.Submitted)
	versions := [][]Line{save.Submitted, save.Current}
	for _, i := range live {
		shared = commonPrefix(save.Submitted[:shared], save.Views[i].Lines)
		versions = append(versions, save.Views[i].Lines)
	}
	shared = g.lastTurnStart(save.Submitted[:shared])
	tail := save.Submitted[shared:]
	once := writtenOnce(tail, versions)

	all := make([]evidence, len(live))
	for n, i := range live {
		view := save.Views[i].Lines[shared:]
		all[n] = g.evidenceOf(view, tail, once)
		all[n].view, all[n].prefix = i, none
		if startsWith(tail, view) {
			all[n].prefix = len(view)
		}
	}
	return all
}

func (g grammar) evidenceOf(view, submitted []Line, once map[uint64]int) (e evidence) {
	p := g.align(view, submitted)
	for _, turn := range g.turns(view) {
		var t evidence
		for i := turn.from; i < turn.to; i++ {
			if s := p.newOf[i]; s != none {
				_, unique := once[view[i].gist]
				t.count(&view[i], &submitted[s], unique)
			}
		}
		e.kept, e.exact = e.kept+t.kept, e.exact+t.exact
		// Writers that count their messages reach the same ids for different turns.
		if t.exact > 0 || turn.len() == 1 && !view[turn.from].is(hasCountedID) {
			e.ids += t.ids
		}
		// A shared line in turns that mostly differ is two people typing "continue".
		if t.kept == turn.len() || t.unique > 1 && 2*t.kept > turn.len() {
			e.unique += t.unique
		}
	}
	return e
}

// count adds a line of the view that the submission has, perhaps edited.
func (e *evidence) count(viewed, submitted *Line, unique bool) {
	if viewed.id != 0 {
		e.ids++
	}
	if viewed.gist != submitted.gist {
		return
	}
	e.kept++
	if viewed.id != 0 {
		e.exact++
	} else if unique {
		e.unique++
	}
}

// writtenOnce returns, as keys, the gists of those lines without an id that no version holds twice.
func writtenOnce(lines []Line, versions [][]Line) map[uint64]int {
	lastSeenIn := map[uint64]int{}
	var wanted sieve
	for _, line := range lines {
		if line.id == 0 && !line.Blank() {
			lastSeenIn[line.gist] = none
			wanted.add(line.gist)
		}
	}
	for v, version := range versions {
		for i := 0; i < len(version) && len(lastSeenIn) > 0; i++ {
			gist := version[i].gist
			if !wanted.mayHold(gist) {
				continue
			}
			if seen, ok := lastSeenIn[gist]; ok && seen == v {
				delete(lastSeenIn, gist)
			} else if ok {
				lastSeenIn[gist] = v
			}
		}
	}
	return lastSeenIn
}
