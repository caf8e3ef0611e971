package conflict

import "slices"

// unseen reports whether another writer added current line c and this one does not have it.
func (m *merger) unseen(c int) bool {
	return c < len(m.current) && m.theirs.oldOf[c] == none && m.twins.newOf[c] == none
}

// fresh reports whether submitted line s is new to both the base and the current version.
func (m *merger) fresh(s int) bool {
	return s < len(m.submitted) && m.mine.oldOf[s] == none && m.twins.oldOf[s] == none
}

// identify takes a submitted line to be the equal one that already stands there.
func (m *merger) identify(c, s int) {
	m.twins.link(c, s)
	m.lands[s] = false
}

func (m *merger) displace(c int) {
	m.fates[c], m.clashed = displaced, true
}

// settleReplacements finds places where both sides put something in place of
// the same messages, as when both compact. The later save wins. Only the first
// turn counts as the replacement: further ones are new, and stay.
func (m *merger) settleReplacements() {
	firstTurn, lastKept := slices.IndexFunc(m.base, m.opens), none
	for b, s := range m.mine.newOf {
		if s != none {
			lastKept = b
		}
	}
	c, s := 0, 0 // where base line b would stand, or none if one side lacks the line before
	for b := range m.base {
		theirs, mine := m.theirs.newOf[b], m.mine.newOf[b]
		switch {
		case theirs != none && mine != none:
			c, s = theirs+1, mine+1
		case m.base[b].Blank():
		case theirs == none && mine == none && c != none:
			rewound := b > firstTurn && b > lastKept
			if m.unseen(c) && m.fresh(s) && m.rivals(b, c, s, rewound) {
				m.settleReplacement(c, s)
			}
			c = none
		default:
			c = none
		}
	}
}

// rivals reports whether lines c and s both read as replacements of base line b.
func (m *merger) rivals(b, c, s int, rewound bool) bool {
	theirs, mine := m.current[c], m.submitted[s]
	switch {
	case theirs.Blank() || mine.Blank() || m.opens(theirs) != m.opens(mine):
		return false
	case !m.opens(mine):
		return true
	case mine.id != 0 && (rewound || !m.conversation):
		return false // new ids after a rewind are new turns, and new ids among records are new records
	default:
		return m.opens(m.base[b]) || m.shared+b == 0
	}
}

func (m *merger) settleReplacement(c, s int) {
	theirs, mine := 1, 1
	for m.unseen(c+theirs) && !m.opens(m.current[c+theirs]) {
		theirs++
	}
	for m.fresh(s+mine) && !m.opens(m.submitted[s+mine]) {
		mine++
	}
	if n := min(theirs, mine); startsWith(m.current[c:], m.submitted[s:s+n]) {
		for i := range n {
			m.identify(c+i, s+i)
		}
		return
	}
	for i := range theirs {
		m.displace(c + i)
	}
}

// answer names one result: the current line that made the call, and the call's id.
type answer struct {
	call int
	id   uint32
}

// settleResults finds calls that both sides answered. The later save wins, and
// what the other writer built on its result goes to the copy with it.
func (m *merger) settleResults() {
	if !m.clashed && !slices.ContainsFunc(m.submitted, Line.answers) {
		return
	}
	theirCallers := callers(m.current)
	standing := m.standingResults(theirCallers)
	swept := make([]bool, len(m.current))
	for s, call := range callers(m.submitted) {
		if call == none || !m.lands[s] {
			continue
		}
		for _, id := range m.submitted[s].toolIDs() {
			key := answer{m.twins.oldOf[call], id}
			c, ok := standing[key]
			delete(standing, key)
			switch {
			case !ok || m.twins.newOf[c] != none:
			case m.lands[s] && !m.gone(c) && m.current[c].gist == m.submitted[s].gist:
				m.identify(c, s)
			default:
				m.displaceResult(c, swept)
			}
		}
	}
	for c, call := range theirCallers {
		if call != none && m.fates[call] == displaced && m.twins.newOf[c] == none {
			m.displace(c)
		}
	}
}

// standingResults returns the results that stay and that the writer does not have.
func (m *merger) standingResults(caller []int) map[answer]int {
	standing := map[answer]int{}
	for c, call := range caller {
		if call != none && m.twins.newOf[call] != none && m.twins.newOf[c] == none && !m.gone(c) {
			for _, id := range m.current[c].toolIDs() {
				standing[answer{call, id}] = c
			}
		}
	}
	return standing
}

// displaceResult displaces a result and the rest of its turn. Other results
// are left to follow their calls.
func (m *merger) displaceResult(c int, swept []bool) {
	m.displace(c)
	for c++; m.unseen(c) && !m.opens(m.current[c]) && !swept[c]; c++ {
		swept[c] = true
		if m.current[c].HasRole() && !m.current[c].answers() {
			m.displace(c)
		}
	}
}
