package mirror

import (
	"bytes"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"reasonix-mount/store"
	"reasonix-mount/vfs/mirror/plain"
)

// settle finds out how far write-back came with a record's intent, and returns
// the record without it. Where the plain file may have changed since, the stamp
// makes the caller compare its bytes.
func (m *Mirror) settle(path string, record store.Mirrored) (store.Mirrored, error) {
	intent := record.Intent
	record.Intent = nil
	now, err := m.stat(path)
	if err != nil {
		return record, err
	}
	switch {
	case intent.Staged != "":
		staged, err := m.stat(intent.Staged)
		if staged != (onDisk{}) || err != nil {
			return record, err
		}
		if record = (store.Mirrored{File: intent.File, Stamp: intent.Stamp}); !isDir(record.File.Attr) {
			return record, nil
		}
	case !exists(intent.File):
		if now == (onDisk{}) {
			record = store.Mirrored{}
		}
		return record, nil
	case isRegular(now.Attr) && sizeOf(intent.File) > sizeOf(record.File):
		if record.File, err = m.settleTail(path, now, record.File, intent.File); err != nil {
			return record, err
		}
		if now, err = m.stat(path); err != nil {
			return record, err
		}
	}
	// The attributes are set in several calls, so whichever they are now, they are ours.
	if now.Attr.Type() == record.File.Attr.Type() {
		record.File.Attr, record.Stamp = now.Attr, now.Stamp
		record.Stamp.Ctime = 0
	}
	return record, nil
}

// settleTail returns how much of intended a plain file that held base has been
// given. It takes back a tail that is unfinished and that nobody has added to.
func (m *Mirror) settleTail(path string, now onDisk, base, intended store.FileState) (store.FileState, error) {
	found, err := m.read(path, now)
	if err != nil {
		return base, err
	}
	content := found.Snapshot.Content
	written, err := m.st.CommonPrefix(content, intended.Snapshot.Content)
	switch {
	case errors.Is(err, store.ErrCorrupt), err == nil && written < sizeOf(base):
		return base, nil
	case err != nil:
		return base, err
	case written == sizeOf(intended):
		return intended, nil
	}
	// After a power cut, some filesystems show zeros where the rest should be.
	unfinished, err := m.zerosFrom(content, written)
	if err != nil {
		return base, err
	}
	if unfinished && content.Size() <= sizeOf(intended) {
		return base, m.truncate(path, sizeOf(base))
	}
	// Another program has gone on from there. Only whole lines count as ours,
	// since any two messages start alike.
	from := max(sizeOf(base), written-copySize)
	last, err := m.st.ReadRange(content, from, written)
	if end := bytes.LastIndexByte(last, '\n'); err == nil && end >= 0 {
		intended.Snapshot.Content, err = m.st.Slice(content, 0, from+int64(end)+1)
		return intended, err
	}
	return base, err
}

func (m *Mirror) zerosFrom(content store.Content, from int64) (bool, error) {
	builder := m.st.NewBuilder()
	builder.Copy(content, 0, from)
	builder.Skip(content.Size() - from)
	padded, err := builder.Finish()
	if err != nil {
		return false, err
	}
	return m.st.Equal(content, padded)
}

func (m *Mirror) truncate(path string, size int64) error {
	file, err := m.disk.OpenFile(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Sync(), file.Close())
}

// clearStaging removes staged files that were never renamed. Their absence would
// pass for a rename, so no intent may be left that names them, even after a power cut.
func (m *Mirror) clearStaging() error {
	var left []string
	err := m.disk.List(stagingDir, func(base string, _ *unix.Stat_t) { left = append(left, stagingDir+"/"+base) })
	if len(left) > 0 && err == nil {
		err = m.st.Sync()
	}
	for _, name := range left {
		if err == nil {
			err = m.disk.Remove(name)
		}
	}
	if plain.Absent(err) {
		return nil
	}
	return err
}

// putRecord sets the record of a path; the zero record is not stored.
func putRecord(tx *store.Tx, path string, record store.Mirrored) {
	if record == (store.Mirrored{}) {
		store.Mirrors.Delete(tx, store.Key(path))
	} else {
		store.Mirrors.Put(tx, store.Key(path), &record)
	}
}
