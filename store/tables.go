package store

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
)

// brokenTables returns the tables of the database in dir that do not open or
// fail the test. Badger opens them in goroutines of its own, where a damaged
// footer or block is a panic that nothing can catch.
func brokenTables(dir string, verify options.ChecksumVerificationMode, test func(*table.Table) error) (broken []string, err error) {
	defer catchDamage(&err)
	file, err := os.Open(filepath.Join(dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, 0, badger.DefaultOptions(dir).WithLogger(nil))
	if err != nil {
		return nil, openError(err)
	}
	for id := range manifest.Tables {
		name := table.NewFilename(id, dir)
		if err := withTable(name, verify, test); err != nil {
			if err = openError(err); !errors.Is(err, ErrCorrupt) {
				return nil, err
			}
			broken = append(broken, name)
		}
	}
	return broken, nil
}

// withTable opens a table by itself, and survives whatever damage does to use.
func withTable(name string, verify options.ChecksumVerificationMode, use func(*table.Table) error) (err error) {
	defer catchDamage(&err)
	file, err := z.OpenMmapFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _, _ = z.Munmap(file.Data), file.Fd.Close() }() // it was only read
	opened, err := table.OpenTable(file, table.Options{ChkMode: verify})
	if err != nil {
		return err
	}
	return use(opened)
}

// walkTable fails if a compaction could not get through a table.
func walkTable(t *table.Table) error {
	it := t.NewIterator(table.NOCACHE)
	defer it.Close()
	var last []byte
	count := uint32(0)
	for it.Rewind(); it.Valid(); it.Next() {
		if it.Value(); last != nil && y.CompareKeys(last, it.Key()) >= 0 {
			break
		}
		last, count = append(last[:0], it.Key()...), count+1
	}
	if count != t.KeyCount() {
		return corruptf("its keys are out of order")
	}
	return nil
}

// MendTables rewrites those tables of chunks that Badger cannot open or compact,
// and returns how many there were. The chunks that are lost with them are then
// damage like any other, and the rest of the store in dir is as it was.
func MendTables(dir string) (int, error) {
	handle, err := lockDir(dir)
	if err != nil {
		return 0, err
	}
	defer handle.Close()
	if _, err := checkFormat(dir); err != nil {
		return 0, err
	}
	broken, err := brokenTables(filepath.Join(dir, chunksDir), options.NoVerification, walkTable)
	for _, name := range broken {
		err = errors.Join(err, rewriteTable(name))
	}
	return len(broken), err
}

// rewriteTable keeps the entries before a table's first bad block and after its last.
func rewriteTable(name string) error {
	entries := map[string]y.ValueStruct{}
	for _, direction := range []int{0, table.REVERSED} {
		// One that does not open has nothing to give.
		_ = withTable(name, options.OnBlockRead, func(t *table.Table) error {
			it := t.NewIterator(direction | table.NOCACHE)
			defer it.Close()
			for it.Rewind(); it.Valid(); it.Next() {
				entries[string(it.Key())] = it.ValueCopy()
			}
			return nil
		})
	}
	if len(entries) == 0 {
		// A table needs a key. This one is its own, and sorts before every chunk.
		entries[string(y.KeyWithTs([]byte("\x00"+filepath.Base(name)), 1))] = y.ValueStruct{}
	}
	builder := table.NewTableBuilder(table.Options{BlockSize: 8 << 10, TableSize: 2 << 20})
	defer builder.Close()
	for _, key := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return y.CompareKeys([]byte(a), []byte(b)) }) {
		builder.Add([]byte(key), entries[key], 0)
	}
	file, err := os.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(builder.Finish())
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
