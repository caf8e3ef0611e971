package mirror

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// A batch of sightings is read in parallel and committed together.
const (
	batchFiles = 512
	batchBytes = 64 << 20
)

// intake is one run of taking in.
type intake struct {
	*Mirror
	ctx context.Context
	// trusted is false when the marker does not match, and the disk wins.
	trusted bool

	// These are by directory and name, and are dropped as they are walked.
	records  map[string]map[string]*store.Mirrored
	listings map[string]map[string]onDisk

	queue  []*sighting
	queued int64 // bytes to read

	// linked holds the changed files that have several names, and firstNames
	// one name that the tree has for each inode of the disk.
	linked     []*sighting
	firstNames map[uint64]string

	taken       []string // to sync
	done, total int64
}

// takeIn goes by the marker, unless the caller knows that the records are right.
func (m *Mirror) takeIn(ctx context.Context, trusted bool) error {
	m.known = false
	in := &intake{
		Mirror: m, ctx: ctx, records: map[string]map[string]*store.Mirrored{},
		listings: map[string]map[string]onDisk{}, firstNames: map[uint64]string{},
	}
	matches, current, err := m.paired()
	if err != nil {
		return err
	}
	in.trusted = trusted || matches
	if err := in.run(); err != nil {
		return err
	}
	// A file that a power cut could still empty would come back as an edit.
	if err := m.disk.Sync(in.taken); err != nil {
		return err
	}
	if !current {
		if err := m.advance(); err != nil {
			return err
		}
	}
	m.parked = map[string]parking{}
	if err := errors.Join(m.clearStaging(), m.findParked(".")); err != nil {
		return err
	}
	m.tree.Adopted()
	m.known, m.takenIn = true, true
	return nil
}

func (in *intake) run() error {
	defer in.tree.Hold()()
	root := &sighting{path: ".", ours: in.tree.Lookup(".")}
	var err error
	if root.disk, err = in.stat("."); err != nil {
		return err
	}
	var gathering errgroup.Group
	gathering.Go(func() error { return in.survey(".") })
	gathering.Go(func() error { return in.loadRecords(root) })
	if err := gathering.Wait(); err != nil {
		return err
	}
	if !in.trusted && exists(root.record.File) {
		slog.Warn("the directory's marker does not match this store: the plain files win, and what only the store has goes to the trash", "dir", in.dir)
	}
	if err := in.visit(root); err != nil {
		return err
	}
	if err := in.flush(); err != nil {
		return err
	}
	if err := in.adoptLinked(); err != nil {
		return err
	}
	// The walk did not come to these: their directories are gone on both sides.
	var tx store.Tx
	for dir, records := range in.records {
		for base := range records {
			putRecord(&tx, dir+base, store.Mirrored{})
		}
	}
	return in.st.Commit(&tx)
}

func (in *intake) loadRecords(root *sighting) error {
	return store.Mirrors.Scan(in.st, "", func(key store.Key, record store.Mirrored) error {
		if key == "." {
			root.record = record
			return nil
		}
		dir, base := path.Split(string(key))
		if in.records[dir] == nil {
			in.records[dir] = map[string]*store.Mirrored{}
		}
		in.records[dir][base] = &record
		return nil
	})
}

// survey lists a directory of the disk and all below it.
func (in *intake) survey(dir string) error {
	if len(dir) > maxPath {
		return errPathTooLong
	}
	found := map[string]onDisk{}
	err := in.disk.List(dir, func(base string, stat *unix.Stat_t) { found[base] = describe(stat) })
	if err = cmp.Or(err, in.ctx.Err()); err != nil {
		return err
	}
	if in.listings[dir] = found; dir == "." {
		delete(found, ownDir)
	}
	in.total += int64(len(found))
	for base, entry := range found {
		if isDir(entry.Attr) {
			if err := in.survey(path.Join(dir, base)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *intake) enqueue(s *sighting) error {
	in.queue = append(in.queue, s)
	if in.queued += s.disk.Size; len(in.queue) < batchFiles && in.queued < batchBytes {
		return nil
	}
	return in.flush()
}

// flush reads, judges and adopts what is queued.
func (in *intake) flush() error {
	if len(in.queue) == 0 {
		return nil
	}
	changes, written := make([]*Change, len(in.queue)), in.st.SinceCollect()
	workers, ctx := errgroup.WithContext(in.ctx)
	count := runtime.GOMAXPROCS(0)
	next := make(chan int, len(in.queue))
	for i := range in.queue {
		next <- i
	}
	close(next)
	for range count {
		workers.Go(func() (err error) {
			for i := range next {
				if changes[i], err = in.judge(in.queue[i]); err != nil || ctx.Err() != nil {
					return errors.Join(err, in.ctx.Err())
				}
			}
			return nil
		})
	}
	in.queued = 0
	defer func() { in.queue = in.queue[:0] }()
	if err := workers.Wait(); err != nil {
		return err
	}
	if err := in.adopt(changes...); err != nil {
		return err
	}
	if !slices.ContainsFunc(changes, func(c *Change) bool { return c.Ours.Snapshot.Content.Size() > 0 }) {
		in.st.NoGarbageSince(written)
	}
	return nil
}

func (in *intake) adopt(changes ...*Change) error {
	for _, change := range changes {
		in.pending[change.sighting.path] = true
		if len(in.taken) < batchFiles { // enough to have the whole disk synced
			in.taken = append(in.taken, change.sighting.path)
		}
	}
	in.count(len(changes))
	recorded := make(map[string]store.FileState, len(changes))
	err := in.tree.Adopt(changes, func(tx *store.Tx, change *Change, state store.FileState) {
		var record store.Mirrored
		if s := change.sighting; s.disk != (onDisk{}) {
			record = store.Mirrored{File: state, Stamp: s.disk.Stamp}
			record.File.Attr = s.withDiskChanges(s.record.File.Attr)
		}
		putRecord(tx, change.sighting.path, record)
		recorded[change.sighting.path] = record.File
	})
	for name, state := range recorded {
		if listed(in.tree.Lookup(name)) == state {
			delete(in.pending, name)
		}
	}
	return err
}

func (in *intake) count(files int) {
	in.done += int64(files)
	api.ProgressOf(in.ctx)(api.Step{Task: "Taking in files", Done: min(in.done, in.total), Total: in.total})
}
