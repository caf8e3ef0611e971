package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"

	"github.com/fxamacker/cbor/v2"
)

// Records are CBOR. Strings are stored as bytes, since file names need not be UTF-8.
var (
	encoder = must(cbor.EncOptions{
		String: cbor.StringToByteString,
		Time:   cbor.TimeRFC3339Nano,
	}.EncMode())
	decoder = must(cbor.DecOptions{
		ByteStringToString:  cbor.ByteStringToStringAllowed,
		ByteStringToTime:    cbor.ByteStringToTimeAllowed,
		FieldNameByteString: cbor.FieldNameByteStringAllowed,
		MaxArrayElements:    1 << 24,
		MaxMapPairs:         1 << 24,
	}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Key names a record in its table. Scans run in the order of the keys' bytes.
type Key string

// KeyOf joins numbers into a key that sorts as they do. A shorter list gives a
// prefix of the key of a longer one.
func KeyOf(numbers ...uint64) Key {
	buf := make([]byte, 0, 32)
	for _, n := range numbers {
		buf = binary.BigEndian.AppendUint64(buf, n)
	}
	return Key(buf)
}

// Number returns the i-th number that KeyOf was given, or 0 if there is none.
func (k Key) Number(i int) uint64 {
	if len(k) < 8*(i+1) {
		return 0
	}
	return binary.BigEndian.Uint64([]byte(k[8*i : 8*i+8]))
}

// Table holds records of type T. Any Content in a record's exported fields is
// kept alive by that record. A record should stay below 100 KB: what can grow
// belongs in a Content or in records of its own.
type Table[T any] struct{ prefix string }

// recordTypes lets the collector and Check read every table.
var recordTypes = map[byte]reflect.Type{}

// newTable declares a table. Its letter is part of the format.
func newTable[T any](letter byte) Table[T] {
	if _, taken := recordTypes[letter]; taken || letter == chunkTable || letter == indexTable || letter == deadTable {
		panic(fmt.Sprintf("store: two tables are named %q", letter))
	}
	recordTypes[letter] = reflect.TypeFor[T]()
	return Table[T]{string([]byte{letter})}
}

// Put sets the record under key to what record holds now.
func (t Table[T]) Put(tx *Tx, key Key, record *T) {
	value, err := encoder.Marshal(record)
	if err != nil {
		tx.err = errors.Join(tx.err, err)
		return
	}
	tx.changes = append(tx.changes, pair{t.prefix + string(key), value})
}

// Delete removes the record under key, if there is one.
func (t Table[T]) Delete(tx *Tx, key Key) {
	tx.changes = append(tx.changes, pair{key: t.prefix + string(key)})
}

// Get returns the record under key.
func (t Table[T]) Get(s *Store, key Key) (record T, found bool, err error) {
	value, err := s.get(t.prefix + string(key))
	if value == nil || err != nil {
		return record, false, err
	}
	return record, true, decodeRecord(t.prefix+string(key), value, &record)
}

// ErrStop ends a scan early without an error.
var ErrStop = errors.New("stop the scan")

// Scan visits the records whose keys start with prefix, in order. It is not a
// snapshot: visit may commit, and may or may not see what others commit meanwhile.
func (t Table[T]) Scan(s *Store, prefix Key, visit func(Key, T) error) error {
	return t.ScanFrom(s, prefix, prefix, visit)
}

// ScanFrom is Scan without the keys below start.
func (t Table[T]) ScanFrom(s *Store, prefix, start Key, visit func(Key, T) error) error {
	err := s.scan(t.prefix+string(prefix), t.prefix+string(start), func(p pair) error {
		var record T
		if err := decodeRecord(p.key, p.value, &record); err != nil {
			return err
		}
		return visit(Key(p.key[1:]), record)
	})
	if errors.Is(err, ErrStop) {
		return nil
	}
	return err
}

func decodeRecord(key string, value []byte, into any) error {
	if err := decoder.Unmarshal(value, into); err != nil {
		return corruptf("record %c/%x: %w", key[0], key[1:], err)
	}
	return nil
}
