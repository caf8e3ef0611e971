package conflict

import "slices"

// align works out by content which lines of an edited transcript are which
// lines of the old one. The surest evidence comes first: equal turns, equal
// lines, equal ids, and last the same role in the same place.
func (g grammar) align(old, edited []Line) pairing {
	p := newPairing(len(old), len(edited))
	if startsWith(edited, old) {
		for i := range old {
			p.link(i, i)
		}
		return p
	}
	g.matchTurns(p, old, edited)
	g.unlinkLookalikes(p, old)
	p.match(keysOf(old, edited, byGist))
	p.match(keysOf(old, edited, byID))
	g.unlinkLookalikes(p, old)
	g.matchEdits(p, old, edited)
	unlinkStrayResults(p, old, edited)
	return p
}

// unlinkStrayResults gives up links between equal results of different calls.
func unlinkStrayResults(p pairing, old, edited []Line) {
	oldCallers := callers(old)
	for n, call := range callers(edited) {
		if o := p.oldOf[n]; call != none && o != none && p.oldOf[call] != oldCallers[o] {
			p.unlink(o, n)
		}
	}
}

// matchTurns links whole turns, so that of two turns that begin with
// "continue" the right one is found.
func (g grammar) matchTurns(p pairing, old, edited []Line) {
	if !g.conversation {
		return
	}
	oldTurns, newTurns := g.turns(old), g.turns(edited)
	turns := newPairing(len(oldTurns), len(newTurns))
	turns.match(keys{turnGists(old, oldTurns), turnGists(edited, newTurns)})
	for n, o := range turns.oldOf {
		if o == none {
			continue
		}
		for i := range min(oldTurns[o].len(), newTurns[n].len()) {
			p.link(oldTurns[o].from+i, newTurns[n].from+i)
		}
	}
}

func turnGists(lines []Line, turns []span) []uint64 {
	gists := make([]uint64, len(turns))
	for t, turn := range turns {
		for i := turn.from; i < turn.to; i++ {
			gists[t] = combine(gists[t], lines[i].gist) | 1
		}
	}
	return gists
}

// unlinkLookalikes gives up moves that no id proves. When old messages are
// dropped and an equal one appears elsewhere, it was said again, and must not
// share the fate of the old one. If nothing was dropped, it is a reordering.
func (g grammar) unlinkLookalikes(p pairing, old []Line) {
	if !g.conversation || !slices.Contains(p.newOf, none) {
		return
	}
	for n, moved := range p.moved() {
		if o := p.oldOf[n]; moved && old[o].id == 0 {
			p.unlink(o, n)
		}
	}
}

// matchEdits links a stretch of lines without ids to lines of the same shape
// that stand in its place.
func (g grammar) matchEdits(p pairing, old, edited []Line) {
	for from := 0; from < len(old); from++ {
		if p.newOf[from] != none {
			continue
		}
		to, at := from, 0
		for to < len(old) && p.newOf[to] == none {
			to++
		}
		if from > 0 {
			at = p.newOf[from-1] + 1
		}
		// A wholly different last turn is more likely a rewind and a new question.
		rewound := g.conversation && to == len(old) && old[from].StartsTurn() && g.turnEnd(old, from) == to
		if end := at + to - from; !rewound && end <= len(edited) &&
			!slices.ContainsFunc(p.oldOf[at:end], linked) && slices.EqualFunc(old[from:to], edited[at:end], sameShape) {
			for i := range to - from {
				p.link(from+i, at+i)
			}
		}
		from = to
	}
}

func linked(partner int) bool { return partner != none }

func sameShape(a, b Line) bool {
	return a.id == 0 && b.id == 0 && a.traits&^framing == b.traits&^framing && a.tools == b.tools
}

// commonPrefix counts the leading lines that say the same in a and b.
func commonPrefix(a, b []Line) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i].gist != b[i].gist {
			return i
		}
	}
	return n
}

func startsWith(lines, prefix []Line) bool {
	return len(lines) >= len(prefix) && commonPrefix(lines, prefix) == len(prefix)
}

// sameText counts the leading lines that are spelled the same in a and b.
func sameText(a, b []Line) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i].Sum != b[i].Sum {
			return i
		}
	}
	return n
}

// sameStored counts the leading lines that are the same stored lines in a and b.
func sameStored(a, b []Line) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i].Origin != b[i].Origin || a[i].Sum != b[i].Sum {
			return i
		}
	}
	return n
}

func sameVersion(a, b []Line) bool { return len(a) == len(b) && sameStored(a, b) == len(a) }
