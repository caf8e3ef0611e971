package conflict

import "slices"

// Missing returns the indexes of the messages of from that stand nowhere in have.
//
// A message that from holds twice must stand twice. One with the same id but
// other content is missing; one that differs only in JSON spelling is not.
// Blank lines and a torn last line are not messages.
func Missing(have, from []Line) (missing []int) {
	from = wholeLines(from)
	shared := commonPrefix(have, from)
	have, from = have[shared:], from[shared:]
	p := newPairing(len(have), len(from))
	p.match(keysOf(have, from, byGist))
	for i, partner := range p.oldOf {
		if partner == none && !from[i].Blank() {
			missing = append(missing, shared+i)
		}
	}
	return missing
}

// wholeLines leaves out a last line that its writer did not finish.
func wholeLines(lines []Line) []Line {
	if n := len(lines); n > 0 && lines[n-1].Torn() && !lines[n-1].Terminated() {
		return lines[:n-1]
	}
	return lines
}

// Union folds the [Missing] messages of from (FromSubmitted) into a transcript
// (FromCurrent) with which it has no known base. Every line of into stays, in order.
//
// A turn that into already holds in part is completed in place; other turns go
// last, whole. No message that stands there is added again, with two
// exceptions that keep turns usable: a line without an id that a new turn
// shares with an old one, and the call before a second result for it.
func Union(into, from []Line) []Run {
	missing := Missing(into, from)
	if len(missing) == 0 {
		return whole(FromCurrent, into)
	}
	u := newUnion(into, wholeLines(from))
	for _, turn := range u.turns(u.from) {
		u.fold(turn)
	}
	insertions := slices.Concat(u.answers, u.others)
	sortInsertions(insertions)

	var out runs
	done := 0
	for _, in := range insertions {
		slot := min(in.slot, len(into))
		out.add(FromCurrent, done, slot)
		out.add(FromSubmitted, in.line, in.line+1)
		done = slot
	}
	out.add(FromCurrent, done, len(into))
	return out
}

type union struct {
	grammar
	into, from []Line
	pairs      pairing // into to from, by content
	caller     []int   // of each line of from
	home       []span  // the turn of each line of into
	standing   map[answer]bool
	afterCall  map[int]int // for a call line of into, the slot after its last result

	// Results for standing calls come first where they share a slot with other lines.
	answers, others []insertion
}

func newUnion(into, from []Line) *union {
	u := &union{
		grammar: grammarOf(into, from), into: into, from: from,
		pairs: newPairing(len(into), len(from)), caller: callers(from),
		standing: map[answer]bool{}, afterCall: map[int]int{},
	}
	u.matchTurns(u.pairs, into, from)
	u.pairs.match(keysOf(into, from, byGist))
	for _, turn := range u.turns(into) {
		for range turn.len() {
			u.home = append(u.home, turn)
		}
	}
	for i, call := range callers(into) {
		if call != none {
			u.afterCall[call] = i + 1
			for _, id := range into[i].toolIDs() {
				u.standing[answer{call, id}] = true
			}
		}
	}
	return u
}

func (u *union) missing(i int) bool { return u.pairs.oldOf[i] == none }

// fold plans the insertions for one turn of from.
func (u *union) fold(turn span) {
	news := false
	for i := turn.from; i < turn.to; i++ {
		news = news || u.missing(i) && !u.from[i].Blank()
	}
	if !news {
		return
	}
	home, found := u.findHome(turn)
	if !found {
		home.to = len(u.into) + 1 // after all that completes the last turn
	}
	wanted := make([]bool, turn.len())
	for i := turn.from; i < turn.to; i++ {
		wanted[i-turn.from] = u.missing(i) || !found && u.from[i].id == 0
	}
	// A wanted result joins its call where that stands unanswered. Otherwise
	// the call comes along, and a call that comes brings all its results.
	for i := turn.from; i < turn.to; i++ {
		if call := u.caller[i]; call >= turn.from && wanted[i-turn.from] && !u.canAnswer(i) {
			wanted[call-turn.from] = true
		}
	}
	for i := turn.from; i < turn.to; i++ {
		switch call := u.caller[i]; {
		case call >= turn.from && wanted[call-turn.from]:
			u.others = append(u.others, insertion{home.to, i})
		case !wanted[i-turn.from]:
		case call != none && u.canAnswer(i):
			stands := u.pairs.oldOf[call]
			u.answers = append(u.answers, insertion{max(stands+1, u.afterCall[stands]), i})
		default:
			u.others = append(u.others, insertion{home.to, i})
		}
	}
}

// canAnswer reports whether the call of result i stands in into and lacks that result.
func (u *union) canAnswer(i int) bool {
	call := u.pairs.oldOf[u.caller[i]]
	return call != none && !slices.ContainsFunc(u.from[i].toolIDs(), func(id uint32) bool {
		return u.standing[answer{call, id}]
	})
}

// findHome finds the turn of into that is the same turn as one of from.
func (u *union) findHome(turn span) (home span, found bool) {
	head := u.from[turn.from]
	if !u.opens(head) {
		if len(u.into) > 0 && !u.opens(u.into[0]) {
			home = u.home[0]
		}
		return home, true
	}
	if u.missing(turn.from) {
		return home, false
	}
	home = u.home[u.pairs.oldOf[turn.from]]
	shared := 0
	for _, partner := range u.pairs.oldOf[turn.from:turn.to] {
		if home.from <= partner && partner < home.to {
			shared++
		}
	}
	// Turns that share only an opening such as "continue" are two turns.
	return home, head.id != 0 || shared > 1 || shared == home.len()
}
