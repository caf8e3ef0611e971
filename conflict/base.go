package conflict

import "slices"

// Rule says how the base of a save was found. The first that applies is used.
type Rule uint8

// The rules, in order.
const (
	RuleEmpty        Rule = iota + 1 // the file is empty: nothing to merge
	RuleLocked                       // a read under a lock that is still held
	RuleConversation                 // the view that best explains the submission
	RuleLatest                       // not a conversation: the latest view
	RulePipeline                     // a read by the writer's pipeline
	RuleKnown                        // no view, but it adds to a known version
	RuleBlind                        // no view: it replaces the file
)

// String returns a word for the audit log.
func (r Rule) String() string {
	names := [...]string{"none", "empty", "locked", "conversation", "latest", "pipeline", "known", "blind"}
	if int(r) >= len(names) {
		r = 0
	}
	return names[r]
}

// choice is a base, and how far it can be trusted.
type choice struct {
	rule Rule
	view int // index into Save.Views, or none
	base []Line

	// unproven says that the writer may not hold the base. Then what the save
	// removes goes to the copy, unless it is in witness, which it does hold.
	unproven bool
	witness  []Line

	// rival is a view that explains the submission as well, but leaves more of it new.
	rival *View
}

func (g grammar) chooseBase(save Save) choice {
	live := liveViews(save.Views)
	switch {
	case len(save.Current) == 0:
		return choice{rule: RuleEmpty, view: none}
	case len(live) > 0:
		return g.chooseView(save, live)
	case slices.ContainsFunc(save.Known, Line.StartsTurn) && startsWith(save.Submitted, save.Known) &&
		countMessages(save.Submitted[len(save.Known):]) > 0:
		return choice{rule: RuleKnown, view: none, base: slices.Concat(save.Known, resubmitted(save))}
	default:
		return choice{rule: RuleBlind, view: none, base: save.Current, unproven: true}
	}
}

// resubmitted leaves out the appended lines that the submission lacks: nothing is
// removed on a guess of who wrote it.
func resubmitted(save Save) []Line {
	left := map[uint64]int{}
	for _, line := range save.Submitted[len(save.Known):] {
		left[line.gist]++
	}
	return slices.DeleteFunc(slices.Clone(save.Appended), func(line Line) bool {
		left[line.gist]--
		return left[line.gist] < 0
	})
}

// liveViews returns the indexes of the last submission and of the reads since.
func liveViews(views []View) (live []int) {
	for i, view := range views {
		if view.Submitted {
			live = live[:0]
		}
		live = append(live, i)
	}
	return live
}

func (g grammar) chooseView(save Save, live []int) choice {
	locked, own := none, none
	for _, i := range live {
		if save.Views[i].Locked {
			locked = i
		}
		if view := save.Views[i]; !view.Borrowed && (!view.Followed || own == none) {
			own = i
		}
	}
	var c choice
	switch {
	case own == none:
		c.view = live[len(live)-1]
	case g.conversation:
		c = g.weighViews(save, live)
	default:
		// The writer's latest view stands unless a later borrowed or followed one explains more.
		c = choice{rule: RuleLatest, view: g.weighViews(save, live[slices.Index(live, own):]).view}
	}
	switch {
	case locked != none:
		c = choice{rule: RuleLocked, view: locked, unproven: g.conversation, witness: save.Views[c.view].Lines}
	case save.Views[c.view].Borrowed:
		c.rule, c.unproven, c.witness = RulePipeline, true, nil
	}
	c.base = save.Views[c.view].Lines
	return c
}
