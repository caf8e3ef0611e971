package store

import "slices"

// A node of the tree ends after a child whose number says so, for the same reason
// as a chunk: equal runs of children then give equal nodes.
const (
	meanFanout = 16
	maxFanout  = 64
)

func endsNode(r ref) bool {
	const spread = 0x9e3779b97f4a7c15
	return (r.number*spread>>32)%meanFanout == 0
}

// children returns the refs in the node r.
func (s *Store) children(r ref) ([]ref, error) {
	data, err := s.chunk(r)
	if err != nil {
		return nil, err
	}
	return parseNode(r, data)
}

func parseNode(r ref, data []byte) (refs []ref, err error) {
	refs = make([]ref, 0, len(data)/6+1)
	var size int64
	for len(data) > 0 {
		var child ref
		if child, data, err = parseRef(data); err != nil {
			return nil, err
		}
		if child.height >= r.height {
			return nil, corruptf("node %d has a child as high as itself", r.number)
		}
		refs, size = append(refs, child), size+child.size
	}
	if size != r.size {
		return nil, corruptf("node %d has the wrong size", r.number)
	}
	return refs, nil
}

// treeWriter grows a tree at its right edge.
type treeWriter struct {
	s *Store
	// closed is a finished tree that all else follows. It is taken apart only
	// when a chunk is added, which most appends do not come to.
	closed ref
	open   [][]ref // the unfinished node at each height
}

// fits reports whether r can be added whole, without skipping lower refs.
func (t *treeWriter) fits(r ref) bool {
	return !slices.ContainsFunc(t.open[:min(int(r.height), len(t.open))], func(refs []ref) bool { return len(refs) > 0 })
}

func (t *treeWriter) add(r ref) error {
	if closed := t.closed; closed.size > 0 {
		t.closed = ref{}
		if err := t.reopen(closed); err != nil {
			return err
		}
	}
	for len(t.open) <= int(r.height) {
		t.open = append(t.open, nil)
	}
	refs := append(t.open[r.height], r) //nolint:gocritic // stored back below
	if len(refs) < maxFanout && (len(refs) < 2 || !endsNode(r)) {
		t.open[r.height] = refs
		return nil
	}
	t.open[r.height] = refs[:0]
	node, err := t.putNode(refs, r.height+1)
	if err != nil {
		return err
	}
	return t.add(node)
}

// reopen adds the tree r with the nodes of its right edge unfinished again.
func (t *treeWriter) reopen(r ref) error {
	if r.height == 0 {
		return t.add(r)
	}
	children, err := t.s.children(r)
	if err != nil {
		return err
	}
	for _, child := range children[:len(children)-1] {
		if err := t.add(child); err != nil {
			return err
		}
	}
	return t.reopen(children[len(children)-1])
}

// root returns the tree so far. More can be added afterwards.
func (t *treeWriter) root() (root ref, err error) {
	root = t.closed
	for height, refs := range t.open {
		if root.size > 0 {
			refs = append(slices.Clip(refs), root)
		}
		if len(refs) == 1 {
			root = refs[0]
		} else if len(refs) > 1 {
			if root, err = t.putNode(refs, uint8(height)+1); err != nil {
				return ref{}, err
			}
		}
	}
	return root, nil
}

func (t *treeWriter) putNode(children []ref, height uint8) (ref, error) {
	data := make([]byte, 0, 10*len(children))
	shape := ref{height: height}
	for _, child := range children {
		data, shape.size = child.append(data), shape.size+child.size
	}
	t.s.keepChunks(children)
	node, err := t.s.putChunk(data, shape, ref{})
	// A collector that began meanwhile takes the node for new, and does not look into it.
	t.s.keepChunks(children)
	if err == nil {
		t.s.plain.Put(node.number, data)
	}
	return node, err
}
