package store

import "errors"

// restingJournals is how large the journals may stay while nothing is written.
const restingJournals = 1 << 20

// Rest gives back the space and stops the background work that a burst of commits
// has left, if none has come since it was last called. Call it every few seconds.
func (s *Store) Rest() error {
	s.mu.Lock()
	idle, large := s.written == s.restedAt, s.journals[0].size+s.journals[1].size > restingJournals
	s.restedAt = s.written
	s.mu.Unlock()
	if !idle || s.Room() != nil || !s.collecting.TryLock() {
		return nil
	}
	defer s.collecting.Unlock()
	if large {
		if err := s.drain(); err != nil {
			return err
		}
	}
	return s.pauseCommitter(func() error { return errors.Join(s.chunks.rest(), s.records.rest()) })
}
