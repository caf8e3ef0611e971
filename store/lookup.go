package store

// get returns the newest value under key, or nil.
func (s *Store) get(key string) ([]byte, error) {
	s.mu.Lock()
	value, known := s.active.get(key)
	if !known {
		value, known = s.leaving.get(key)
	}
	s.mu.Unlock()
	switch {
	case known:
		return value, nil
	case key[0] == chunkTable:
		return s.chunks.get([]byte(key))
	default:
		return s.records.get([]byte(key))
	}
}

// scan visits the records under prefix from the key start on, with journalled
// changes laid over what Badger holds. It holds no lock while it visits.
func (s *Store) scan(prefix, start string, visit func(pair) error) error {
	changes := map[string][]byte{}
	s.mu.Lock()
	s.leaving.collect(changes, prefix, start)
	s.active.collect(changes, prefix, start)
	s.mu.Unlock()
	recent := sortedPairs(changes)

	var stored []pair
	// Pages start small, because many scans want only their first few records.
	for limit, more := 16, true; ; {
		if len(stored) == 0 && more {
			var err error
			if stored, err = s.records.page(prefix, start, limit); err != nil {
				return err
			}
			if more = len(stored) == limit; more {
				start, limit = stored[limit-1].key+"\x00", min(4*limit, 1024)
			}
		}
		var next pair
		switch {
		case len(recent) == 0 && len(stored) == 0:
			return nil
		case len(recent) == 0 || len(stored) > 0 && stored[0].key < recent[0].key:
			next, stored = stored[0], stored[1:]
		default:
			next, recent = recent[0], recent[1:]
			if len(stored) > 0 && stored[0].key == next.key {
				stored = stored[1:]
			}
		}
		if next.value == nil {
			continue
		}
		if err := visit(next); err != nil {
			return err
		}
	}
}
