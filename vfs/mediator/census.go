package mediator

import (
	"fmt"

	"reasonix-mount/store"
)

// nodeCounter says how many nodes the store should have. A compaction that meets
// a damaged block drops records without a word, and write-back would take their
// files for deleted.
const nodeCounter = "nodes"

// countNode is called as the record of f is written or deleted.
func (m *Mediator) countNode(f *file) {
	switch {
	case f.stored && f.removed():
		m.storedNodes--
	case !f.stored && !f.removed():
		m.storedNodes++
	}
	f.stored = !f.removed()
}

func (m *Mediator) verifyNodeCount(loaded []*file) error {
	for _, f := range loaded {
		m.countNode(f)
	}
	want, _, err := store.Counters.Get(m.store, nodeCounter)
	if err == nil && want != m.storedNodes {
		err = fmt.Errorf("%w: it should have %d files, and has %d", store.ErrCorrupt, want, m.storedNodes)
	}
	return err
}
