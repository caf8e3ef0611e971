package store

import (
	"bytes"

	"github.com/zeebo/xxh3"
)

// tailKeyBytes is how much of its start a tail is recognised by.
const tailKeyBytes = 256

// putTail stores the last chunk of some content as a delta on the tail that it
// extends. A save through a new temporary file does not say which that is, so
// recent tails are remembered by how they start.
func (s *Store) putTail(data []byte, extended ref) (ref, error) {
	key := xxh3.Hash(data[:min(len(data), tailKeyBytes)])
	if extended.hole() {
		recent := s.claimTail(key)
		if old, ok := s.plain.Get(recent.number); ok && bytes.HasPrefix(data, old) {
			extended = recent
		}
	}
	if extended.size < tailKeyBytes {
		extended = ref{}
	}
	tail, err := s.putChunk(data, ref{size: int64(len(data))}, extended)
	if err != nil {
		return ref{}, err
	}
	s.plain.Remove(extended.number)
	s.plain.Put(tail.number, data)
	s.tails.Put(key, tail)
	return tail, nil
}

// claimTail returns the recent tail under key, if any, and keeps it from the collector.
func (s *Store) claimTail(key uint64) ref {
	s.mu.Lock()
	defer s.mu.Unlock()
	recent, _ := s.tails.Get(key)
	s.collector.sawChunk(recent)
	return recent
}
