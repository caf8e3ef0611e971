package store

// restingJournals is how large the journals may stay while nothing is written.
const restingJournals = 1 << 20

// Rest gives back the space that a burst of commits has left in the journals,
// if none has come since it was last called. Call it every second or so.
func (s *Store) Rest() error {
	s.mu.Lock()
	idle := s.written == s.restedAt && s.journals[0].size+s.journals[1].size > restingJournals
	s.restedAt = s.written
	s.mu.Unlock()
	if !idle || s.Room() != nil || !s.collecting.TryLock() {
		return nil
	}
	defer s.collecting.Unlock()
	return s.drain()
}
