package conflict

// Source names one of the two inputs that a result is made of.
type Source uint8

// The inputs of a merge. For [Union] they are the transcript and what is folded into it.
const (
	FromCurrent Source = iota
	FromSubmitted
)

// Run is the lines From up to To of one input.
//
// To make a file of runs, put their bytes one after another, with two
// exceptions: a line that lacks its LF gets one unless it is last, and the
// first line of an input loses its byte order mark unless it is first.
type Run struct {
	Source   Source
	From, To int
}

type runs []Run

// add appends lines, extending the last run where they follow on from it.
func (r *runs) add(source Source, from, to int) {
	if from == to {
		return
	}
	if n := len(*r); n > 0 && (*r)[n-1].Source == source && (*r)[n-1].To == from {
		(*r)[n-1].To = to
		return
	}
	*r = append(*r, Run{source, from, to})
}

func whole(source Source, lines []Line) (r runs) {
	r.add(source, 0, len(lines))
	return r
}
