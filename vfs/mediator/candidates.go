package mediator

import (
	"cmp"
	"slices"
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// candidate is a view that may be the base of a save.
type candidate struct {
	view
	borrowed bool
	// appended holds, from AppendedFrom on, lines that extend the view.
	appended store.Snapshot
}

func (c candidate) extended() bool { return c.appended.Content.Size() > c.AppendedFrom }

// candidates returns the views that may be the base of sub, oldest first.
func (m *Mediator) candidates(f *file, sub submission) (found []candidate) {
	if sub.base != nil {
		return []candidate{{view: view{View: store.View{Snapshot: *sub.base, Submitted: true, Informed: true}}}}
	}
	s := m.story(f)
	if w := s.writers[sub.writer]; w != nil {
		for _, v := range w.views {
			if sub.saw == 0 || v.stamp <= sub.saw || v.Submitted {
				found = append(found, candidate{view: v, appended: w.appended})
			}
		}
	}
	if read := s.pipelineRead(sub, len(found) > 0); read != nil {
		found = append(found, candidate{view: view{View: store.View{Snapshot: read.Snapshot, Informed: true}}, borrowed: true})
	}
	if sub.startedFrom != nil {
		found = append(found, candidate{view: view{View: store.View{Snapshot: *sub.startedFrom, Informed: true}}, borrowed: true})
	}
	// A borrowed view adds nothing to an equal one of the writer's own.
	return slices.DeleteFunc(slices.Clone(found), func(c candidate) bool {
		return c.borrowed && slices.ContainsFunc(found, func(own candidate) bool {
			return !own.borrowed && !own.extended() && own.Snapshot == c.Snapshot
		})
	})
}

// pipelineRead returns the latest recent read by a relative of the writer. One
// that has views of its own borrows only from its children, as a shell does: its
// siblings are other agents.
func (s *story) pipelineRead(sub submission, hasOwn bool) (latest *view) {
	writer := sub.writer
	if !writer.known() {
		return nil
	}
	var since time.Time
	if hasOwn {
		since = s.writers[writer].savedAt
	}
	for p, w := range s.writers {
		related := p.descendsFrom(writer) || !hasOwn && (p.Parent == writer.Parent || p.PID == writer.Parent)
		if !related || p == writer {
			continue
		}
		for i, v := range slices.Backward(w.views) {
			if sub.saw != 0 && v.stamp > sub.saw {
				continue
			}
			if time.Since(v.readAt) < pipelineMemory && v.readAt.After(since) && (latest == nil || v.readAt.After(latest.readAt)) {
				latest = &w.views[i]
			}
			break
		}
	}
	return latest
}

// maxCompared bounds the views that one save is compared with line by line.
const maxCompared = 8

// narrow drops the views that cannot be the base, and then if need be the least
// likely ones, which puts the save in doubt.
func (mg *merger) narrow() error {
	if len(mg.views) <= 2 {
		return nil
	}
	st := mg.m.store
	shared := map[uint64]int64{}
	var held int64 // the longest read that the submission starts with
	for _, c := range mg.views {
		n, err := st.CommonPrefix(mg.plan.content, c.Snapshot.Content)
		if err != nil {
			return err
		}
		if shared[c.stamp] = n; n == c.Snapshot.Content.Size() && !c.borrowed && !c.extended() {
			held = max(held, n)
		}
	}
	first, last := mg.views[0], mg.views[len(mg.views)-1]
	essential := func(c candidate) bool {
		return c.stamp == first.stamp || c.stamp == last.stamp || c.borrowed || c.locked
	}
	mg.views = slices.DeleteFunc(mg.views, func(c candidate) bool {
		size := c.Snapshot.Content.Size()
		return !essential(c) && !c.extended() && shared[c.stamp] == size && size < held
	})
	if len(mg.views) <= maxCompared {
		return nil
	}
	likely := slices.Clone(mg.views)
	slices.SortStableFunc(likely, func(a, b candidate) int { return cmp.Compare(shared[b.stamp], shared[a.stamp]) })
	mg.views = slices.DeleteFunc(mg.views, func(c candidate) bool {
		return !essential(c) && !slices.ContainsFunc(likely[:maxCompared], func(l candidate) bool { return l.stamp == c.stamp })
	})
	mg.plan.doubt = true
	return nil
}

func (mg *merger) viewOf(c candidate, current []conflict.Line) (v conflict.View, err error) {
	v = conflict.View{Lines: current, Submitted: c.Submitted, Locked: c.locked, Borrowed: c.borrowed, Followed: c.Followed}
	if c.Snapshot != mg.current {
		if v.Lines, err = mg.linesOf(c.Snapshot); err != nil {
			return v, err
		}
	}
	if !c.extended() {
		return v, nil
	}
	appended, err := mg.m.linesOf(c.appended)
	for skipped := int64(0); len(appended) > 0 && skipped < c.AppendedFrom; appended = appended[1:] {
		skipped += appended[0].Len
	}
	v.Lines = slices.Concat(v.Lines, appended)
	return v, err
}
