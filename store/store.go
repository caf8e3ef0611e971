package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"reasonix-mount/store/cache"
)

// Store is safe for concurrent use.
type Store struct {
	dir             *os.File // holds the lock against other processes
	id              string
	seed            uint64
	records, chunks *database
	journals        [2]*journal
	space           space

	plain *cache.Cache[uint64, []byte]      // decoded chunks by number
	known *cache.Cache[chunkID, knownChunk] // chunks seen whole since the start
	tails *cache.Cache[uint64, ref]         // recent last chunks, by their first bytes

	// collecting lets one Collect or Compact run at a time. Taken before mu.
	collecting sync.Mutex

	// mu guards the rest. It is held for journal writes but never for syncs.
	mu           sync.Mutex
	changed      *sync.Cond // a sync or a move has ended
	active       *batch
	leaving      *batch // on its way into Badger, or nil
	moving       bool
	paused       bool
	moveErr      error
	unwritten    []byte // the next journal entry
	written      uint64 // entry numbers
	synced       uint64
	syncing      bool
	syncErr      error
	syncPlanned  bool
	syncTimer    *time.Timer
	lastChunk    uint64
	sinceCollect int64
	restedAt     uint64 // the last entry written when Rest last ran
	sweeps       uint64
	collector    *collector // set while Collect runs
}

// state is what Badger knows of the store as a whole.
type state struct {
	ID           string
	Applied      uint64 // the last journal entry that Badger holds
	LastChunk    uint64
	SinceCollect int64
}

const stateKey = "!"

// Open opens the store in dir, and makes one if there is none.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	handle, err := lockDir(dir)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", dir, err)
	}
	s := &Store{
		dir:       handle,
		space:     space{dir: dir, ballast: filepath.Join(dir, ballastFile)},
		unwritten: make([]byte, entryHeader),
		plain:     cache.New[uint64](12<<20, func(data []byte) int { return cap(data) }),
		known:     cache.New[chunkID](20<<20, func(knownChunk) int { return 64 }),
		tails:     cache.New[uint64](128<<10, func(ref) int { return 32 }),
	}
	s.changed = sync.NewCond(&s.mu)
	s.syncTimer = time.AfterFunc(time.Hour, s.syncInBackground)
	s.syncTimer.Stop()
	if err := s.open(); err != nil {
		_ = s.release() // the first error is the cause
		return nil, fmt.Errorf("open the store %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open() error {
	dir := s.dir.Name()
	exists, err := checkFormat(dir)
	if err != nil {
		return err
	}
	if err := s.dir.Chmod(0o700); err != nil {
		return err
	}
	if info, err := os.Stat(s.space.ballast); err == nil {
		s.space.ballasted = info.Size() == ballastSize
	}
	// Opening writes a few pages, and after a crash a memtable or two.
	if s.space.measure() < 2*batchLimit {
		return ErrFull
	}
	if !exists {
		if err := beginFormat(dir); err != nil {
			return err
		}
	}
	var opening errgroup.Group
	opening.Go(func() (err error) {
		s.chunks, err = openChunks(filepath.Join(dir, chunksDir))
		return err
	})
	s.records, err = openRecords(filepath.Join(dir, recordsDir))
	if err := cmp.Or(err, opening.Wait()); err != nil {
		return err
	}
	if !exists {
		if err := s.writeState(state{ID: rand.Text()}); err != nil {
			return err
		}
	}
	if err := s.readState(); err != nil {
		return err
	}
	if err := s.replay(); err != nil || exists {
		return err
	}
	return finishFormat(s.dir)
}

func (s *Store) readState() error {
	value, err := s.records.get([]byte(stateKey))
	if err != nil {
		return err
	}
	var st state
	if err := decoder.Unmarshal(value, &st); err != nil {
		return corruptf("its state record is unreadable: %w", err)
	}
	s.id, s.seed = st.ID, xxh3.HashString(st.ID)
	s.written, s.synced = st.Applied, st.Applied
	s.lastChunk, s.sinceCollect = st.LastChunk, st.SinceCollect
	return nil
}

func (s *Store) stateAfter(b *batch) state {
	return state{ID: s.id, Applied: b.last, LastChunk: s.lastChunk, SinceCollect: s.sinceCollect}
}

func (s *Store) writeState(st state) error {
	value, err := encoder.Marshal(st)
	if err != nil {
		return err
	}
	return s.records.write([]pair{{stateKey, value}})
}

// ID is made at random with the store and never changes.
func (s *Store) ID() string { return s.id }

// Dir is the directory that was given to Open.
func (s *Store) Dir() string { return s.dir.Name() }

// DiskUsage is the space that the store's files take, without the ballast.
func (s *Store) DiskUsage() int64 {
	var total int64
	// Files come and go during compaction; one that is gone takes no space.
	_ = filepath.WalkDir(s.Dir(), func(path string, entry fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		if err == nil && entry.Name() != ballastFile && syscall.Lstat(path, &stat) == nil {
			total += stat.Blocks * 512
		}
		return nil
	})
	return total
}

// Close makes every commit durable and releases the store.
func (s *Store) Close() error {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	err := s.drain()
	s.mu.Lock()
	for s.moving {
		s.changed.Wait()
	}
	if err == nil {
		// An empty entry records how far Badger must have come, so that the next
		// start notices if it has lost a table.
		err = errors.Join(s.appendEntry(), s.active.journal.cut())
	}
	s.syncTimer.Stop()
	s.mu.Unlock()
	if errors.Is(err, syscall.ENOSPC) {
		err = nil // the journal keeps what Badger has no room for
	}
	return errors.Join(err, s.Sync(), s.release())
}

func (s *Store) release() error {
	err := errors.Join(s.chunks.close(), s.records.close())
	for _, j := range s.journals {
		if j != nil {
			err = errors.Join(err, j.file.Close())
		}
	}
	return errors.Join(err, s.dir.Close())
}
