package mediator

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
	"reasonix-mount/store/cache"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/proc"
)

// Options are fixed for the life of a mediator.
type Options struct {
	// Root is the mounted directory.
	Root     string
	Settings api.Settings
	// Daemon is repeated in the status.
	Daemon api.Daemon
}

// Mediator is safe for concurrent use.
type Mediator struct {
	store       *store.Store
	options     Options
	rootName    string
	parsed      *cache.Cache[uint64, parsedExtents]
	recentLines *cache.Cache[xxh3.Uint128, conflict.Line]

	// refuseGrowth makes writes fail with ENOSPC for a reason outside the store.
	refuseGrowth atomic.Bool

	mu sync.Mutex
	// wake is signalled when a txn ends, a lock is freed or a handle is released.
	wake    *sync.Cond
	kernel  Kernel
	root    *file
	files   map[uint64]*file
	faces   map[uint64]*face
	handles map[uint64]*handle
	// changed holds the files whose records have changed, until someone clears it.
	// A directory changes with its entries.
	changed map[*file]struct{}
	// commits counts the txns that changed a file.
	commits     uint64
	storedNodes uint64             // see nodeCounter
	edited      map[*file]struct{} // plain files with an edit
	stories     map[uint64]*story  // by history
	vacancies   map[entryName]*vacancy
	redirects   map[int]redirect // by thread
	processes   map[proc.ID]*process
	threads     map[int]knownThread
	users       [2]int // see holdContent
	era         int

	lastNumber, reservedNumber uint64 // for inodes and histories
	lastStamp                  uint64 // for faces, handles, views and directory entries

	mirror   mirrorState
	recovery recoveryState
	past     pastState
}

// New loads the tree from st, and finishes the saves that a crash interrupted.
func New(st *store.Store, options Options) (*Mediator, error) {
	m := &Mediator{
		store:       st,
		options:     options,
		rootName:    filepath.Base(options.Root),
		parsed:      cache.New[uint64](16<<20, parsedExtents.weight),
		recentLines: cache.New[xxh3.Uint128](1<<20, func(conflict.Line) int { return 80 }),
		kernel:      noKernel{},
		files:       map[uint64]*file{},
		faces:       map[uint64]*face{},
		handles:     map[uint64]*handle{},
		changed:     map[*file]struct{}{},
		edited:      map[*file]struct{}{},
		stories:     map[uint64]*story{},
		vacancies:   map[entryName]*vacancy{},
		redirects:   map[int]redirect{},
		processes:   map[proc.ID]*process{},
		threads:     map[int]knownThread{},
		lastStamp:   RootFace,
	}
	m.wake = sync.NewCond(&m.mu)
	for _, load := range []func(*txn) error{
		(*txn).loadTree, (*txn).loadViews, (*txn).loadPast, (*txn).loadRecovery, (*txn).publishStages,
	} {
		if err := m.transact(load); err != nil {
			return nil, fmt.Errorf("load the store: %w", err)
		}
	}
	return m, nil
}

func (tx *txn) loadTree() error {
	m := tx.m
	var all []*file
	err := store.Nodes.Scan(m.store, "", func(key store.Key, node store.Node) error {
		all = append(all, m.register(key.Number(0), node))
		return nil
	})
	if err != nil {
		return err
	}
	if err := m.verifyNodeCount(all); err != nil {
		return err
	}
	if m.reservedNumber, _, err = store.Counters.Get(m.store, numberCounter); err != nil {
		return err
	}
	m.lastNumber = max(m.reservedNumber, store.RootInode)
	if len(all) == 0 {
		now := time.Now().UnixNano()
		tx.touch(m.register(store.RootInode, store.Node{
			Mode: syscall.S_IFDIR | 0o700, UID: uint32(os.Getuid()), GID: uint32(os.Getgid()),
			Atime: now, Mtime: now, Ctime: now,
		}))
	}
	if m.root = m.files[store.RootInode]; m.root == nil {
		return fmt.Errorf("%w: the top directory is missing", store.ErrCorrupt)
	}
	for _, f := range all {
		for _, link := range f.Links {
			dir := m.files[link.Parent]
			if dir == nil || dir.dir == nil || dir.child(link.Name) != nil {
				return fmt.Errorf("%w: %q has no place in the tree", store.ErrCorrupt, link.Name)
			}
			m.enter(dir, link.Name, f)
		}
	}
	m.faces[RootFace] = &face{id: RootFace, file: m.root, lookups: 1}
	m.root.faces = []*face{m.faces[RootFace]}
	return nil
}

const numberCounter = "numbers"

// newNumber returns a number for an inode or a history that was never used.
func (tx *txn) newNumber() uint64 {
	m := tx.m
	if m.lastNumber++; m.lastNumber > m.reservedNumber {
		m.reservedNumber = m.lastNumber + 1024
		// Committed at once, as another txn may use the reserve before this one ends.
		var reserve store.Tx
		store.Counters.Put(&reserve, numberCounter, &m.reservedNumber)
		_ = m.store.Commit(&reserve) // on failure it goes with the next commit, which reports it
	}
	return m.lastNumber
}

func (m *Mediator) newStamp() uint64 {
	m.lastStamp++
	return m.lastStamp
}

// room returns ENOSPC when new data must be refused.
func (m *Mediator) room() error {
	if m.refuseGrowth.Load() {
		return syscall.ENOSPC
	}
	return m.store.Room()
}

// StoreDir is where the store lies, whose disk bounds what can be written.
func (m *Mediator) StoreDir() string { return m.store.Dir() }

// Sync makes all that has been acknowledged survive a power cut.
func (m *Mediator) Sync() error { return m.store.Sync() }
