package store

import (
	"encoding/binary"
	"io"
	"os"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// The two journals take turns: one is written while the other's changes move
// into Badger. Each is overwritten from its start, because a sync that changes
// neither size nor extents need not wait for the filesystem's own journal.
var journalFiles = [2]string{"journal-a", "journal-b"}

// An entry is one commit, padded to a multiple of 8 bytes:
//
//	checksum u64 | number u64 | synced u64 | length u64 | changes
//
// The checksum covers all that follows it. Numbers have no gaps. Synced is the
// last number known to be on disk when this entry was written: it tells an entry
// that was damaged from one that a power cut caught unwritten.
const (
	entryHeader = 32
	entryAlign  = 8

	journalGrowth = 256 << 10
)

// Zeros are written in small pieces, so that the kernel does not cache the file
// in huge pages that a small commit would dirty whole.
var zeroBlock [16 << 10]byte

type journal struct {
	file *os.File
	end  int64 // where the next entry goes
	size int64
}

type entry struct {
	number, synced uint64
	changes        []byte
	size           int
}

func align(n int) int { return (n + entryAlign - 1) &^ (entryAlign - 1) }

// sealEntry fills in the header that buf starts with, and pads it.
func sealEntry(buf []byte, number, synced uint64) []byte {
	binary.LittleEndian.PutUint64(buf[8:], number)
	binary.LittleEndian.PutUint64(buf[16:], synced)
	binary.LittleEndian.PutUint64(buf[24:], uint64(len(buf)-entryHeader))
	binary.LittleEndian.PutUint64(buf, xxh3.Hash(buf[8:]))
	return append(buf, zeroBlock[:align(len(buf))-len(buf)]...)
}

// parseEntry reads the entry that data starts with, if it is a whole one.
func parseEntry(data []byte) (entry, bool) {
	if len(data) < entryHeader {
		return entry{}, false
	}
	e := entry{number: binary.LittleEndian.Uint64(data[8:]), synced: binary.LittleEndian.Uint64(data[16:])}
	length := binary.LittleEndian.Uint64(data[24:])
	if e.number <= e.synced || length > uint64(len(data)-entryHeader) {
		return entry{}, false
	}
	end := entryHeader + int(length)
	if xxh3.Hash(data[8:end]) != binary.LittleEndian.Uint64(data) {
		return entry{}, false
	}
	e.changes, e.size = data[entryHeader:end], min(align(end), len(data))
	return e, true
}

// lastSynced returns the highest number that any entry in data knew to be on disk.
func lastSynced(data []byte) (synced uint64) {
	for len(data) >= entryHeader {
		step := entryAlign
		if e, ok := parseEntry(data); ok {
			synced, step = max(synced, e.synced), e.size
		}
		data = data[step:]
	}
	return synced
}

func (j *journal) readAll() ([]byte, error) {
	info, err := j.file.Stat()
	if err != nil {
		return nil, err
	}
	j.size = info.Size()
	data := make([]byte, j.size)
	_, err = io.ReadFull(io.NewSectionReader(j.file, 0, j.size), data)
	return data, err
}

func (j *journal) append(sealed []byte) error {
	end := j.end + int64(len(sealed))
	if _, err := j.file.WriteAt(sealed, j.end); err != nil {
		return err
	}
	j.end = end
	if end > j.size {
		j.size = end
		// Room ahead only makes later syncs faster; a full disk may refuse it.
		if len(sealed) < journalGrowth && j.zero(end, end+journalGrowth) == nil {
			j.size += journalGrowth
		}
	}
	return nil
}

func (j *journal) zero(from, to int64) error {
	for ; from < to; from += int64(len(zeroBlock)) {
		if _, err := j.file.WriteAt(zeroBlock[:min(to-from, int64(len(zeroBlock)))], from); err != nil {
			return err
		}
	}
	return nil
}

// cut removes all that lies past the last entry, for good.
func (j *journal) cut() error {
	if j.size == j.end {
		return nil
	}
	if err := j.file.Truncate(j.end); err != nil {
		return err
	}
	j.size = j.end
	return j.sync()
}

func (j *journal) sync() error { return unix.Fdatasync(int(j.file.Fd())) }
