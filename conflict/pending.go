package conflict

import "slices"

// Action is a line whose tool calls are not all answered.
type Action struct {
	Call    int   // the line that makes the calls
	Results []int // the lines that answer some of them
}

// Unanswered returns the actions of all turns that still wait for a result.
// A call after which the assistant went on speaking does not wait.
func Unanswered(lines []Line) (actions []Action) {
	results := map[int][]int{}
	for i, call := range callers(lines) {
		if call != none {
			results[call] = append(results[call], i)
		}
	}
	movedOn := false
	for i, line := range slices.Backward(lines) {
		switch {
		case line.StartsTurn():
			movedOn = false
		case !line.is(makesCalls):
			movedOn = movedOn || line.is(byAssistant)
		case !movedOn && countAnswers(lines, results[i]) < int(line.toolCount):
			actions = append(actions, Action{i, results[i]})
		}
	}
	slices.Reverse(actions)
	return actions
}

func countAnswers(lines []Line, results []int) (n int) {
	for _, i := range results {
		n += int(lines[i].toolCount)
	}
	return n
}

// Pending returns the [Unanswered] actions of the last turn. It reads no further back.
func Pending(lines []Line) []Action {
	start := grammar{conversation: true}.lastTurnStart(lines)
	actions := Unanswered(lines[start:])
	for a := range actions {
		actions[a].Call += start
		for r := range actions[a].Results {
			actions[a].Results[r] += start
		}
	}
	return actions
}

// Split divides a transcript (FromCurrent) into the lines of some of its
// actions, partial results included, and the rest.
func Split(lines []Line, actions []Action) (rest, taken []Run) {
	take := make([]bool, len(lines))
	for _, action := range actions {
		take[action.Call] = true
		for _, i := range action.Results {
			take[i] = true
		}
	}
	var kept, out runs
	for i := range lines {
		if take[i] {
			out.add(FromCurrent, i, i+1)
		} else {
			kept.add(FromCurrent, i, i+1)
		}
	}
	return kept, out
}

// FinishedTurn reports whether a conversation ends with the assistant's
// answer, and any other transcript with a whole line.
func FinishedTurn(lines []Line) bool {
	if len(wholeLines(lines)) < len(lines) {
		return false
	}
	for _, line := range slices.Backward(lines) {
		if line.HasRole() {
			return line.is(byAssistant) && !line.is(makesCalls)
		}
	}
	return countMessages(lines) > 0
}
