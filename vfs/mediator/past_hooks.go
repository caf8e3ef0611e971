package mediator

import (
	"time"

	"reasonix-mount/store"
)

type pastState struct{}

func (tx *txn) loadPast() error { return nil }

// discard is given the record of a file that has lost its last name, with its history.
func (tx *txn) discard(dir *file, name string, was store.Node) { tx.dropHistory(was.History) }

// inTrash reports whether the newest trash entry of a name has this history.
func (m *Mediator) inTrash(at entryName, history uint64) bool { return false }

// undiscard takes that entry out again, leaving its versions: it was a save.
func (tx *txn) undiscard(at entryName, history uint64) {}

// expire runs every few seconds with no lock held.
func (m *Mediator) expire(now time.Time) error { return nil }
