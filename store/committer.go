package store

import (
	"errors"
	"fmt"
	"log/slog"

	"golang.org/x/sync/errgroup"
)

// batchLimit is the weight at which a batch moves into Badger.
const batchLimit = 4 << 20

// pausedLimit is how far a batch may grow while the committer is paused.
const pausedLimit = 48 << 20

// awaitCommitter holds writers back while they outrun Badger, which bounds the
// memory that batches take.
func (s *Store) awaitCommitter() {
	for s.moving && s.active.weight >= batchLimit && (!s.paused || s.active.weight >= pausedLimit) {
		s.changed.Wait()
	}
}

// handOver starts to move a batch into Badger, unless one is on its way or the
// disk has no room: the journal then just grows. Nothing may be staged.
func (s *Store) handOver() {
	if s.moving || !s.space.fitsBatch() {
		return
	}
	if s.leaving == nil {
		next := s.journals[0]
		if next == s.active.journal {
			next = s.journals[1]
		}
		next.end = 0
		s.leaving, s.active = s.active, newBatch(next)
	}
	s.moving = true
	go s.move(s.leaving, s.stateAfter(s.leaving))
}

func (s *Store) move(b *batch, after state) {
	err := s.writeBatch(b, after)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moving, s.moveErr = false, err
	s.changed.Broadcast()
	if err != nil {
		slog.Error("commits stay in the journal", "error", err)
		return
	}
	s.leaving = nil
}

// writeBatch may be cut short at any point: the state is written last, and until
// then the next start replays the journal over whatever arrived.
func (s *Store) writeBatch(b *batch, after state) error {
	if err := s.Sync(); err != nil {
		return err
	}
	var records []pair
	for table, changes := range b.tables {
		if table != chunkTable {
			records = append(records, sortedPairs(changes)...)
		}
	}
	// Each mostly waits for the disk, so they overlap well.
	var writing errgroup.Group
	writing.Go(func() error { return s.chunks.write(sortedPairs(b.tables[chunkTable])) })
	if err := errors.Join(s.records.write(records), writing.Wait()); err != nil {
		return fmt.Errorf("write to the database: %w", err)
	}
	return s.writeState(after)
}

// drain moves all commits so far into Badger and erases them from the journals.
func (s *Store) drain() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.writeEntry(); err != nil {
		return err
	}
	wanted := s.written
	holds := func(b *batch) bool { return b != nil && b.journal.end > 0 && b.first <= wanted }
	for holds(s.leaving) || holds(s.active) {
		if !s.moving {
			if err := s.writeEntry(); err != nil {
				return err
			}
			if s.handOver(); !s.moving {
				return ErrFull
			}
		}
		s.changed.Wait()
		if !s.moving && s.moveErr != nil {
			return s.moveErr
		}
	}
	for _, j := range s.journals {
		if j != s.active.journal && (s.leaving == nil || j != s.leaving.journal) {
			j.end = 0
		}
		if err := j.cut(); err != nil {
			return err
		}
	}
	return nil
}

// pauseCommitter gives work the sole right to write to Badger and to reopen it.
func (s *Store) pauseCommitter(work func() error) error {
	s.mu.Lock()
	for s.moving {
		s.changed.Wait()
	}
	s.moving, s.paused = true, true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.moving, s.paused = false, false
		s.changed.Broadcast()
	}()
	return work()
}
