package mediator

import (
	"context"
	"errors"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// difference is a message that one of two versions has, and its index there.
type difference struct {
	index int32
	added bool
}

type comparison struct {
	before, after messageList
	differences   []difference
}

func (m *Mediator) compare(before, after edition) (c comparison, err error) {
	if c.before, err = m.messagesOf(before); err != nil {
		return c, err
	}
	if c.after, err = m.messagesOf(after); err != nil {
		return c, err
	}
	key := [2]editionKey{before.key(), after.key()}
	var known bool
	if c.differences, known = m.past.diffs.Get(key); !known {
		if c.differences, err = differences(c.before, c.after); err == nil {
			m.past.diffs.Put(key, c.differences)
		}
	}
	return c, err
}

func differences(before, after messageList) (found []difference, err error) {
	var first, last int // how many messages are the same at each end
	a, aStored := before.(storedLines)
	if b, bStored := after.(storedLines); aStored && bStored {
		if first, last, err = sameEnds(a, b); err != nil {
			return nil, err
		}
	}
	// Where one side has nothing more, there is nothing to align.
	if first+last == min(before.Len(), after.Len()) {
		for i := first; i < max(before.Len(), after.Len())-last; i++ {
			found = append(found, difference{int32(i), before.Len() < after.Len()})
		}
		return found, nil
	}
	var sides [2][]conflict.Line
	for side, messages := range []messageList{before, after} {
		for i := first; i < messages.Len()-last; i++ {
			raw, err := messages.Line(i)
			if err != nil {
				return nil, err
			}
			sides[side] = append(sides[side], conflict.ParseLine(raw))
		}
	}
	for _, change := range conflict.Diff(sides[0], sides[1]) {
		if change.Op == conflict.Remove || change.Op == conflict.Edit {
			found = append(found, difference{int32(first + change.Old), false})
		}
		if change.Op == conflict.Add || change.Op == conflict.Edit {
			found = append(found, difference{int32(first + change.New), true})
		}
	}
	return found, nil
}

// sameEnds returns how many messages at the start and at the end are known,
// from the chunks that they share, to be the same.
func sameEnds(a, b storedLines) (first, last int, err error) {
	prefix, prefixErr := a.store.CommonPrefix(a.content, b.content)
	x, xErr := a.extents()
	y, yErr := b.extents()
	if err := errors.Join(prefixErr, xErr, yErr); err != nil {
		return 0, 0, err
	}
	shorter := min(a.Len(), b.Len())
	for ; first < shorter; first++ {
		if end := min(a.spans[first].to, a.size); end > prefix || end != min(b.spans[first].to, b.size) {
			break
		}
	}
	shared := a.size // the offset in a from which it is as b ends
	for i, j := len(x)-1, len(y)-1; min(i, j) >= 0; i, j = i-1, j-1 {
		if x[i].Hole() || x[i].ID() != y[j].ID() || a.size-x[i].Offset != b.size-y[j].Offset {
			break
		}
		shared = x[i].Offset
	}
	for first+last < shorter && a.spans[a.Len()-1-last].from > shared {
		last++
	}
	return first, last, nil
}

func (s storedLines) extents() (extents []store.Extent, err error) {
	err = s.store.Extents(s.content, 0, s.size, func(e store.Extent) error {
		extents = append(extents, e)
		return nil
	})
	return extents, err
}

func (c comparison) count() (added, removed int) {
	for _, d := range c.differences {
		if d.added {
			added++
		}
	}
	return added, len(c.differences) - added
}

func (c comparison) describe(page api.Page) (api.List[api.Change], error) {
	selected := api.Paginate(c.differences, page)
	list := api.List[api.Change]{Items: make([]api.Change, len(selected.Items)), Total: selected.Total}
	for i, d := range selected.Items {
		op, side := api.Removed, c.before
		if d.added {
			op, side = api.Added, c.after
		}
		message, err := describeMessage(side, int(d.index))
		if err != nil {
			return list, err
		}
		list.Items[i] = api.Change{Op: op, Message: message}
	}
	return list, nil
}

// changes compares two contents of the file at p. Its caller must be inside holdContent.
func (m *Mediator) changes(p string, before, after store.Content, page api.Page) (list api.List[api.Change], added, removed int, err error) {
	c, err := m.compare(subject{path: p, node: store.Node{Content: before}}.current(), subject{path: p, node: store.Node{Content: after}}.current())
	if err != nil {
		return list, 0, 0, err
	}
	added, removed = c.count()
	list, err = c.describe(page)
	return list, added, removed, err
}

// Diff implements api.History.
func (m *Mediator) Diff(_ context.Context, req api.DiffRequest) (result api.DiffResult, err error) {
	defer m.holdContent()()
	after, err := m.findEdition(req.To)
	if err != nil {
		return result, err
	}
	var before edition
	if req.From.Path == "" {
		before, err = m.predecessorOf(after)
	} else {
		before, err = m.findEdition(req.From)
	}
	if err != nil {
		return result, err
	}
	c, err := m.compare(before, after)
	if err != nil {
		return result, err
	}
	result.From = api.Version{Path: before.name(), Revision: before.revision}
	result.To = api.Version{Path: after.name(), Revision: after.revision}
	result.List, err = c.describe(req.Page)
	return result, err
}
