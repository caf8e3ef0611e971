package mediator

import (
	"time"

	"reasonix-mount/store"
)

type recoveryState struct{}

func (tx *txn) loadRecovery() error { return nil }

// These run with no lock held.

func (m *Mediator) beforeListing()               {}
func (m *Mediator) beforeRemoving()              {}
func (m *Mediator) recoveryTick(time.Time) error { return nil }

// These run inside the txn that makes the change, and must not release mu.
// A writer may be nil (the mediator, or unknown).

// displaced is given a whole file that holds what a save of f could not keep.
func (tx *txn) displaced(f *file, writer *process, content store.Content) {}

// rewriteInterrupted is given all that a rewrite of f had written when it was cut off.
func (tx *txn) rewriteInterrupted(f *file, writer *process, content store.Content) {}

// lineInterrupted is given half a line that is not, or no longer, in f.
func (tx *txn) lineInterrupted(f *file, writer *process, fragment store.Content) {}

// published follows each save and append of a merged file.
func (tx *txn) published(facts published) {}

// plainWritten follows each commit of a plain file or session log.
func (tx *txn) plainWritten(f *file, writer *process) {}

// nameAppeared follows a create, mkdir, link or rename by a process.
func (tx *txn) nameAppeared(dir *file, name string, f *file) {}

// nameRemoved precedes an unlink or rmdir (deleted), or a rename away.
func (tx *txn) nameRemoved(dir *file, name string, f *file, deleted bool) {}
