package conflict

import "slices"

// none stands for a missing index.
const none = -1

// span is a range of line indexes.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// grammar says how a transcript divides into turns.
type grammar struct{ conversation bool }

func grammarOf(versions ...[]Line) grammar {
	return grammar{slices.ContainsFunc(versions, func(lines []Line) bool {
		return slices.ContainsFunc(lines, Line.HasRole)
	})}
}

func (g grammar) opens(line Line) bool { return !g.conversation || line.StartsTurn() }

// turns divides lines into turns. What precedes the first user message counts as one.
func (g grammar) turns(lines []Line) []span {
	var turns []span
	for from := 0; from < len(lines); {
		to := g.turnEnd(lines, from)
		turns = append(turns, span{from, to})
		from = to
	}
	return turns
}

// turnEnd returns the index after the turn that holds line i.
func (g grammar) turnEnd(lines []Line, i int) int {
	for i++; i < len(lines) && !g.opens(lines[i]); {
		i++
	}
	return i
}

// lastTurnStart returns the index at which the last turn of lines starts.
func (g grammar) lastTurnStart(lines []Line) int {
	i := max(len(lines)-1, 0)
	for i > 0 && !g.opens(lines[i]) {
		i--
	}
	return i
}

// callers returns, for each tool result, the index of the line that made its
// call, and none for all other lines. Call ids repeat, so the nearest one counts.
func callers(lines []Line) []int {
	caller := unmatched(len(lines))
	byID := map[uint32]int{}
	latest, open := none, 0 // the latest call line, and how many results it still lacks
	for i, line := range lines {
		if line.is(makesCalls) {
			latest, open = i, int(line.toolCount)
			for _, id := range line.toolIDs() {
				byID[id] = i
			}
		}
		if !line.answers() || latest == none {
			continue
		}
		// A Line keeps only its first call ids: a result may answer one of the others.
		call, known := byID[line.tools[0]]
		if open > 0 && (!known || int(lines[latest].toolCount) > len(line.tools)) {
			call, known = latest, true
		}
		if known {
			caller[i] = call
		}
		if caller[i] == latest {
			open -= int(line.toolCount)
		}
	}
	return caller
}

func unmatched(n int) []int { return slices.Repeat([]int{none}, n) }

func countMessages(lines []Line) (n int) {
	for i := range lines {
		if !lines[i].Blank() {
			n++
		}
	}
	return n
}
