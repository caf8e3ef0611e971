package store

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
)

// database is one Badger instance. The store has two, because records are few
// and verified in full at every start, while chunks are many and verified when
// read; and because chunk keys only rise, which keeps compaction cheap.
type database struct {
	options badger.Options

	// swap is held for writing while db is closed and opened again.
	swap sync.RWMutex
	db   *badger.DB
}

func openDatabase(dir string, verify options.ChecksumVerificationMode, blockSize int) (*database, error) {
	d := &database{options: badger.DefaultOptions(dir).
		WithLogger(nil).
		WithMetricsEnabled(false).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithChecksumVerificationMode(verify).
		WithVerifyValueChecksum(true).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithBlockSize(blockSize).
		WithMemTableSize(4 << 20).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithNumLevelZeroTables(3).
		WithCompactL0OnClose(true).
		WithValueThreshold(512 << 10). // above any chunk: value-log space is hard to get back
		WithValueLogFileSize(1 << 20)}
	return d, d.open()
}

func (d *database) open() (err error) {
	defer catchDamage(&err)
	if err := removeEmptyLogs(d.options.Dir); err != nil {
		return err
	}
	broken, err := brokenTables(d.options.Dir, func(*table.Table) error { return nil })
	if err != nil {
		return err
	}
	if len(broken) > 0 {
		return corruptf("%s is missing or unreadable", broken[0])
	}
	db, err := badger.OpenManaged(d.options)
	if err != nil {
		return openError(err)
	}
	// Nothing reads old versions, so compaction may always drop them.
	db.SetDiscardTs(math.MaxUint64)
	d.db = db
	return nil
}

// removeEmptyLogs clears what a crash can leave and Badger refuses to open.
func removeEmptyLogs(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext != ".mem" && ext != ".vlog" {
			continue
		}
		if info, statErr := entry.Info(); statErr == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// catchDamage turns the panics that Badger raises on damaged tables into errors.
func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = corruptf("%v", cause)
	}
}

// get returns nil for a key that is absent.
func (d *database) get(key []byte) (value []byte, err error) {
	defer catchDamage(&err)
	d.swap.RLock()
	defer d.swap.RUnlock()
	txn := d.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if item.UserMeta() != parity(key) {
		return nil, corruptf("key %x holds the value of another", key)
	}
	return item.ValueCopy([]byte{})
}

// parity is stored with each value, so that a damaged key cannot pass for another.
func parity(key []byte) (sum byte) {
	for _, b := range key {
		sum ^= b
	}
	return sum
}

type pair struct {
	key   string
	value []byte
}

// page returns up to limit pairs under prefix, from the key start on.
func (d *database) page(prefix, start string, limit int) (pairs []pair, err error) {
	defer catchDamage(&err)
	d.swap.RLock()
	defer d.swap.RUnlock()
	if d.db.IsClosed() {
		return nil, badger.ErrDBClosed
	}
	txn := d.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix)})
	defer it.Close()
	for it.Seek([]byte(start)); it.Valid() && len(pairs) < limit; it.Next() {
		value, err := it.Item().ValueCopy([]byte{})
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair{string(it.Item().Key()), value})
	}
	return pairs, nil
}

// write makes changes durable, though not as one. A nil value deletes.
func (d *database) write(changes []pair) error {
	d.swap.RLock()
	defer d.swap.RUnlock()
	batch := d.db.NewWriteBatchAt(d.db.MaxVersion() + 1)
	defer batch.Cancel()
	for _, change := range changes {
		var err error
		if key := []byte(change.key); change.value == nil {
			err = batch.Delete(key)
		} else {
			err = batch.SetEntry(badger.NewEntry(key, change.value).WithMeta(parity(key)))
		}
		if err != nil {
			return err
		}
	}
	return batch.Flush()
}

// compact removes deleted values from the files. Closing is the one way to
// make Badger flush its memtable and drop the log behind it.
func (d *database) compact() error {
	d.swap.Lock()
	err := errors.Join(d.db.Close(), d.open())
	d.swap.Unlock()
	if err != nil {
		return fmt.Errorf("reopen %s: %w", d.options.Dir, err)
	}
	return d.db.Flatten(1)
}

func (d *database) close() error {
	if d == nil || d.db == nil {
		return nil
	}
	d.swap.Lock()
	defer d.swap.Unlock()
	return d.db.Close()
}
