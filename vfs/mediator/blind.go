package mediator

import (
	"cmp"
	"slices"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// A writer without views may still have a past in the file's history: a version
// that its save starts with, and lines that it has appended.

// ownAppend is a stretch of origins that the writer of a save has appended.
type ownAppend struct{ from, to uint64 }

// recall fills in what the history knows of a save whose writer has no view.
func (mg *merger) recall(save *conflict.Save) error {
	known, appends, err := mg.searchHistory()
	if err != nil || known.Size == 0 {
		return err
	}
	version, err := mg.m.store.VersionOf(mg.head, mg.current, known)
	if err != nil {
		return err
	}
	if save.Known, err = mg.linesOf(version); err != nil || len(appends) == 0 {
		return err
	}
	inKnown := make(map[uint64]bool, len(save.Known))
	for _, line := range save.Known {
		inKnown[line.Origin] = true
	}
	for _, line := range save.Current {
		i, _ := slices.BinarySearchFunc(appends, line.Origin, func(a ownAppend, origin uint64) int { return cmp.Compare(a.to-1, origin) })
		if i < len(appends) && appends[i].from <= line.Origin && !inKnown[line.Origin] {
			save.Appended = append(save.Appended, line)
		}
	}
	return nil
}

// searchHistory returns the longest kept version that the submission starts with,
// and the writer's appends in order.
func (mg *merger) searchHistory() (best store.Version, appends []ownAppend, err error) {
	st := mg.m.store
	var previous store.Version
	var run store.Snapshot
	var shared int64
	var spans []store.Span
	err = store.Versions.Scan(st, store.KeyOf(mg.head.ID), func(_ store.Key, v store.Version) (err error) {
		defer func() { previous = v }()
		if v.Run != previous.Run {
			if run, err = st.RunOf(mg.head, mg.current, v.Run); err != nil {
				return err
			}
			shared, err = st.CommonPrefix(mg.plan.content, run.Content)
			spans = nil
		} else if v.How == store.HowAppend && mg.plan.writer.is(v.PID) && v.Size > previous.Size {
			if spans == nil {
				spans, err = st.Spans(run.Lineage)
				spans = slices.Insert(spans, 0, store.Span{})
			}
			for len(spans) > 1 && spans[1].Offset <= previous.Size {
				spans = spans[1:]
			}
			appends = append(appends, ownAppend{spans[0].OriginAt(previous.Size), spans[0].OriginAt(v.Size)})
		}
		if v.Size <= shared && v.Size >= best.Size {
			best = v
		}
		return err
	})
	return best, appends, err
}
