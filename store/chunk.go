package store

import (
	"slices"
	"sync"

	"github.com/minio/minlz"
	"github.com/zeebo/xxh3"
)

// A chunk is stored under its number as
//
//	id [16]byte | flags u8 | parent ref, if it is a delta | bytes
//
// The id is the hash of the chunk's plain bytes. A delta holds only what follows
// its parent's bytes, so an append does not write the file's tail again. The
// index maps each id to its chunk.
const (
	chunkTable = 'c'
	indexTable = 'i'
	deadTable  = 'x' // collected chunks that are still on disk

	flagCompressed = 1
	flagDelta      = 2

	maxDeltas = 32

	// Less than this saves too little to be worth the time.
	minCompressed      = 256
	minCompressedDelta = 2048
)

type chunkID [16]byte

func chunkKey(number uint64) string { return string(rune(chunkTable)) + string(KeyOf(number)) }
func deadKey(number uint64) string  { return string(rune(deadTable)) + string(KeyOf(number)) }
func indexKey(id chunkID) string    { return string(rune(indexTable)) + string(id[:]) }

type indexEntry struct {
	id    chunkID
	chunk ref
}

// key lets several deltas have one id, since they are stored without a search.
func (e indexEntry) key() string {
	if e.chunk.deltas > 0 {
		return indexKey(e.id) + string(KeyOf(e.chunk.number))
	}
	return indexKey(e.id)
}

// identify hashes with the store's own seed, so that no text can be prepared to
// collide. The height keeps a tree node apart from file bytes that equal it.
func (s *Store) identify(data []byte, height uint8) chunkID {
	return xxh3.Hash128Seed(data, s.seed+uint64(height)).Bytes()
}

func encodeChunk(id chunkID, data []byte, parent ref) []byte {
	value := append(make([]byte, 0, 48), id[:]...)
	value = append(value, 0)
	worthCompressing := minCompressed
	if !parent.hole() {
		value[len(id)] |= flagDelta
		value = parent.append(value)
		worthCompressing = minCompressedDelta
	}
	if len(data) >= worthCompressing {
		buf := compressBuffers.Get().(*[]byte) //nolint:forcetypeassert // the pool holds nothing else
		defer compressBuffers.Put(buf)
		if packed, err := minlz.Encode(*buf, data, minlz.LevelFastest); err == nil && len(packed) < len(data) {
			value[len(id)] |= flagCompressed
			return slices.Concat(value, packed)
		}
	}
	return slices.Concat(value, data)
}

var compressBuffers = sync.Pool{New: func() any { return new(make([]byte, minlz.MaxEncodedLen(maxChunk))) }}

type storedChunk struct {
	id         chunkID
	parent     ref
	compressed bool
	payload    []byte
}

func parseChunk(number uint64, value []byte) (c storedChunk, err error) {
	if len(value) <= len(c.id) {
		return c, corruptf("chunk %d is missing", number)
	}
	flags := value[len(c.id)]
	c = storedChunk{id: chunkID(value), compressed: flags&flagCompressed != 0, payload: value[len(c.id)+1:]}
	if flags&flagDelta != 0 {
		c.parent, c.payload, err = parseRef(c.payload)
		if err == nil && (c.parent.hole() || c.parent.number >= number) {
			err = corruptf("chunk %d has a bad parent", number)
		}
	}
	return c, err
}

func (c storedChunk) plain() ([]byte, error) {
	if !c.compressed {
		return c.payload, nil
	}
	if size, err := minlz.DecodedLen(c.payload); err != nil || size > maxChunk {
		return nil, corruptf("a chunk has a bad length")
	}
	data, err := minlz.Decode(nil, c.payload)
	if err != nil {
		return nil, corruptf("%w", err)
	}
	return data, nil
}

func (s *Store) storedChunk(r ref) (storedChunk, error) {
	value, err := s.get(chunkKey(r.number))
	if err != nil {
		return storedChunk{}, err
	}
	return parseChunk(r.number, value)
}

// chunk returns the verified bytes of r. Callers must not change them.
func (s *Store) chunk(r ref) ([]byte, error) {
	if data, ok := s.plain.Get(r.number); ok {
		return data, nil
	}
	data, err := s.loadChunk(r)
	if err != nil {
		return nil, err
	}
	s.plain.Put(r.number, data)
	return data, nil
}

// loadChunk is chunk without the cache.
func (s *Store) loadChunk(r ref) (data []byte, err error) {
	defer func() {
		if err != nil {
			s.known.Clear() // or new content would be made to share the damage
		}
	}()
	var id chunkID
	var pieces [][]byte
	for link := r; !link.hole() && len(pieces) <= maxDeltas; {
		stored, err := s.storedChunk(link)
		if err != nil {
			return nil, err
		}
		if data, err = stored.plain(); err != nil {
			return nil, err
		}
		if link == r {
			id = stored.id
		}
		pieces, link = append(pieces, data), stored.parent
	}
	if len(pieces) > 1 {
		slices.Reverse(pieces)
		data = slices.Concat(pieces...)
	}
	if s.identify(data, r.height) != id || r.height == 0 && int64(len(data)) != r.size {
		return nil, corruptf("chunk %d fails its checksum", r.number)
	}
	return slices.Clip(data), nil // what lies behind it may be another chunk
}
