package mediator

import (
	"context"
	"log/slog"
	"path"

	"reasonix-mount/store"
	"reasonix-mount/vfs/mirror"
)

type mirrorState struct {
	plain *mirror.Mirror // nil if nothing lies underneath
	// names holds the names that have come, gone or left a listing since the
	// mirror last asked. Mediator.changed holds the files.
	names map[entryName]struct{}
}

// RepairFrom gives repair and purge the plain files. It must be called before the
// mediator serves anything.
func (m *Mediator) RepairFrom(plain *mirror.Mirror) { m.mirror.plain = plain }

// writeBack brings the plain files up to date. It must be called outside a txn.
func (m *Mediator) writeBack(ctx context.Context) error {
	if m.mirror.plain == nil {
		return nil
	}
	return m.mirror.plain.WriteBack(ctx)
}

// writeBackOf is writeBack that fails only if a path, or one below it, stays behind.
func (m *Mediator) writeBackOf(ctx context.Context, p string) error {
	if err := m.writeBack(ctx); err != nil && m.mirror.plain.Behind(path.Clean(p)) {
		return err
	}
	return nil
}

func (m *Mediator) nameChanged(dir *file, name string) {
	if m.mirror.names == nil {
		m.mirror.names = map[entryName]struct{}{}
	}
	m.mirror.names[entryName{dir, name}] = struct{}{}
}

// mirrored is the tree as the mirror sees it.
type mirrored struct{ m *Mediator }

// Mirrored returns the tree for [mirror.Open].
func (m *Mediator) Mirrored() mirror.Tree { return mirrored{m} }

func (t mirrored) Hold() (release func()) { return t.m.holdContent() }
func (t mirrored) SetFull(full bool)      { t.m.refuseGrowth.Store(full) }

func (t mirrored) Adopted() {
	if err := t.m.settleCopies(); err != nil {
		slog.Error("the recovery copies that were taken in cannot be folded", "error", err)
	}
}

func (t mirrored) Changed(also []string) []mirror.Entry {
	m := t.m
	m.beforeListing() // or a copy that is about to be folded would be written
	m.mu.Lock()
	defer m.mu.Unlock()
	paths := make(map[string]struct{}, len(also)+len(m.changed))
	for _, p := range also {
		paths[p] = struct{}{}
	}
	for f := range m.changed {
		if !f.removed() {
			paths[path.Clean(m.pathOf(f))] = struct{}{}
		}
	}
	for at := range m.mirror.names {
		if !at.dir.removed() {
			paths[m.pathIn(at.dir, at.name)] = struct{}{}
		}
	}
	m.changed, m.mirror.names = map[*file]struct{}{}, nil

	entries := make([]mirror.Entry, 0, len(paths))
	for p := range paths {
		entries = append(entries, m.mirrorEntry(p, m.resolve(p)))
	}
	return entries
}

func (t mirrored) Lookup(p string) mirror.Entry {
	t.m.mu.Lock()
	defer t.m.mu.Unlock()
	return t.m.mirrorEntry(p, t.m.resolve(p))
}

func (t mirrored) List(dir string, visit func(mirror.Entry)) {
	t.m.mu.Lock()
	defer t.m.mu.Unlock()
	f := t.m.resolve(dir)
	if f == nil || !f.IsDir() {
		return
	}
	prefix := dir + "/"
	if f == t.m.root {
		prefix = ""
	}
	for name, e := range f.dir.entries {
		visit(t.m.mirrorEntry(prefix+name, e.file))
	}
}

func (t mirrored) Merges(p string) bool {
	t.m.mu.Lock()
	defer t.m.mu.Unlock()
	f := t.m.resolve(p)
	return f != nil && t.m.kindOf(f).merged()
}

func (m *Mediator) mirrorEntry(p string, f *file) mirror.Entry {
	if f == nil {
		return mirror.Entry{Path: p}
	}
	entry := mirror.Entry{Path: p, FileState: f.state(), Atime: f.Atime, History: f.History.ID}
	for above := f; above != nil && !entry.Unlisted; above, _ = m.place(above) {
		entry.Unlisted = above.Unlisted
	}
	if len(f.Links) > 1 {
		for _, link := range f.Links {
			entry.Links = append(entry.Links, m.pathIn(m.files[link.Parent], link.Name))
		}
	}
	return entry
}

func (f *file) state() store.FileState {
	return store.FileState{
		Inode: f.inode, Snapshot: f.Snapshot(), Target: f.Target,
		Attr: store.FileAttr{Mode: f.Mode, UID: f.UID, GID: f.GID, Rdev: f.Rdev, Mtime: f.Mtime},
	}
}
