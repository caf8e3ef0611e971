package store

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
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

	// swap is held for writing while db is closed and opened again. Only the
	// committer, or whoever has paused it, does that or writes.
	swap sync.RWMutex
	db   *badger.DB
}

func openRecords(dir string) (*database, error) {
	d := &database{options: commonOptions(dir).WithChecksumVerificationMode(options.OnTableAndBlockRead)}
	return d, d.open()
}

// openChunks leaves checksums to the chunks themselves: Badger's compaction drops
// the rest of a table at a block that fails its own. New chunks go straight to
// the last level, where they overlap nothing and are never rewritten.
func openChunks(dir string) (*database, error) {
	d := &database{options: commonOptions(dir).
		WithChecksumVerificationMode(options.NoVerification).
		WithBlockSize(maxChunk). // a value that outgrows its block makes the table's builder grow
		WithBaseTableSize(4 << 20).
		WithBaseLevelSize(1 << 50)}
	return d, d.open()
}

func commonOptions(dir string) badger.Options {
	return badger.DefaultOptions(dir).
		WithLogger(nil).
		WithMetricsEnabled(false).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithVerifyValueChecksum(true).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithMemTableSize(4 << 20).
		WithNumMemtables(2).
		WithNumCompactors(0). // see setCompactors
		WithNumLevelZeroTables(backlog).
		WithNumLevelZeroTablesStall(10 * backlog).
		WithCompactL0OnClose(true).
		WithValueThreshold(512 << 10). // above any chunk: value-log space is hard to get back
		WithValueLogFileSize(1 << 20)
}

func (d *database) open() (err error) {
	defer catchDamage(&err)
	if err := removeEmptyLogs(d.options.Dir); err != nil {
		return err
	}
	broken, err := brokenTables(d.options.Dir, d.options.ChecksumVerificationMode, func(*table.Table) error { return nil })
	if err != nil {
		return err
	}
	if len(broken) > 0 {
		return corruptf("%s is missing or unreadable", broken[0])
	}
	return d.openBadger()
}

func (d *database) openBadger() (err error) {
	defer catchDamage(&err)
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
	if d.db.Levels()[0].NumTables >= backlog {
		if err := d.setCompactors(2); err != nil {
			return err
		}
	}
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

// backlog is the number of new tables that calls for a compaction.
const backlog = 3

// setCompactors starts or stops Badger's compactors. They wake twenty times a
// second even with nothing to do, which would be most of an idle daemon's work.
func (d *database) setCompactors(n int) error {
	if d.options.NumCompactors == n {
		return nil
	}
	d.options.NumCompactors = n
	return d.reopen()
}

// rest stops the compactors if they have caught up.
func (d *database) rest() error {
	if d.options.NumCompactors == 0 || slices.ContainsFunc(d.db.Levels(), func(l badger.LevelInfo) bool { return l.Adjusted >= 1 }) {
		return nil
	}
	return d.setCompactors(0)
}

func (d *database) reopen() error {
	if d.options.ChecksumVerificationMode == options.OnTableAndBlockRead {
		d.options.ChecksumVerificationMode = options.OnBlockRead // the start has read it all
	}
	d.swap.Lock()
	defer d.swap.Unlock()
	if err := errors.Join(d.db.Close(), d.openBadger()); err != nil {
		return fmt.Errorf("reopen %s: %w", d.options.Dir, err)
	}
	return nil
}

func (d *database) close() error {
	if d == nil || d.db == nil {
		return nil
	}
	d.swap.Lock()
	defer d.swap.Unlock()
	return d.db.Close()
}
