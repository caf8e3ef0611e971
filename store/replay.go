package store

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
)

// replay opens the journals and takes in the entries that Badger lacks.
func (s *Store) replay() error {
	var contents [2][]byte
	for i, name := range journalFiles {
		file, err := os.OpenFile(filepath.Join(s.dir.Name(), name), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		s.journals[i] = &journal{file: file}
		if contents[i], err = s.journals[i].readAll(); err != nil {
			return err
		}
	}
	s.active = newBatch(s.journals[0])
	for range s.journals {
		next := slices.IndexFunc(contents[:], func(data []byte) bool {
			e, ok := parseEntry(data)
			return ok && e.number == s.written+1
		})
		if next < 0 {
			break
		}
		if s.active.last > 0 {
			s.leaving = s.active
		}
		s.active = newBatch(s.journals[next])
		if err := s.replayJournal(contents[next]); err != nil {
			return err
		}
	}
	for i, j := range s.journals {
		if lastSynced(contents[i][j.end:]) > s.written {
			return corruptf("commit %d was on disk and is now unreadable", s.written+1)
		}
	}
	// Entries that a power cut stranded behind a gap would otherwise come to
	// life when their numbers are used again.
	for _, j := range s.journals {
		if err := j.cut(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) replayJournal(data []byte) error {
	j := s.active.journal
	for {
		e, ok := parseEntry(data[j.end:])
		if !ok || e.number != s.written+1 {
			return nil
		}
		changes, err := parseChanges(e.changes)
		if err != nil {
			return err
		}
		for _, change := range changes {
			s.active.set(change)
			if change.key[0] == chunkTable && len(change.key) == 9 {
				s.lastChunk = max(s.lastChunk, binary.BigEndian.Uint64([]byte(change.key[1:])))
			}
		}
		s.written++
		s.active.journalled(s.written)
		s.sinceCollect += int64(e.size)
		j.end += int64(e.size)
	}
}
