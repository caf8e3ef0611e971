package mediator

import (
	"context"
	"errors"
	"maps"
	"math"
	"path"
	"strings"

	"reasonix-mount/recovery"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// remains is all that holds text of one file or session.
type remains struct {
	name    string
	found   bool
	trashed []*trashed
	// histories says of each whether its current version stays, as that of a
	// deleted file or a recovery copy does not.
	histories map[uint64]bool
	// sources are the places at which recovery may have records of it.
	sources []store.Place
}

func (r remains) has(history uint64) bool {
	_, ok := r.histories[history]
	return ok
}

// Purge implements api.History. Text lies in versions, trash, recovery's records,
// views, open files and the mirror's record, and it lets go of each in turn.
func (m *Mediator) Purge(ctx context.Context, req api.PurgeRequest) (result api.PurgeResult, err error) {
	m.beforeListing()
	before := m.store.DiskUsage()
	r, err := m.letGoOfPast(req.Path, &result)
	if err != nil {
		return result, err
	}
	// A file that has no trash is still in the store until this is done.
	if err := errors.Join(m.writeBackOf(ctx, r.name), m.reclaim()); err != nil {
		return result, err
	}
	if !r.found && result.Copies+result.Episodes == 0 {
		return result, api.Errorf(api.ErrNotFound, "nothing is kept of %q: it is no file here, nor in the trash", req.Path)
	}
	result.FreedBytes = max(0, before-m.store.DiskUsage())
	return result, nil
}

func (m *Mediator) letGoOfPast(given string, result *api.PurgeResult) (r remains, err error) {
	defer m.holdContent()()
	name := cleanPath(given)
	if entry, inTrash := strings.CutPrefix(name, trashPrefix); inTrash {
		return r, api.Errorf(api.ErrInvalid, "rm erases one entry of the trash; for all that is kept of %s, purge it by that name", entry)
	}
	if s, err := m.subjectOf(name); err == nil {
		if name = s.name(); s.deleted != nil && s.session == "" {
			name = s.deleted.Path
		}
	}
	if r, err = m.remainsOf(name); err != nil {
		return r, err
	}
	if err := m.refuseIfRead(r); err != nil {
		return r, err
	}
	if err := m.erasePayloads(r); err != nil {
		return r, err
	}
	for _, source := range r.sources {
		copies, episodes, err := m.recovery.ledger.Purge(source)
		if result.Copies, result.Episodes = result.Copies+copies, result.Episodes+episodes; err != nil {
			return r, recoveryError(err)
		}
	}
	for history := range r.histories {
		dropped, _, err := m.dropReplaced(store.KeyOf(history), math.MaxInt64)
		if result.Versions += dropped; err != nil {
			return r, err
		}
	}
	result.TrashEntries = len(r.trashed)
	return r, errors.Join(m.eraseTrashed(r.trashed), m.forgetViews(r))
}

func (m *Mediator) remainsOf(name string) (remains, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := remains{name: name, histories: map[uint64]bool{}}
	f, isFrames := m.resolve(name), false
	if !holdsMessages(name) {
		_, isFrames = m.fileAt(reasonix.LogOf(name))
	}
	if f != nil && f.IsDir() && !isFrames {
		return r, api.Errorf(api.ErrInvalid, "%q is a directory; purge takes one file or session", name)
	}
	dir, source := path.Split(name)
	if isFrames {
		source += ".jsonl"
	}
	parents := map[uint64]bool{}
	note := func(node store.Node, stays bool) {
		if r.found = true; node.History.ID != 0 {
			r.histories[node.History.ID] = stays
		}
	}

	if parent := m.resolve(dir); parent != nil && parent.IsDir() {
		parents[parent.inode] = true
		for child, entry := range parent.dir.entries {
			if own, copied := m.relation(name, child); own || copied {
				entry.file.walk(func(f *file) { note(f.Node, own) })
			}
		}
	}
	// An entry keeps its old path when its directory is renamed, so the inode counts too.
	sameInode := maps.Clone(parents)
	for _, e := range m.past.trash.appendAll(nil) {
		names, parent := strings.Split(e.Path, "/"), uint64(store.RootInode)
		for i, child := range names {
			if i > 0 {
				parent = e.Dirs[i-1].Inode
			}
			if !sameInode[parent] && (i != strings.Count(dir, "/") || !strings.HasPrefix(e.Path, dir)) {
				continue
			}
			if own, copied := m.relation(name, child); own || copied {
				r.trashed, parents[parent] = append(r.trashed, e), true
				note(e.Node, false)
				break
			}
		}
	}
	for parent := range parents {
		r.sources = append(r.sources, store.Place{Dir: parent, Name: source})
	}
	return r, nil
}

// walk visits f and all below it.
func (f *file) walk(visit func(*file)) {
	if visit(f); f.IsDir() {
		for _, entry := range f.dir.entries {
			entry.file.walk(visit)
		}
	}
}

// relation says whether a name beside the file at p is that file or its
// sidecar, or else one of its recovery copies or fragments, or a sidecar of those.
func (m *Mediator) relation(p, name string) (own, copied bool) {
	dir, base := path.Split(p)
	stem := strings.TrimSuffix(base, path.Ext(base))
	if strings.HasPrefix(name, stem) && (name == base || m.ownerOf(dir, name) == base) {
		return true, false
	}
	copyName, isCopy := recovery.CopyOf(name)
	if !isCopy {
		return false, false
	}
	parsed, _ := reasonix.ParseCopyName(strings.TrimSuffix(copyName, path.Ext(copyName)) + ".jsonl")
	for _, source := range parsed.Sources() {
		if source == stem+".jsonl" || source == base+".jsonl" {
			return false, true
		}
		if _, another := m.fileAt(dir + source); another {
			return false, false
		}
	}
	// A long name is cut short in the names of its copies.
	const shortestCut = 64
	source := parsed.Sources()[len(parsed.Sources())-1]
	return false, len(source) >= shortestCut && strings.HasPrefix(stem, strings.TrimSuffix(source, ".jsonl"))
}
