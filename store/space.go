package store

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Badger writes through memory maps, where a full disk is a SIGBUS. So new data
// is refused while there is still room for a compaction, and when other programs
// take that room, a ballast file is given up to get it back.
const (
	ballastFile = "ballast"
	ballastSize = 32 << 20

	roomForData  = 40 << 20
	roomForBatch = 24 << 20

	// Free space is measured again after this long, or after this many bytes.
	measureEvery = 100 * time.Millisecond
	measureBytes = 1 << 20
)

type space struct {
	dir, ballast string

	mu        sync.Mutex // guards the rest; taken after Store.mu
	ballasted bool
	full      bool
	measured  time.Time
	spent     int
}

func (sp *space) free() int64 {
	var fs unix.Statfs_t
	if unix.Statfs(sp.dir, &fs) != nil {
		return 0
	}
	return int64(fs.Bavail) * fs.Bsize
}

// measure returns the free space, after dropping or restoring the ballast.
func (sp *space) measure() int64 {
	free := sp.free()
	switch {
	case free < roomForBatch:
		sp.dropBallast()
		free = sp.free()
	case !sp.ballasted && free >= roomForData+ballastSize:
		sp.makeBallast()
		free = sp.free()
	}
	sp.full = !sp.ballasted || free < roomForData
	sp.measured, sp.spent = time.Now(), 0
	return free
}

func (sp *space) makeBallast() {
	file, err := os.OpenFile(sp.ballast, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	err = unix.Fallocate(int(file.Fd()), 0, 0, ballastSize)
	// A filesystem that cannot reserve space has to do without.
	sp.ballasted = file.Close() == nil && err != unix.ENOSPC && err != unix.EDQUOT //nolint:errorlint // a bare errno
}

func (sp *space) dropBallast() {
	sp.ballasted, sp.full = false, true
	if os.Remove(sp.ballast) != nil {
		return
	}
	// Freed blocks can be used again only once the filesystem has committed.
	if dir, err := os.Open(sp.dir); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}

func (sp *space) releaseBallast() {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.dropBallast()
}

func (sp *space) spend(bytes int) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.spent += bytes
}

func (sp *space) fitsBatch() bool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return sp.measure() >= roomForBatch
}

// Room returns ErrFull when new data should be refused. Commits that delete
// still work then.
func (s *Store) Room() error {
	sp := &s.space
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if sp.full || sp.spent >= measureBytes || time.Since(sp.measured) >= measureEvery {
		sp.measure()
	}
	if sp.full {
		return ErrFull
	}
	return nil
}
