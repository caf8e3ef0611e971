package conflict

import "slices"

// fate is what becomes of a line of the current version.
type fate uint8

const (
	stays     fate = iota
	rewritten      // its submitted twin takes its place
	dropped        // the writer removed it
	displaced      // it lost a clash, and is kept in the copy
)

// merger is one three-way merge. It leaves out the leading turns that the save
// cannot affect, so its work follows the size of the change.
type merger struct {
	grammar
	skipped
	base, current, submitted []Line
	verbatim                 bool // the base is the current version

	mine   pairing // base to submitted
	theirs pairing // base to current
	twins  pairing // current to submitted

	fates   []fate // of each current line
	lands   []bool // for each submitted line without a twin: it goes into the result
	clashed bool
}

func (g grammar) merge(base, current, submitted []Line) *merger {
	skip := g.skippable(base, current, submitted)
	m := &merger{
		grammar: g, skipped: skip, verbatim: sameVersion(base, current),
		base: base[skip.shared:], current: current[skip.settled:], submitted: submitted[skip.shared:],
	}
	m.mine = g.align(m.base, m.submitted)
	m.findTwins()
	m.decide()
	if !m.verbatim {
		m.settleReplacements()
		m.settleResults()
	}
	return m
}

func (m *merger) findTwins() {
	m.theirs = newPairing(len(m.base), len(m.current))
	origins := keysOf(m.base, m.current, byOrigin)
	m.theirs.grow(origins)
	m.theirs.matchInOrder(origins)
	// A message that was removed and put back has a new origin, but its id tells.
	m.theirs.matchInOrder(keysOf(m.base, m.current, byIDAndGist))

	m.twins = newPairing(len(m.current), len(m.submitted))
	same := keysOf(m.current, m.submitted, byIDAndGist)
	for b, c := range m.theirs.newOf {
		s := m.mine.newOf[b]
		if c != none && s != none {
			m.twins.link(c, s)
		} else if c != none {
			same.old[c] = 0
		}
	}
	m.twins.matchInOrder(same)
	if m.verbatim || !slices.ContainsFunc(m.submitted, Line.answers) {
		return
	}
	// A new result is not the one that stands there if it answers another call.
	theirCallers := callers(m.current)
	for s, call := range callers(m.submitted) {
		c := m.twins.oldOf[s]
		if call != none && c != none && m.theirs.oldOf[c] == none && m.twins.oldOf[call] != theirCallers[c] {
			m.twins.unlink(c, s)
		}
	}
}

// decide applies the writer's edits and removals, and picks its lines that land.
func (m *merger) decide() {
	m.fates = make([]fate, len(m.current))
	spared := m.spared(m.current, m.theirs, m.mine)
	for c, b := range m.theirs.oldOf {
		if b == none {
			continue
		}
		if s := m.mine.newOf[b]; s != none {
			m.fates[c] = m.fateOfEdit(&m.base[b], &m.current[c], &m.submitted[s])
		} else if !spared[c] {
			m.fates[c] = dropped
		}
	}
	if !m.verbatim && slices.Contains(m.fates, dropped) {
		m.keepAnsweredCalls()
	}
	m.lands = m.spared(m.submitted, m.mine, m.theirs)
	for s, b := range m.mine.oldOf {
		m.lands[s] = m.twins.oldOf[s] == none && (b == none || m.lands[s])
	}
}

// keepAnsweredCalls covers a call that stood twice, when each side dropped a different one.
func (m *merger) keepAnsweredCalls() {
	myCallers := callers(m.submitted)
	for c, call := range callers(m.current) {
		if s := m.twins.newOf[c]; call != none && m.fates[call] == dropped && s != none && myCallers[s] != none {
			m.fates[call] = stays
		}
	}
}

func (m *merger) fateOfEdit(base, current, submitted *Line) fate {
	switch {
	case submitted.gist != base.gist && submitted.gist != current.gist:
		m.clashed = m.clashed || current.gist != base.gist
		return rewritten
	case submitted.Sum != base.Sum && current.Sum == base.Sum:
		return rewritten // only its spelling changed
	default:
		return stays
	}
}

// spared marks the lines of one side that stay even if the other side removed
// them: those that it edited, a removed call that it answered, with all its
// results, and a wholly removed turn that it went on with.
func (m *merger) spared(lines []Line, side, other pairing) []bool {
	spared := make([]bool, len(lines))
	removes := false
	for i, b := range side.oldOf {
		spared[i] = b == none || lines[i].gist != m.base[b].gist
		removes = removes || b != none && other.newOf[b] == none
	}
	if !removes || !m.conversation {
		return spared
	}
	removed := func(i int) bool { return side.oldOf[i] != none && other.newOf[side.oldOf[i]] == none }

	for _, turn := range m.turns(lines) {
		touched, gone := false, lines[turn.from].StartsTurn()
		for i := turn.from; i < turn.to; i++ {
			if lines[i].HasRole() {
				touched = touched || spared[i]
				gone = gone && (side.oldOf[i] == none || removed(i))
			}
		}
		for i := turn.from; touched && gone && i < turn.to; i++ {
			spared[i] = true
		}
	}
	caller := callers(lines)
	for i, call := range caller {
		if call != none && spared[i] {
			spared[call] = true
		}
	}
	for i, call := range caller {
		if call != none && spared[call] && removed(call) {
			spared[i] = true
		}
	}
	return spared
}

func (m *merger) gone(c int) bool { return m.fates[c] == dropped || m.fates[c] == displaced }

// edited reports whether current line c gives way to a twin that says something else.
func (m *merger) edited(c int) bool {
	return m.fates[c] == rewritten && m.current[c].gist != m.submitted[m.twins.newOf[c]].gist
}

// lost returns the current messages that the result does not hold.
func (m *merger) lost() (lost []Line) {
	for c := range m.current {
		if (m.gone(c) || m.edited(c)) && !m.current[c].Blank() {
			lost = append(lost, m.current[c])
		}
	}
	return lost
}

// added counts the messages of the result that the current version does not hold.
func (m *merger) added() (n int) {
	for s, c := range m.twins.oldOf {
		if (m.lands[s] || c != none && m.edited(c)) && !m.submitted[s].Blank() {
			n++
		}
	}
	return n
}

// withheld counts the messages of a read that stay although the submission lacks them.
func (m *merger) withheld(read []Line) (n int) {
	read = read[min(m.shared, len(read)):]
	if sameVersion(read, m.base) {
		return 0
	}
	p := newPairing(len(read), len(m.current))
	p.matchInOrder(keysOf(read, m.current, byOrigin))
	for c, r := range p.oldOf {
		if r != none && m.unseen(c) && !m.gone(c) && !m.current[c].Blank() {
			n++
		}
	}
	return n
}

// origins gives every submitted line its identity.
func (m *merger) origins(base []Line, next uint64) ([]uint64, uint64) {
	origins := make([]uint64, m.shared+len(m.submitted))
	for i := range m.shared {
		origins[i] = base[i].Origin
	}
	for s := range m.submitted {
		origin := &origins[m.shared+s]
		if c := m.twins.oldOf[s]; c != none {
			*origin = m.current[c].Origin
		} else if b := m.mine.oldOf[s]; b != none {
			*origin = m.base[b].Origin
		} else {
			*origin = next
			next += uint64(m.submitted[s].Len)
		}
	}
	return origins, next
}
