package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// collector finds the chunks that nothing needs, while others go on writing.
// What they commit or reuse meanwhile is noted, and marked before each sweep.
type collector struct {
	s      *Store
	newest uint64        // later chunks were made while it ran, and stay
	live   bitset.BitSet // by chunk number

	// Guarded by Store.mu.
	records []pair
	chunks  []ref
}

func (c *collector) sawRecord(change pair) {
	if c != nil && change.value != nil {
		c.records = append(c.records, change)
	}
}

func (c *collector) sawChunk(r ref) {
	if c != nil && !r.hole() {
		c.chunks = append(c.chunks, r)
	}
}

func (s *Store) keepChunks(refs []ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range refs {
		s.collector.sawChunk(r)
	}
}

// sweepBatch bounds the chunks that one commit deletes.
const sweepBatch = 4096

// Collect condemns the chunks that no record holds, for Compact to erase, and returns how many bytes
// they stood for. It calls held once, after it has read the records: held must
// wait for the work that was under way when Collect began, and pass keep all
// content that lives only in memory. Any error leaves the rest undeleted.
func (s *Store) Collect(held func(keep func(Content)) error) (freed int64, err error) {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	c := &collector{s: s}
	s.mu.Lock()
	s.collector, s.sinceCollect = c, 0
	c.newest = s.lastChunk
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		s.collector = nil
		s.mu.Unlock()
	}()

	if err := s.scanRecords(c.markRecord); err != nil {
		return 0, fmt.Errorf("find what is in use: %w", err)
	}
	var inMemory []Content
	if err := held(func(content Content) { inMemory = append(inMemory, content) }); err != nil {
		return 0, err
	}
	for _, content := range inMemory {
		if err := c.markContent(content); err != nil {
			return 0, fmt.Errorf("find what is in use: %w", err)
		}
	}
	return c.sweep()
}

func (s *Store) scanRecords(visit func(pair) error) error {
	for letter := range recordTypes {
		table := string([]byte{letter})
		if err := s.scan(table, table, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) markRecord(p pair) error { return visitRecord(p, c.markContent) }

func (c *collector) markContent(content Content) error {
	return errors.Join(c.mark(content.body), c.mark(content.tail))
}

func (c *collector) mark(r ref) error {
	if r.hole() || c.live.Test(uint(r.number)) {
		return nil
	}
	c.live.Set(uint(r.number))
	if r.deltas > 0 {
		stored, err := c.s.storedChunk(r)
		if err != nil {
			return err
		}
		return c.mark(stored.parent)
	}
	if r.height == 0 {
		return nil
	}
	children, err := c.s.children(r)
	for _, child := range children {
		err = errors.Join(err, c.mark(child))
	}
	return err
}

func (c *collector) sweep() (freed int64, err error) {
	var dead []indexEntry
	table := string(rune(indexTable))
	err = c.s.scan(table, table, func(p pair) error {
		r, _, err := parseRef(p.value)
		if err == nil && len(p.key) > len(chunkID{}) && r.number <= c.newest && !c.live.Test(uint(r.number)) {
			dead = append(dead, indexEntry{chunkID([]byte(p.key[1:])), r})
		}
		return err
	})
	// A chunk is always newer than those it refers to. Deleting the newest first
	// leaves none that could be reused with a part missing, even after a crash.
	slices.SortFunc(dead, func(a, b indexEntry) int { return cmp.Compare(b.chunk.number, a.chunk.number) })
	for batch := range slices.Chunk(dead, sweepBatch) {
		if err != nil {
			break
		}
		var n int64
		n, err = c.delete(batch)
		freed += n
	}
	return freed, err
}

// catchUp marks what others have used, and returns holding Store.mu once there
// is nothing left to mark. New chunks need no marking: the old ones that they
// refer to were noted when they were made.
func (c *collector) catchUp() error {
	for {
		c.s.mu.Lock()
		c.s.awaitCommitter()
		records, chunks := c.records, c.chunks
		c.records, c.chunks = nil, nil
		var unmarked []ref
		note := func(refs ...ref) {
			for _, r := range refs {
				if !r.hole() && r.number <= c.newest && !c.live.Test(uint(r.number)) {
					unmarked = append(unmarked, r)
				}
			}
		}
		note(chunks...)
		var err error
		for _, p := range records {
			err = errors.Join(err, visitRecord(p, func(content Content) error {
				note(content.body, content.tail)
				return nil
			}))
		}
		if err == nil && len(unmarked) == 0 {
			return nil
		}
		c.s.mu.Unlock()
		for _, r := range unmarked {
			err = errors.Join(err, c.mark(r))
		}
		if err != nil {
			return err
		}
	}
}

func (c *collector) delete(candidates []indexEntry) (freed int64, err error) {
	if err := c.catchUp(); err != nil {
		return 0, err
	}
	s := c.s
	defer s.mu.Unlock()
	s.sweeps++
	s.tails.Clear()
	for _, e := range candidates {
		if c.live.Test(uint(e.chunk.number)) {
			continue
		}
		s.stage(pair{key: e.key()})
		s.stage(pair{deadKey(e.chunk.number), []byte{}})
		s.known.Remove(e.id)
		s.plain.Remove(e.chunk.number)
		if e.chunk.height == 0 {
			freed += e.chunk.size
		}
	}
	return freed, s.writeEntry()
}

// SinceCollect is how many bytes have been committed since Collect last ran,
// which bounds the garbage that overwriting has left.
func (s *Store) SinceCollect() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sinceCollect
}

// NoGarbageSince says that what was committed since SinceCollect was before has
// replaced nothing, so that it does not call for a Collect.
func (s *Store) NoGarbageSince(before int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sinceCollect = min(s.sinceCollect, before)
}
