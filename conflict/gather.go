package conflict

import "slices"

// piece is one line of a result. A line that both sides have is named by its
// place in the current version.
type piece struct {
	source Source
	index  int
}

// gatherResults moves tool results back to their calls where the merge has put
// other messages between them. Results that their own writer stored apart from
// the call, as interleaved appends do, stay where they are.
func (m *merger) gatherResults(pieces []piece) []piece {
	if !slices.ContainsFunc(m.current, Line.answers) && !slices.ContainsFunc(m.submitted, Line.answers) {
		return pieces
	}
	lines := [...][]Line{FromCurrent: m.current, FromSubmitted: m.submitted}
	calls := [...][]int{FromCurrent: closeCallers(m.current), FromSubmitted: closeCallers(m.submitted)}
	positions := [...][]int{FromCurrent: unmatched(len(m.current)), FromSubmitted: unmatched(len(m.submitted))}
	for at, p := range pieces {
		positions[p.source][p.index] = at
		if p.source == FromCurrent && m.twins.newOf[p.index] != none {
			positions[FromSubmitted][m.twins.newOf[p.index]] = at
		}
	}

	// A group runs from a call, or any other message, to the next message that is not a result.
	group, groupEnd := make([]int, len(pieces)), make([]int, len(pieces))
	head := 0
	for at, p := range pieces {
		line := lines[p.source][p.index]
		if parts(line) {
			head = at
		}
		if group[at] = head; line.HasRole() {
			groupEnd[head] = at
		}
	}
	strays := make([]bool, len(pieces))
	follow := map[int][]piece{}
	for at, p := range pieces {
		if call := calls[p.source][p.index]; call != none {
			if home := positions[p.source][call]; home != none && (group[home] != group[at] || home > at) {
				end := groupEnd[group[home]]
				strays[at], follow[end] = true, append(follow[end], p)
			}
		}
	}
	if len(follow) == 0 {
		return pieces
	}
	gathered := make([]piece, 0, len(pieces))
	for at, p := range pieces {
		if !strays[at] {
			gathered = append(gathered, p)
		}
		gathered = append(gathered, follow[at]...)
	}
	return gathered
}

// parts reports whether a line would part a result from a call before it.
func parts(line Line) bool { return line.HasRole() && !line.answers() }

// closeCallers is [callers] for only those results that no other message parts
// from their call. Where parallel calls have a line each, it gives the last one.
func closeCallers(lines []Line) []int {
	caller := callers(lines)
	first, latest := 0, none // the latest run of calls, or other message
	for i, line := range lines {
		switch {
		case parts(line):
			if !line.is(makesCalls) || latest != i-1 {
				first = i
			}
			latest = i
		case caller[i] >= first && lines[latest].is(makesCalls):
			caller[i] = latest
		default:
			caller[i] = none
		}
	}
	return caller
}
