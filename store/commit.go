package store

import (
	"errors"
	"fmt"
	"log/slog"
	"syscall"
	"time"
)

const (
	// syncDelay is how long a commit waits for a sync that nobody asks for.
	syncDelay = 300 * time.Millisecond

	// unwrittenLimit bounds the chunks that wait in memory for a commit.
	unwrittenLimit = 1 << 20
)

// Tx gathers changes to records. The zero value is ready to use.
type Tx struct {
	changes []pair
	err     error
}

// Empty reports whether nothing has been put or deleted.
func (tx *Tx) Empty() bool { return len(tx.changes) == 0 && tx.err == nil }

// Commit applies tx as one, and leaves it empty. When it returns nil, the
// changes survive the death of the process. When the journal cannot be written
// they are visible all the same, and go to disk with the next commit that works:
// callers never have to undo what they did in memory.
func (s *Store) Commit(tx *Tx) error {
	if tx.err != nil {
		return tx.err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitCommitter()
	for _, change := range tx.changes {
		s.stage(change)
		s.collector.sawRecord(change)
	}
	tx.changes = tx.changes[:0]
	return s.writeEntry()
}

// stage makes a change visible and queues it for the next journal entry.
func (s *Store) stage(change pair) {
	s.active.set(change)
	s.unwritten = appendChange(s.unwritten, change.key, change.value)
}

// writeEntry journals what is staged.
func (s *Store) writeEntry() error {
	if len(s.unwritten) == entryHeader {
		return nil
	}
	if err := s.appendEntry(); err != nil {
		return err
	}
	if s.active.weight >= batchLimit {
		s.handOver()
	}
	if !s.syncPlanned {
		s.syncPlanned = true
		s.syncTimer.Reset(syncDelay)
	}
	return nil
}

func (s *Store) appendEntry() error {
	sealed := sealEntry(s.unwritten, s.written+1, s.synced)
	err := s.active.journal.append(sealed)
	if errors.Is(err, syscall.ENOSPC) {
		s.space.releaseBallast()
		err = s.active.journal.append(sealed)
	}
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	s.written++
	s.active.journalled(s.written)
	s.space.spend(len(sealed))
	s.sinceCollect += int64(len(sealed))
	s.unwritten = sealed[:entryHeader]
	return nil
}

// Sync makes every commit so far survive a power cut. Callers that arrive while
// one sync runs share the next.
func (s *Store) Sync() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.writeEntry(); err != nil {
		return err
	}
	for wanted := s.written; s.synced < wanted && s.syncErr == nil; {
		if s.syncing {
			s.changed.Wait()
			continue
		}
		s.syncJournals()
	}
	return s.syncErr
}

// syncJournals releases mu while it waits for the disk.
func (s *Store) syncJournals() {
	var journals []*journal
	for _, b := range []*batch{s.leaving, s.active} {
		if b != nil && b.last > s.synced {
			journals = append(journals, b.journal)
		}
	}
	reached := s.written
	s.syncing = true
	s.mu.Unlock()
	var err error
	for _, j := range journals {
		err = errors.Join(err, j.sync())
	}
	s.mu.Lock()
	s.syncing = false
	s.changed.Broadcast()
	if err != nil {
		// The kernel reports a failed write-out once and forgets the pages, so
		// no later sync may claim success.
		s.syncErr = fmt.Errorf("sync the journal: %w", err)
		return
	}
	s.synced = reached
}

func (s *Store) syncInBackground() {
	s.mu.Lock()
	s.syncPlanned = false
	s.mu.Unlock()
	if err := s.Sync(); err != nil {
		slog.Error("commits are not reaching the disk", "error", err)
	}
}
