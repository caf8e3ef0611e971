package conflict

// skipped counts the leading lines that a merge need not look at.
type skipped struct {
	shared  int // of the base, which the submission repeats
	settled int // of the current version, which stay as they are
}

// skippable finds where a merge has to start: at the last turn that all three
// versions share. If the writer only added to its base, that is the base's last
// turn, however much other writers have put before it.
func (g grammar) skippable(base, current, submitted []Line) skipped {
	repeated := sameText(base, submitted)
	if turn := g.lastTurnStart(base); repeated == len(base) && turn > 0 {
		at := len(current) - 1
		for at >= 0 && current[at].Origin != base[turn].Origin {
			at--
		}
		if at >= 0 && sameStored(base[turn:], current[at:]) == len(base)-turn && !anyStands(submitted[repeated:], current[:at]) {
			return skipped{shared: turn, settled: at}
		}
	}
	turn := g.lastTurnStart(base[:sameStored(base[:repeated], current)])
	return skipped{shared: turn, settled: turn}
}

// anyStands reports whether a line that has an id already stands in current.
func anyStands(lines, current []Line) bool {
	var wanted sieve
	gists := map[uint64]bool{}
	for _, line := range lines {
		if line.id != 0 {
			gists[line.gist] = true
			wanted.add(line.gist)
		}
	}
	for i := 0; i < len(current) && len(gists) > 0; i++ {
		if gist := current[i].gist; wanted.mayHold(gist) && gists[gist] {
			return true
		}
	}
	return false
}

// sieve spares most lines of a long transcript a look-up in a small set of gists.
type sieve [1 << 10]bool

func (s *sieve) add(gist uint64)          { s[gist>>54] = true }
func (s *sieve) mayHold(gist uint64) bool { return s[gist>>54] }
