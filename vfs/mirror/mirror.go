package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"time"

	"reasonix-mount/store"
	"reasonix-mount/vfs/mirror/plain"
)

const (
	// defaultInterval leaves half of the promised minute for the work itself.
	defaultInterval = 30 * time.Second
	// whileFull is how soon write-back tries again while it holds writers up.
	whileFull = time.Second

	// maxPath keeps a record's key well within what the store takes.
	maxPath = 32 << 10
)

var errPathTooLong = fmt.Errorf("a path is longer than %d bytes; move its directory higher up", maxPath)

// Options are the mirror's settings.
type Options struct {
	// Interval is the time between write-backs; zero is the default.
	Interval time.Duration
	// Retention is how long .mount/folded keeps a copy that the tree does not know.
	Retention time.Duration
}

// Mirror is safe for concurrent use. Its calls run one at a time.
type Mirror struct {
	dir     string // for messages only: the path may lead into the mount
	disk    *plain.Dir
	st      *store.Store
	tree    Tree
	options Options

	// mu guards the rest, and the disk. It is taken before any lock of the tree's.
	mu sync.Mutex
	// known is false until a take-in has succeeded, and again when the disk or
	// the records may be other than write-back expects.
	known   bool
	takenIn bool            // at least once
	marker  store.Marker    // as on the disk
	pending map[string]bool // to write back, besides what the tree reports
	// vacated holds the paths that a directory has left since they were written
	// back. It may come back with changes that were reported under another path.
	vacated map[string]bool
	parked  map[string]parking // what lies in .mount/folded
}

// Open opens dir, which must not be mounted yet.
func Open(dir string, st *store.Store, tree Tree, options Options) (*Mirror, error) {
	disk, err := plain.Open(dir)
	if err != nil {
		return nil, err
	}
	options.Interval = cmp.Or(options.Interval, defaultInterval)
	return &Mirror{dir: dir, disk: disk, st: st, tree: tree, options: options, pending: map[string]bool{}, vacated: map[string]bool{}}, nil
}

// Close lets go of the directory. It writes nothing back.
func (m *Mirror) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.disk.Close()
}

// TakeIn brings what changed on the disk into the tree. It moves and removes
// none of the user's files.
func (m *Mirror) TakeIn(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.takeIn(ctx, false); err != nil {
		return fmt.Errorf("take in the files of %s: %w", m.dir, explain(err))
	}
	return nil
}

// WriteBack makes the plain files complete. What it cannot write, it tries again next time.
func (m *Mirror) WriteBack(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.writeBack(ctx)
	m.tree.SetFull(isFull(err))
	if err != nil {
		return fmt.Errorf("the plain files in %s are behind the store: %w", m.dir, explain(err))
	}
	return nil
}

// Behind reports whether the last write-back has left a path, or one below it, undone.
func (m *Mirror) Behind(path string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name := range m.pending {
		if name == path || path == "." || strings.HasPrefix(name, path+"/") {
			return true
		}
	}
	return !m.known
}

// Run writes back at intervals until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	wait := m.options.Interval
	m.mu.Lock()
	if len(m.pending) > 0 {
		wait = 0 // these have waited through a crash already
	}
	m.mu.Unlock()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		err := m.WriteBack(ctx)
		if wait = m.options.Interval; isFull(err) {
			wait = min(wait, whileFull)
		}
		switch {
		case err != nil && !failing && ctx.Err() == nil:
			slog.Error("write-back failed and will be tried again", "error", err)
		case err == nil && failing:
			slog.Info("write-back works again")
		}
		failing = err != nil
	}
}

// Read stores the bytes of a plain file and returns them as content, which the
// caller must hold. Storing them mends the damaged chunks that had those bytes.
func (m *Mirror) Read(path string) (store.Content, error) {
	content, _, err := m.readContent(path)
	if plain.Absent(err) {
		content, _, err = m.readContent(foldedDir + "/" + path)
	}
	return content, err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// explain adds the way out to the errors that have one.
func explain(err error) error {
	switch {
	case isFull(err):
		return fmt.Errorf("%w; make room, then mount again", err)
	case errors.Is(err, store.ErrCorrupt):
		return fmt.Errorf("%w; run 'reasonix-mount check --repair'", err)
	case errors.Is(err, syscall.EXDEV):
		return fmt.Errorf("%w: it is a mount point, which the mount would hide; unmount it first", err)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("%w; make it yours with chown, or move it away", err)
	}
	return err
}
