package mirror

import (
	"context"
	"errors"
	"log/slog"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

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

	records map[string]map[string]*store.Mirrored // by directory and name, until walked
	queue   []*sighting
	queued  int64 // bytes to read

	// linked holds the changed files that have several names, and firstNames
	// one name that the tree has for each inode of the disk.
	linked     []*sighting
	firstNames map[uint64]string

	taken []string // to sync
	done  int64
}

func (m *Mirror) takeIn(ctx context.Context) error {
	m.known = false
	in := &intake{Mirror: m, ctx: ctx, records: map[string]map[string]*store.Mirrored{}, firstNames: map[uint64]string{}}
	var current bool
	var err error
	if in.trusted, current, err = m.paired(); err != nil {
		return err
	}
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
	m.known = true
	return nil
}

func (in *intake) run() error {
	defer in.tree.Hold()()
	root := &sighting{path: ".", ours: in.tree.Lookup(".")}
	err := store.Mirrors.Scan(in.st, "", func(key store.Key, record store.Mirrored) error {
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
	if err != nil {
		return err
	}
	if !in.trusted && exists(root.record.File) {
		slog.Warn("the directory's marker does not match this store: the plain files win, and what only the store has goes to the trash", "dir", in.dir)
	}
	if root.disk, err = in.stat("."); err != nil {
		return err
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
	changes := make([]*Change, len(in.queue))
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
	return in.adopt(changes...)
}

func (in *intake) adopt(changes ...*Change) error {
	for _, change := range changes {
		if s := change.sighting; change.Action != Create || exists(s.ours.FileState) {
			in.pending[s.path] = true
		}
		if len(in.taken) < batchFiles { // enough to have the whole disk synced
			in.taken = append(in.taken, change.sighting.path)
		}
	}
	in.count(len(changes))
	return in.tree.Adopt(changes, func(tx *store.Tx, change *Change, state store.FileState) {
		var record store.Mirrored
		if s := change.sighting; s.disk != (onDisk{}) {
			record = store.Mirrored{File: state, Stamp: s.disk.Stamp}
			record.File.Attr = s.withDiskChanges(s.record.File.Attr)
		}
		putRecord(tx, change.sighting.path, record)
	})
}

func (in *intake) count(files int) {
	in.done += int64(files)
	api.ProgressOf(in.ctx)(api.Step{Task: "Taking in files", Done: in.done})
}

// adoptLinked takes in one name of each file, and links the others to it.
func (in *intake) adoptLinked() error {
	// A name that the tree had for the file before goes first, to keep its history.
	slices.SortStableFunc(in.linked, func(a, b *sighting) int { return compareBool(b.sameFile(), a.sameFile()) })
	for _, s := range in.linked {
		s.ours = in.tree.Lookup(s.path)
		var first Entry
		if name, ok := in.firstNames[s.disk.Inode]; ok {
			first = in.tree.Lookup(name)
		}
		change, err := in.judgeLinked(s, first)
		if err != nil {
			return err
		}
		if err := errors.Join(in.adopt(change), in.ctx.Err()); err != nil {
			return err
		}
		if !exists(first.FileState) {
			in.firstNames[s.disk.Inode] = s.path
		}
	}
	return nil
}

func (in *intake) judgeLinked(s *sighting, first Entry) (*Change, error) {
	// What the tree has done to a name that the disk left alone is the tree's to keep.
	if !exists(first.FileState) || in.trusted && s.record.Stamp.Inode == s.disk.Inode && s.ours.Inode != first.Inode {
		return in.judge(s)
	}
	change := &Change{Action: Link, Ours: s.ours, Theirs: Entry{Path: s.path}, LinkTo: first.Path, sighting: s}
	if s.ours.Inode == first.Inode {
		change.Action = Keep
	}
	record, _, err := store.Mirrors.Get(in.st, store.Key(first.Path))
	change.Theirs.FileState = record.File
	return change, err
}

// compareBool sorts false before true.
func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
