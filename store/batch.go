package store

import (
	"encoding/binary"
	"slices"
	"strings"
)

// A change is one key set or deleted:
//
//	key length uvarint | key | value length + 1 uvarint (0 deletes) | value
//
// The key's first byte names its table.
func appendChange(buf []byte, key string, value []byte) []byte {
	buf = append(binary.AppendUvarint(buf, uint64(len(key))), key...)
	if value == nil {
		return append(buf, 0)
	}
	return append(binary.AppendUvarint(buf, uint64(len(value))+1), value...)
}

func parseChanges(data []byte) ([]pair, error) {
	var changes []pair
	for len(data) > 0 {
		keyLen, n := binary.Uvarint(data)
		if n <= 0 || keyLen == 0 || keyLen > uint64(len(data)-n) {
			return nil, corruptf("a journal entry has a bad key")
		}
		change := pair{key: string(data[n : n+int(keyLen)])}
		data = data[n+int(keyLen):]
		valueLen, n := binary.Uvarint(data)
		if n <= 0 || valueLen > uint64(len(data)-n)+1 {
			return nil, corruptf("a journal entry has a bad value")
		}
		data = data[n:]
		if valueLen > 0 {
			change.value, data = data[:valueLen-1], data[valueLen-1:]
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// batch holds what one journal says and Badger does not know yet, by table. A
// key that is set many times reaches Badger once.
type batch struct {
	journal *journal
	tables  map[byte]map[string][]byte
	first   uint64 // the numbers of its first and last entries
	last    uint64
	weight  int // roughly the memory that it takes
}

func newBatch(j *journal) *batch {
	return &batch{journal: j, tables: map[byte]map[string][]byte{}}
}

func (b *batch) set(change pair) {
	table := b.tables[change.key[0]]
	if table == nil {
		table = map[string][]byte{}
		b.tables[change.key[0]] = table
	}
	table[change.key] = change.value
	b.weight += len(change.key) + len(change.value) + 32
}

func (b *batch) journalled(number uint64) {
	if b.first == 0 {
		b.first = number
	}
	b.last = number
}

func (b *batch) get(key string) (value []byte, known bool) {
	if b == nil {
		return nil, false
	}
	value, known = b.tables[key[0]][key]
	return value, known
}

// collect copies the changes under prefix, from the key start on.
func (b *batch) collect(into map[string][]byte, prefix, start string) {
	if b == nil {
		return
	}
	for key, value := range b.tables[prefix[0]] {
		if strings.HasPrefix(key, prefix) && key >= start {
			into[key] = value
		}
	}
}

func sortedPairs(changes map[string][]byte) []pair {
	pairs := make([]pair, 0, len(changes))
	for key, value := range changes {
		pairs = append(pairs, pair{key, value})
	}
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.key, b.key) })
	return pairs
}
