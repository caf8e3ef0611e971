package mediator

import (
	"bytes"
	"errors"
	"slices"
	"sync"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// merger works out one save, without mu.
type merger struct {
	m       *Mediator
	head    store.History
	current store.Snapshot
	views   []candidate
	// verbatim says that the submission must land byte for byte.
	verbatim bool
	plan     *savePlan
	buffers  []*[]conflict.Line
}

// lineBuffers spares each merge the clearing and collecting of its largest slices.
var lineBuffers = sync.Pool{New: func() any { return new([]conflict.Line) }}

// linesOf returns lines that are good until the merge ends.
func (mg *merger) linesOf(version store.Snapshot) (lines []conflict.Line, err error) {
	buf := lineBuffers.Get().(*[]conflict.Line) //nolint:forcetypeassert // the pool holds nothing else
	mg.buffers = append(mg.buffers, buf)
	*buf, err = mg.m.linesFrom((*buf)[:0], version, 0)
	return slices.Clip(*buf), err
}

func (mg *merger) run() error {
	defer func() {
		for _, buf := range mg.buffers {
			lineBuffers.Put(buf)
		}
	}()
	extends, err := mg.m.store.HasPrefix(mg.plan.content, mg.current.Content)
	if repairs := errors.Is(err, store.ErrCorrupt) && mg.plan.how == store.HowRepair; err != nil && !repairs {
		return err
	}
	switch {
	case !mg.plan.kind.merged(), err != nil:
		return mg.take(extends && err == nil)
	case mg.plan.kind == kindDocument:
		err = mg.mergeDocument(extends)
	default:
		err = mg.mergeTranscript(extends)
	}
	if errors.Is(err, errTooLarge) {
		if !mg.sawCurrent() && !extends {
			mg.plan.copy = mg.current.Content
		}
		return mg.take(extends)
	}
	return err
}

func (mg *merger) sawCurrent() bool {
	return len(mg.views) > 0 && !slices.ContainsFunc(mg.views, func(c candidate) bool {
		return c.borrowed || c.extended() || c.Snapshot.Content != mg.current.Content
	})
}

// take stores the submission without looking at its lines: those beyond the
// current version, or else all, are new.
func (mg *merger) take(extends bool) error { return mg.takeContent(mg.plan.content, extends) }

func (mg *merger) takeContent(content store.Content, extends bool) (err error) {
	plan, kept := mg.plan, store.Snapshot{}
	if extends {
		kept, plan.next.grew = mg.current, &growth{atEnd: true}
	}
	added := content.Size() - kept.Content.Size()
	plan.next.Content, plan.next.nextOrigin = content, mg.head.NextOrigin+uint64(added)
	if plan.unchanged = extends && added == 0; plan.unchanged {
		plan.view = mg.current
		return nil
	}
	if plan.kind == kindTranscript {
		plan.next.Lineage, err = mg.m.store.ContinueLineage(kept, mg.head.NextOrigin)
	}
	plan.view = plan.next.Snapshot
	return err
}

// onlyAdds reports whether a submission that starts with the current version has
// that as its base. This is the usual save, and it needs no parsing.
func (mg *merger) onlyAdds() (bool, error) {
	st, current := mg.m.store, mg.current.Content
	if start, err := lastLineStart(st, current); err != nil || start < current.Size() {
		return false, err
	}
	// Beside an older view, a read of the current version may have been a peek at
	// lines that the writer then happened to repeat. Only their text can tell.
	isCurrent := func(c candidate) bool { return c.Snapshot == mg.current && !c.extended() }
	return current.Size() == 0 || !slices.ContainsFunc(mg.views, func(c candidate) bool { return !isCurrent(c) }) ||
		slices.ContainsFunc(mg.views, func(c candidate) bool { return c.locked && isCurrent(c) }), nil
}

func (mg *merger) mergeTranscript(extends bool) (err error) {
	if extends {
		if onlyAdds, err := mg.onlyAdds(); err != nil {
			return err
		} else if !onlyAdds {
			return mg.mergeLines()
		}
		if mg.head.Revision > 0 {
			mg.plan.next.version.Added, err = countLines(mg.m.store, mg.plan.content, mg.current.Content.Size())
		}
		return errors.Join(err, mg.take(true))
	}
	return mg.mergeLines()
}

func (mg *merger) gather() (save conflict.Save, err error) {
	if err := mg.narrow(); err != nil {
		return save, err
	}
	save = conflict.Save{NextOrigin: mg.head.NextOrigin, Doubt: mg.plan.doubt}
	if save.Current, err = mg.linesOf(mg.current); err != nil {
		return save, err
	}
	if save.Submitted, err = mg.linesOf(store.Snapshot{Content: mg.plan.content}); err != nil {
		return save, err
	}
	for _, c := range mg.views {
		v, err := mg.viewOf(c, save.Current)
		if err != nil {
			return save, err
		}
		save.Views, save.Doubt = append(save.Views, v), save.Doubt || c.Incomplete
	}
	if len(mg.views) == 0 {
		err = mg.recall(&save)
	}
	return save, err
}

func (mg *merger) mergeLines() error {
	m, plan := mg.m, mg.plan
	save, err := mg.gather()
	if err != nil {
		return err
	}
	out := conflict.Merge(save)
	plan.facts = published{
		merged: !out.Verbatim, rule: out.Rule, withheld: out.Withheld,
		diskMessages: len(save.Current), submittedMessages: len(save.Submitted),
	}
	if out.Base >= 0 {
		plan.facts.baseRevision = mg.views[out.Base].revision
	}
	if plan.truncated && cutOff(save, out) {
		plan.interrupted = true
		return nil
	}
	displaced := out.Copy
	if mg.verbatim && !out.Verbatim {
		displaced = out.Result
		save.Views, save.Doubt = []conflict.View{{Lines: save.Current, Submitted: true}}, false
		out = conflict.Merge(save)
	}
	for i, origin := range out.Origins {
		save.Submitted[i].Origin = origin
	}
	current, submitted := side{mg.current.Content, save.Current}, side{plan.content, save.Submitted}
	if displaced != nil {
		kept, err := m.join(displaced, current, submitted)
		if err != nil {
			return err
		}
		plan.copy = kept.Content
	}
	if plan.view, err = m.withOrigins(submitted); err != nil {
		return err
	}
	plan.next = revision{Snapshot: plan.view, nextOrigin: out.NextOrigin, version: version{Added: out.Added, Removed: out.Removed}}
	if !out.Verbatim {
		if plan.unchanged = out.Unchanged; plan.unchanged {
			return nil
		}
		if plan.next.Snapshot, err = m.join(out.Result, current, submitted); err != nil {
			return err
		}
	}
	return mg.classify()
}

// cutOff reports whether a rewrite that would drop messages ends inside a value.
func cutOff(save conflict.Save, out conflict.Outcome) bool {
	endsTorn := func(lines []conflict.Line) bool {
		return len(lines) > 0 && lines[len(lines)-1].Torn() && !lines[len(lines)-1].Terminated()
	}
	dropped := out.Removed
	if endsTorn(save.Current) {
		dropped--
	}
	return dropped > 0 && endsTorn(save.Submitted)
}

func (m *Mediator) withOrigins(in side) (store.Snapshot, error) {
	var lineage lineageWriter
	var offset int64
	for _, line := range in.lines {
		lineage.add(offset, line.Origin)
		offset += line.Len
	}
	return lineage.snapshot(m.store, in.content)
}

// classify notes whether the result is the current version, or only adds to it.
func (mg *merger) classify() error {
	plan := mg.plan
	extends, err := mg.m.store.HasPrefix(plan.next.Content, mg.current.Content)
	if extends {
		plan.next.grew = &growth{atEnd: true}
		plan.unchanged = plan.next.Content.Size() == mg.current.Content.Size()
	}
	if plan.unchanged && !plan.facts.merged {
		plan.view = mg.current
	}
	return err
}

func (mg *merger) mergeDocument(extends bool) error {
	st, plan := mg.m.store, mg.plan
	same := extends && plan.content.Size() == mg.current.Content.Size()
	if same || mg.current.Content.Size() == 0 {
		return mg.take(extends)
	}
	if max(plan.content.Size(), mg.current.Content.Size()) > maxMergeLineSize {
		return errTooLarge
	}
	submitted, err := st.ReadAll(plan.content)
	if err != nil {
		return err
	}
	current, err := st.ReadAll(mg.current.Content)
	if err != nil {
		return err
	}
	if plan.truncated && conflict.ParseLine(submitted).Torn() && conflict.ParseLine(current).Valid() {
		plan.interrupted = true
		return nil
	}
	original, ok, err := mg.documentBase(submitted)
	if err != nil {
		return err
	}
	if !ok || bytes.Equal(original, current) {
		return mg.take(extends)
	}
	out := conflict.MergeDocument(original, current, submitted)
	merged, err := st.Put(out.Merged)
	if err != nil {
		return err
	}
	if out.Clash {
		plan.copy = mg.current.Content
	}
	plan.facts = published{merged: true, rule: conflict.RuleLatest}
	err = mg.takeContent(merged, bytes.Equal(out.Merged, current))
	plan.view = store.Snapshot{Content: plan.content}
	return err
}

// documentBase returns the latest view of a writer that has read the document.
// A borrowed view counts only if the submission is nearer to it.
func (mg *merger) documentBase(submitted []byte) (base []byte, ok bool, err error) {
	views := slices.DeleteFunc(slices.Clone(mg.views), func(c candidate) bool {
		return !c.Informed || c.Snapshot.Content.Size() > maxMergeLineSize
	})
	own := 0
	for i, c := range views {
		if !c.borrowed {
			own = i
		}
	}
	for _, c := range views[own:] {
		text, err := mg.m.store.ReadAll(c.Snapshot.Content)
		if err != nil {
			return nil, false, err
		}
		if !ok || conflict.DerivesFrom(submitted, text, base) {
			base, ok = text, true
		}
	}
	return base, ok, nil
}
