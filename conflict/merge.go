package conflict

import "slices"

// View is a version of a transcript that a writer has read or submitted.
type View struct {
	Lines []Line
	// Submitted marks what the writer last submitted. Other views are reads.
	Submitted bool
	// Locked marks a read under a lock that the writer still holds.
	Locked bool
	// Borrowed marks a read by the writer's pipeline or child, not by itself.
	// What a save removes on the strength of it also goes to the copy.
	Borrowed bool
	// Followed marks a version that the file grew to while the writer had it open.
	// The writer may not have read that far.
	Followed bool
}

// Save is a finished rewrite of a transcript, and what is known of its writer.
type Save struct {
	Current, Submitted []Line
	// Views lists the writer's views, oldest first.
	Views []View
	// Known is the longest stored version that the submission starts with, or
	// nil. It matters only if there are no views.
	Known []Line
	// Appended holds the current lines beyond Known that the writer seems to have
	// appended itself. Those that it submits again are not new.
	Appended []Line
	// Doubt says that views were lost or that the save may be unfinished:
	// whatever it removes also goes to the copy.
	Doubt bool
	// NextOrigin is the origin of the first new line. Each new line advances
	// it by its length.
	NextOrigin uint64
}

// Outcome is what a save comes to.
type Outcome struct {
	// Result is the new version.
	Result []Run
	// Verbatim says that Result is exactly the submission.
	Verbatim bool
	// Unchanged says that Result is exactly the current version.
	Unchanged bool
	// Origins holds the identity of every submitted line. With them the
	// submission becomes the writer's view, and stored lines keep them.
	Origins    []uint64
	NextOrigin uint64
	// Copy is nil, or a complete transcript that holds all that was displaced or in doubt.
	Copy []Run
	Rule Rule
	// Base is the index of the base among the views, or -1.
	Base int
	// Added and Removed count messages against the current version. An edit counts as one of each.
	Added, Removed int
	// Withheld counts messages that the writer had read and left out, but that
	// stay because the read does not prove that it held them.
	Withheld int
}

// Merge works out what a writer changed against its base and applies that to
// the current version.
func Merge(save Save) Outcome {
	g := grammarOf(save.Submitted, save.Current)
	choice := g.chooseBase(save)
	m := g.merge(choice.base, save.Current, save.Submitted)

	out := Outcome{Rule: choice.rule, Base: choice.view, Verbatim: m.verbatim, Result: m.result()}
	out.Origins, out.NextOrigin = m.origins(choice.base, save.NextOrigin)
	if m.verbatim {
		out.Unchanged = slices.EqualFunc(save.Current, save.Submitted, sameBytes)
	} else {
		out.Unchanged = slices.Equal(out.Result, whole(FromCurrent, save.Current))
	}
	lost := m.lost()
	out.Added, out.Removed = m.added(), len(lost)
	if choice.rule == RuleConversation {
		out.Withheld = m.withheld(save.Views[len(save.Views)-1].Lines)
	}
	if m.clashed || (choice.unproven || save.Doubt) && len(lost) > 0 && (save.Doubt || !holdsAll(choice.witness, lost)) {
		out.Copy = whole(FromCurrent, save.Current)
	}
	if choice.rival != nil {
		out.Copy = g.copyOfDoubt(save, *choice.rival, out)
	}
	return out
}

func sameBytes(a, b Line) bool { return a.Sum == b.Sum && a.traits == b.traits }

// holdsAll reports whether a view has all these stored lines, as they are.
func holdsAll(view, lines []Line) bool {
	p := newPairing(len(lines), len(view))
	p.matchInOrder(keysOf(lines, view, func(l *Line) uint64 { return combine(l.Origin, l.gist) | 1 }))
	return !slices.Contains(p.newOf, none)
}

// copyOfDoubt returns the copy for a save that another view explains as well:
// the merge against that view, if it has more new messages.
func (g grammar) copyOfDoubt(save Save, rival View, out Outcome) []Run {
	other := g.merge(rival.Lines, save.Current, save.Submitted)
	if other.added() <= out.Added {
		return out.Copy
	}
	if out.Copy == nil || len(other.lost()) == 0 {
		return other.result()
	}
	parted := min(commonPrefix(rival.Lines, save.Submitted)+1, len(save.Submitted))
	both := whole(FromCurrent, save.Current)
	both.add(FromSubmitted, g.lastTurnStart(save.Submitted[:parted]), len(save.Submitted))
	return both
}
