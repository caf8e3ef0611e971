package store

import "bytes"

// putChunk stores data unless it is there already. The chunk that it returns has
// the size and height of shape. If parent is not a hole, data starts with its bytes.
func (s *Store) putChunk(data []byte, shape, parent ref) (ref, error) {
	chunk, err := s.putChunkAs(s.identify(data, shape.height), data, shape, parent)
	return chunk.ref, err
}

func (s *Store) putChunkAs(id chunkID, data []byte, shape, parent ref) (knownChunk, error) {
	if parent.deltas >= maxDeltas {
		parent = ref{}
	}
	// A delta is too small to be worth a search on disk.
	found, sound, err := s.findChunk(id, data, parent.hole())
	if sound || err != nil {
		return found, err
	}
	value := encodeChunk(id, data[parent.size:], parent)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitCommitter()
	// Of two that store the same bytes at once, the index could name only one,
	// and the other would never be collected.
	if twin, ok := s.known.Get(id); ok {
		s.collector.sawChunk(twin.ref)
		return twin, nil
	}
	// A damaged chunk is written again under its number, which mends every
	// version that holds it.
	r := found.ref
	if r.hole() {
		s.lastChunk++
		r = ref{number: s.lastChunk, size: shape.size, height: shape.height}
		if !parent.hole() {
			r.deltas = parent.deltas + 1
		}
	}
	s.stage(pair{chunkKey(r.number), value})
	s.stage(pair{indexEntry{id, r}.key(), r.append(nil)})
	s.known.Put(id, knownChunk{ref: r})
	s.collector.sawChunk(r)
	s.collector.sawChunk(parent)
	if len(s.unwritten) >= unwrittenLimit {
		// The chunk is staged either way, and the next commit reports a journal that
		// cannot be written. A builder gives up only when memory would run out.
		if err := s.writeEntry(); len(s.unwritten) >= pausedLimit {
			return knownChunk{ref: r}, err
		}
	}
	return knownChunk{ref: r}, nil
}

// knownChunk is a chunk that has been written or read back since the start.
type knownChunk struct {
	ref  ref
	next successor
}

// successor is the chunk that followed another when that was last written.
type successor struct {
	id   chunkID
	size int
}

func (s *Store) noteSuccessor(of chunkID, next successor) {
	s.known.Swap(of, func(known knownChunk) knownChunk { return knownChunk{known.ref, next} })
}

// findChunk returns the chunk with this id, and whether it reads back as data.
func (s *Store) findChunk(id chunkID, data []byte, onDisk bool) (chunk knownChunk, sound bool, err error) {
	for {
		s.mu.Lock()
		sweeps := s.sweeps
		known, ok := s.known.Get(id)
		s.collector.sawChunk(known.ref)
		s.mu.Unlock()
		if ok || !onDisk {
			return known, ok, nil
		}
		value, err := s.get(indexKey(id))
		if value == nil || err != nil {
			return knownChunk{}, false, err
		}
		r, _, err := parseRef(value)
		if err != nil {
			return knownChunk{}, false, err
		}
		stored, err := s.chunk(r)
		sound = err == nil && bytes.Equal(stored, data)
		if s.claim(id, r, sound, sweeps) {
			return knownChunk{ref: r}, sound, nil
		}
	}
}

// claim keeps r from the collector, unless a sweep may have taken it already.
func (s *Store) claim(id chunkID, r ref, sound bool, sweeps uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sweeps != sweeps {
		return false
	}
	if sound {
		s.collector.sawChunk(r)
		s.known.Put(id, knownChunk{ref: r})
	}
	return true
}
