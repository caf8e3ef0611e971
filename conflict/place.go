package conflict

import (
	"cmp"
	"slices"
)

// insertion puts a submitted line before current line slot.
type insertion struct{ slot, line int }

func sortInsertions(insertions []insertion) {
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.slot, b.slot) })
}

// layout orders a result. The current version gives the order. Lines that both
// sides have and the writer did not move are anchors, and each stretch of the
// writer's other lines is placed after the anchor that precedes it.
type layout struct {
	*merger
	moved      []bool // of each submitted line
	carried    []bool // of each current line: it goes with a moved line
	turnOf     []int  // of each current line
	insertions []insertion

	afterAnchor int // the slot after the last anchor
	inTurn      int // the slot at which the writer's open turn goes on
}

// result returns the merged version.
func (m *merger) result() (out runs) {
	if m.verbatim {
		out.add(FromSubmitted, 0, m.shared+len(m.submitted))
		return out
	}
	l := layout{merger: m, moved: m.mine.moved()}
	l.survey()
	l.placeAll()

	out.add(FromCurrent, 0, m.settled)
	for _, p := range m.gatherResults(l.order()) {
		if p.source == FromCurrent && m.fates[p.index] == rewritten {
			p = piece{FromSubmitted, m.twins.newOf[p.index]}
		}
		line := p.index + [...]int{FromCurrent: m.settled, FromSubmitted: m.shared}[p.source]
		out.add(p.source, line, line+1)
	}
	return out
}

// survey numbers the current turns, and marks the lines that the writer moved
// along with what others added to their turns.
func (l *layout) survey() {
	l.carried, l.turnOf = make([]bool, len(l.current)), make([]int, len(l.current))
	turn, carried := 0, false
	for c, s := range l.twins.newOf {
		if !l.withinTurn(c) {
			turn, carried = turn+1, false
		}
		if s != none {
			carried = l.moved[s]
		}
		l.turnOf[c], l.carried[c] = turn, carried
	}
}

// order lists the lines of the result.
func (l *layout) order() []piece {
	pieces := make([]piece, 0, len(l.current)+len(l.insertions))
	keep := func(c int) {
		if !l.gone(c) {
			pieces = append(pieces, piece{FromCurrent, c})
		}
	}
	pending := l.insertions
	for slot := 0; slot <= len(l.current); slot++ {
		for ; len(pending) > 0 && pending[0].slot == slot; pending = pending[1:] {
			c := l.twins.oldOf[pending[0].line]
			if c == none {
				pieces = append(pieces, piece{FromSubmitted, pending[0].line})
				continue
			}
			keep(c)
			for c++; c < len(l.current) && l.carried[c] && l.twins.newOf[c] == none; c++ {
				keep(c)
			}
		}
		if slot < len(l.current) && !l.carried[slot] {
			keep(slot)
		}
	}
	return pieces
}

func (l *layout) placeAll() {
	var stretch []int
	for s, c := range l.twins.oldOf {
		if l.lands[s] || c != none && l.moved[s] {
			stretch = append(stretch, s)
		} else if c != none {
			l.place(stretch, false)
			stretch, l.afterAnchor = stretch[:0], c+1
			// A line without a role may have landed after other writers' turns.
			if l.submitted[s].HasRole() || l.turnOf[c] == l.turnBefore(l.inTurn) {
				l.inTurn = c + 1
			}
		}
	}
	l.place(stretch, true)
	sortInsertions(l.insertions)
}

func (l *layout) turnBefore(slot int) int {
	if slot == 0 {
		return 0
	}
	return l.turnOf[slot-1]
}

// place finds slots for a stretch of submitted lines. The rest of an open turn
// goes to its end, a replacement takes the place of what it replaces, and new
// turns go last.
func (l *layout) place(stretch []int, last bool) {
	if len(stretch) == 0 {
		return
	}
	slot := l.afterAnchor
	opening := l.find(stretch, l.opens)
	if l.find(stretch[:opening], Line.HasRole) < opening {
		l.inTurn = l.skip(l.inTurn, func(c int) bool { return l.withinTurn(c) && !l.gone(c) })
		l.insert(l.inTurn, stretch[:opening])
		slot, stretch = max(slot, l.inTurn), stretch[opening:]
	} else if gap := l.skip(slot, func(c int) bool { return !l.gone(c) }); gap < len(l.current) && l.gone(gap) {
		end := l.endOfTurn(stretch, opening)
		slot = l.skip(gap, func(c int) bool { return l.gone(c) || l.withinTurn(c) })
		l.insert(slot, stretch[:end])
		stretch = stretch[end:]
	}
	if last {
		// Old turns that the writer moved to its end still precede other writers' new ones.
		end := 0
		for i, s := range stretch {
			if l.moved[s] {
				end = i + 1
			}
		}
		if end > 0 {
			end = l.endOfTurn(stretch, end-1)
			l.insert(l.skip(slot, func(c int) bool { return l.gone(c) || l.withinTurn(c) }), stretch[:end])
		}
		slot, stretch = len(l.current), stretch[end:]
	}
	l.insert(l.skip(slot, func(int) bool { return true }), stretch)
}

func (l *layout) withinTurn(c int) bool { return !l.opens(l.current[c]) }

// skip advances a slot past the current lines that pass, but never past an anchor.
func (l *layout) skip(slot int, pass func(c int) bool) int {
	for slot < len(l.current) && (l.carried[slot] || l.twins.newOf[slot] == none && pass(slot)) {
		slot++
	}
	return slot
}

// find returns the position of the first line of a stretch that matches, or the stretch's length.
func (l *layout) find(stretch []int, matches func(Line) bool) int {
	if i := slices.IndexFunc(stretch, func(s int) bool { return matches(l.submitted[s]) }); i >= 0 {
		return i
	}
	return len(stretch)
}

// endOfTurn returns the position after the turn that holds position i of a stretch.
func (l *layout) endOfTurn(stretch []int, i int) int {
	i = min(i+1, len(stretch))
	return i + l.find(stretch[i:], l.opens)
}

func (l *layout) insert(slot int, lines []int) {
	for _, s := range lines {
		l.insertions = append(l.insertions, insertion{slot, s})
	}
}
