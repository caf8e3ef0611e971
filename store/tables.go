package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
)

var tableOptions = table.Options{BlockSize: 4 << 10, TableSize: 4 << 10, ChkMode: options.OnBlockRead}

// brokenTables returns the tables of the database in dir that do not open.
// Badger opens them in goroutines of its own, where a damaged footer is a panic
// that nothing can catch.
func brokenTables(dir string) (broken []string, err error) {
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
		if err := tryTable(name); err != nil {
			if err = openError(err); !errors.Is(err, ErrCorrupt) {
				return nil, err
			}
			broken = append(broken, name)
		}
	}
	return broken, nil
}

func tryTable(name string) (err error) {
	defer catchDamage(&err)
	file, err := z.OpenMmapFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _, _ = z.Munmap(file.Data), file.Fd.Close() }() // it was only read
	_, err = table.OpenTable(file, tableOptions)
	return err
}

// DropBrokenTables empties those tables of chunks that keep the store in dir
// from opening, and returns how many there were. The content that they held is
// then damaged like any other, and can be mended; the rest is as it was.
func DropBrokenTables(dir string) (int, error) {
	handle, err := lockDir(dir)
	if err != nil {
		return 0, err
	}
	defer handle.Close()
	broken, err := brokenTables(filepath.Join(dir, chunksDir))
	for _, name := range broken {
		// A table needs a key. This one is its own, and sorts before every chunk.
		builder := table.NewTableBuilder(tableOptions)
		builder.Add(y.KeyWithTs([]byte("\x00"+filepath.Base(name)), 1), y.ValueStruct{}, 0)
		err = errors.Join(err, os.WriteFile(name, builder.Finish(), 0o600))
		builder.Close()
	}
	return len(broken), err
}
