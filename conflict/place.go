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
	carried    []bool // of each current line: it is placed by an insertion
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
	l := layout{merger: m, moved: m.mine.moved(), carried: make([]bool, len(m.current))}
	l.markCarried()
	l.placeAll()

	out.add(FromCurrent, 0, m.shared)
	pending := l.insertions
	for c := 0; c <= len(m.current); c++ {
		for ; len(pending) > 0 && pending[0].slot == c; pending = pending[1:] {
			l.emitSubmitted(&out, pending[0].line)
		}
		if c < len(m.current) && !l.carried[c] {
			l.emitCurrent(&out, c)
		}
	}
	return out
}

// markCarried marks the lines that the writer moved, with what others added to their turns.
func (l *layout) markCarried() {
	for c, s := range l.twins.newOf {
		if s != none {
			l.carried[c] = l.moved[s]
		} else if c > 0 {
			l.carried[c] = l.carried[c-1] && !l.opens(l.current[c])
		}
	}
}

func (l *layout) emitCurrent(out *runs, c int) {
	switch l.fates[c] {
	case stays:
		out.add(FromCurrent, l.shared+c, l.shared+c+1)
	case rewritten:
		s := l.shared + l.twins.newOf[c]
		out.add(FromSubmitted, s, s+1)
	case dropped, displaced:
	}
}

func (l *layout) emitSubmitted(out *runs, s int) {
	c := l.twins.oldOf[s]
	if c == none {
		out.add(FromSubmitted, l.shared+s, l.shared+s+1)
		return
	}
	l.emitCurrent(out, c)
	for c++; c < len(l.current) && l.carried[c] && l.twins.newOf[c] == none; c++ {
		l.emitCurrent(out, c)
	}
}

func (l *layout) placeAll() {
	var stretch []int
	for s, c := range l.twins.oldOf {
		if c == none || l.moved[s] {
			if c != none || l.lands[s] {
				stretch = append(stretch, s)
			}
			continue
		}
		l.place(stretch, false)
		stretch = stretch[:0]
		l.afterAnchor = c + 1
		// A line without a role may have landed after other writers' turns.
		if l.submitted[s].HasRole() {
			l.inTurn = c + 1
		} else if l.conversation {
			if l.inTurn = l.skip(l.inTurn, l.withinTurn); l.inTurn == c {
				l.inTurn++
			}
		}
	}
	l.place(stretch, true)
	sortInsertions(l.insertions)
}

// place finds slots for a stretch of submitted lines. Results go straight
// after their call, the rest of an open turn goes to its end, a replacement
// takes the place of what it replaces, and new turns go last.
func (l *layout) place(stretch []int, last bool) {
	if len(stretch) == 0 {
		return
	}
	slot := l.afterAnchor
	opening := l.find(stretch, l.opens)
	if l.find(stretch[:opening], Line.HasRole) < opening {
		results := l.find(stretch[:opening], func(line Line) bool { return line.HasRole() && !line.is(answersCalls) })
		l.inTurn = l.skip(l.inTurn, l.amongResults)
		l.insert(l.inTurn, stretch[:results])
		if results < opening {
			l.inTurn = l.skip(l.skip(l.inTurn, func(c int) bool { return l.withinTurn(c) && !l.gone(c) }), l.amongResults)
			l.insert(l.inTurn, stretch[results:opening])
		}
		slot, stretch = max(slot, l.inTurn), stretch[opening:]
	} else if gap := l.skip(slot, func(c int) bool { return !l.gone(c) }); gap < len(l.current) && l.gone(gap) {
		end := min(opening+1, len(stretch))
		end += l.find(stretch[end:], l.opens)
		slot = l.skip(gap, func(c int) bool { return l.gone(c) || l.withinTurn(c) })
		l.insert(slot, stretch[:end])
		stretch = stretch[end:]
	}
	if last {
		reordered := len(stretch)
		for reordered > 0 && !l.moved[stretch[reordered-1]] {
			reordered--
		}
		if reordered > 0 {
			reordered += l.find(stretch[reordered:], l.opens)
			l.insert(l.skip(slot, l.withinTurn), stretch[:reordered])
		}
		slot, stretch = len(l.current), stretch[reordered:]
	}
	l.insert(l.skip(slot, func(int) bool { return true }), stretch)
}

func (l *layout) withinTurn(c int) bool { return !l.opens(l.current[c]) }

func (l *layout) amongResults(c int) bool {
	return l.withinTurn(c) && (l.gone(c) || l.current[c].is(answersCalls))
}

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

func (l *layout) insert(slot int, lines []int) {
	for _, s := range lines {
		l.insertions = append(l.insertions, insertion{slot, s})
	}
}
