package store

import (
	"bytes"
	"errors"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/y"
)

// Chunks are not deleted with tombstones: Badger would rewrite every table between
// the first and the last of them in one go, which takes as much free space as the
// store itself. They are dropped from a table or two at a time instead.
const (
	dropBytes = 12 << 20
	dropKeys  = 2048 // Badger compares each key that it rewrites with each of these
)

// Compact gives the space of deleted records and collected chunks back. When it
// returns, the chunks' bytes are in none of the store's files.
func (s *Store) Compact() error {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	if err := s.drain(); err != nil {
		return err
	}
	var dead [][]byte
	table := string(rune(deadTable))
	err := s.scan(table, table, func(p pair) error {
		dead = append(dead, []byte(chunkKey(Key(p.key[1:]).Number(0))))
		return nil
	})
	for err == nil && len(dead) > 0 {
		var dropped int
		err = s.pauseCommitter(func() (err error) {
			dropped, err = s.dropChunks(dead)
			return err
		})
		dead = dead[dropped:]
	}
	return errors.Join(err, s.pauseCommitter(func() error {
		// Records can wait for a day with more room; they hold no text.
		if s.space.free() < roomForBatch+2*s.records.size() {
			return nil
		}
		return s.records.compact()
	}))
}

// dropChunks erases as many of the sorted keys as one step allows.
func (s *Store) dropChunks(keys [][]byte) (dropped int, err error) {
	if !s.space.fitsBatch() {
		return 0, ErrFull
	}
	keys = s.chunks.oneStep(keys[:min(len(keys), dropKeys)])
	if err := s.chunks.drop(keys); err != nil {
		return 0, err
	}
	done := make([]pair, len(keys))
	for i, key := range keys {
		done[i].key = deadKey(Key(key[1:]).Number(0))
	}
	return len(keys), s.records.write(done)
}

// oneStep returns those of the sorted keys that lie in the first tables that hold any.
func (d *database) oneStep(keys [][]byte) [][]byte {
	tables := d.db.Tables()
	slices.SortFunc(tables, func(a, b badger.TableInfo) int { return bytes.Compare(a.Left, b.Left) })
	var size int
	for _, t := range tables {
		first, _ := slices.BinarySearchFunc(keys, y.ParseKey(t.Left), bytes.Compare)
		if first == len(keys) || bytes.Compare(keys[first], y.ParseKey(t.Right)) > 0 {
			continue
		}
		if size += int(t.OnDiskSize); size > dropBytes && first > 0 {
			return keys[:first]
		}
	}
	return keys
}

// drop rewrites the tables that hold the keys, and flushes the memtable, without them.
func (d *database) drop(keys [][]byte) (err error) {
	defer catchDamage(&err)
	return d.db.DropPrefix(keys...)
}

func (d *database) size() (size int64) {
	for _, level := range d.db.Levels() {
		size += level.Size
	}
	return size
}

// compact removes deleted values from the files. Closing is the one way to
// make Badger flush its memtable and drop the log behind it.
func (d *database) compact() error {
	if err := d.reopen(); err != nil {
		return err
	}
	return d.db.Flatten(1)
}
