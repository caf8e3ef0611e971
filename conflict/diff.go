package conflict

// Op says what a [Change] does.
type Op uint8

// The steps of an edit script.
const (
	Keep   Op = iota // the message is the same, apart from its JSON spelling
	Remove           // only in the old version
	Add              // only in the new version
	Edit             // the same message with other content
)

// Change is one step of an edit script. Old and New are line indexes, or -1
// on the side that lacks the line.
type Change struct {
	Op       Op
	Old, New int
}

// Diff compares two transcripts by message, as a merge does. The script names
// every line of both, in order; a moved message is removed and added.
func Diff(old, edited []Line) []Change {
	p := grammarOf(old, edited).align(old, edited)
	script := make([]Change, 0, max(len(old), len(edited)))
	o, n := 0, 0
	catchUp := func(oldEnd, newEnd int) {
		for ; o < oldEnd; o++ {
			script = append(script, Change{Remove, o, none})
		}
		for ; n < newEnd; n++ {
			script = append(script, Change{Add, none, n})
		}
	}
	for i, moved := range p.moved() {
		if moved || p.oldOf[i] == none {
			continue
		}
		catchUp(p.oldOf[i], i)
		op := Keep
		if old[o].gist != edited[n].gist {
			op = Edit
		}
		script = append(script, Change{op, o, n})
		o, n = o+1, n+1
	}
	catchUp(len(old), len(edited))
	return script
}
