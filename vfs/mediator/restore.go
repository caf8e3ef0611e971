package mediator

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// Restore implements api.History.
func (m *Mediator) Restore(_ context.Context, req api.RestoreRequest) (result api.RestoreResult, err error) {
	m.beforeListing()
	defer m.holdContent()()
	switch name, inTrash := strings.CutPrefix(cleanPath(req.Path), trashPrefix); {
	case req.Revision == 0:
		result, err = m.undelete(name)
	case inTrash:
		err = api.Errorf(api.ErrInvalid, "restore %s from the trash first, and then its revision", name)
	default:
		result, err = m.rollBack(req.Version)
	}
	if err != nil {
		return result, err
	}
	if s, err := m.subjectOf(result.Path); err == nil { // a directory has no revision
		result.Revision = s.node.History.Revision
	}
	slices.Sort(result.Files)
	return result, m.Sync()
}

func (m *Mediator) rollBack(v api.Version) (result api.RestoreResult, err error) {
	e, err := m.findEdition(v)
	if err != nil {
		return result, err
	}
	result.Path = e.name()
	if e.deleted != nil {
		if result, err = m.undelete(e.name()); err != nil {
			return result, err
		}
	}
	err = m.transact(func(tx *txn) error {
		if e.session == "" {
			result.Files = append(result.Files, result.Path)
			return tx.rollBackFile(result.Path, e)
		}
		plan, err := tx.changeSession(e.session, store.HowRestore, func(files fs.FS) (reasonix.Plan, error) {
			return reasonix.PlanRestore(files, e.session, m.bytesOf(e))
		})
		for _, change := range plan.Changes {
			if change.Tail != nil {
				result.Files = append(result.Files, change.Path)
			}
		}
		return err
	})
	slices.Sort(result.Files)
	result.Files = slices.Compact(result.Files)
	return result, err
}

func (tx *txn) rollBackFile(p string, e edition) error {
	m := tx.m
	var content store.Content
	err := tx.unlocked(func() (err error) {
		content, err = m.store.Slice(e.whole, 0, e.size)
		return err
	})
	if err != nil {
		return err
	}
	f, err := tx.holdEntry(m.resolve(path.Dir(p)), path.Base(p), nil)
	if err != nil {
		return err
	}
	if f == nil || f.History.ID != e.node.History.ID {
		return api.Errorf(api.ErrBusy, "%s has just been moved or deleted; try again", p)
	}
	if err := m.refuseIfHeld(p, reasonix.LocksOf(p)); err != nil {
		return err
	}
	return tx.replace(f, content, store.HowRestore)
}

// undelete brings back the trash entry of a name with its sidecars, or all that
// was deleted below a directory. It replaces no listed file.
func (m *Mediator) undelete(name string) (result api.RestoreResult, err error) {
	var entries []*trashed
	err = m.transact(func(tx *txn) error {
		if result.Path, entries, err = m.chooseEntries(name); err != nil {
			return err
		}
		for _, e := range entries {
			switch err := tx.putBack(e, e.Path, false); {
			case errors.Is(err, syscall.ENOTDIR):
				return api.Errorf(api.ErrBusy, "a file stands where %s needs a directory; move it away first", e.Path)
			case err == nil:
				result.Files = append(result.Files, e.Path)
			case !errors.Is(err, syscall.EEXIST) && !errors.Is(err, syscall.ENOENT):
				return err
			}
		}
		return nil
	})
	if err == nil && len(result.Files) == 0 {
		err = nameTaken(result.Path)
	}
	if err != nil {
		return result, err
	}
	payloads, err := m.reviveSessions(result.Files)
	result.FromTrash, result.Files = true, append(result.Files, payloads...)
	return result, err
}

// lastEntries returns the last entry of each name below a directory of the trash.
func (m *Mediator) lastEntries(dir *trashDir) []*trashed {
	return slices.DeleteFunc(dir.appendAll(nil), func(e *trashed) bool {
		return m.past.trash.find(e.Path) != e || reasonix.MarksDeletion(e.Path)
	})
}

func nameTaken(p string) error {
	return api.Errorf(api.ErrBusy, "%s exists. For an earlier version, add @REV (`reasonix-mount log` lists them); "+
		"for a deleted file of that name, move it out of .mount/trash under another", p)
}

// chooseEntries returns what restoring a name brings back, and the path of the whole.
func (m *Mediator) chooseEntries(name string) (whole string, entries []*trashed, err error) {
	trash := m.past.trash
	main := trash.find(name)
	if dir := trash.dir(name); dir != nil && dir.count > 0 {
		return name, m.lastEntries(dir), nil
	}
	if main == nil && m.resolve(name) == nil {
		main = trash.find(name + ".jsonl")
	}
	if log := trash.find(reasonix.LogOf(name)); main == nil && log != nil {
		return name, []*trashed{log}, nil
	}
	if main == nil {
		if f := m.resolve(name); f != nil && f.IsRegular() {
			return "", nil, nameTaken(name)
		}
		return "", nil, api.Errorf(api.ErrNotFound, "%q is not in the trash; .mount/trash lists what is", name)
	}
	if f := m.resolve(main.Path); f != nil && !f.Unlisted {
		return "", nil, nameTaken(main.Path)
	}
	return main.Path, append([]*trashed{main}, m.sidecarsOf(main)...), nil
}

// deletedTogether is how much earlier than its transcript a sidecar may have gone.
const deletedTogether = time.Minute

// sidecarsOf returns the sidecars that were deleted with a transcript.
func (m *Mediator) sidecarsOf(main *trashed) []*trashed {
	dir, transcript := path.Split(main.Path)
	var candidates []*trashed
	siblings, stem := m.past.trash.dir(dir), strings.TrimSuffix(transcript, ".jsonl")+"."
	for name, entries := range siblings.files {
		if name != transcript && strings.HasPrefix(name, stem) && m.ownerOf(dir, name) == transcript {
			candidates = append(candidates, entries...)
		}
	}
	for name, sub := range siblings.dirs {
		if owner, _ := reasonix.SessionOf(name); owner == transcript {
			candidates = sub.appendAll(candidates)
		}
	}
	// A name may have been deleted several times: a sidecar goes with the nearest.
	distance := func(a, b *trashed) time.Duration { return time.Duration(a.At - b.At).Abs() }
	chosen := map[string]*trashed{}
	for _, e := range candidates {
		nearest := slices.MinFunc(siblings.files[transcript], func(a, b *trashed) int { return cmp.Compare(distance(a, e), distance(b, e)) })
		if distance(nearest, e) < distance(main, e) || time.Duration(main.At-e.At) > deletedTogether || reasonix.MarksDeletion(e.Path) {
			continue
		}
		if other := chosen[e.Path]; other == nil || distance(main, e) < distance(main, other) {
			chosen[e.Path] = e
		}
	}
	return slices.Collect(maps.Values(chosen))
}

// putBack moves an entry out of the trash to p. A file that stands there goes to
// the trash in turn: if it is listed, only with replace.
func (tx *txn) putBack(e *trashed, p string, replace bool) error {
	m := tx.m
	tx.commit() // a caller with many entries would outgrow one commit
	tx.letGo()
	standing, err := tx.holdEntry(m.resolve(path.Dir(p)), path.Base(p), nil)
	switch {
	case err != nil:
		return err
	case !m.past.trash.holds(e):
		return syscall.ENOENT
	case standing != nil && (standing.IsDir() || !standing.Unlisted && !replace):
		return syscall.EEXIST
	}
	dir, err := tx.remakeDirs(path.Dir(p), e.Dirs)
	if err != nil {
		return err
	}
	name := path.Base(p)
	tx.takeOut(e)
	if dir.child(name) != nil {
		tx.remove(dir, name)
	}
	f := tx.create(dir, name, e.Node)
	f.Ctime = time.Now().UnixNano()
	tx.forgetOldVersions(f)
	tx.copyRestored(dir, name)
	return nil
}

// remakeDirs is makeDirs with the owners and modes that the last directories had.
func (tx *txn) remakeDirs(p string, were []store.TrashedDir) (*file, error) {
	if dir := tx.m.resolve(p); dir != nil || len(were) == 0 {
		return tx.makeDirs(p)
	}
	parent, err := tx.remakeDirs(path.Dir(p), were[:len(were)-1])
	if err != nil {
		return nil, err
	}
	was := were[len(were)-1]
	return tx.create(parent, path.Base(p), store.Node{Mode: was.Mode, UID: was.UID, GID: was.GID}), nil
}

// reviveSessions follows the return of files. For each log among them, it brings
// back the payloads that it names, and drops the caches that would contradict it.
func (m *Mediator) reviveSessions(paths []string) (payloads []string, err error) {
	for _, p := range paths {
		session, isLog := reasonix.SessionOfLog(p)
		log, found := m.findFile(p)
		if !isLog || !found {
			continue
		}
		named := m.payloadsOf(session, log.node.Content)
		err = errors.Join(err, m.transact(func(tx *txn) error {
			for _, payload := range named {
				if e := m.past.trash.find(payload); e != nil && tx.putBack(e, payload, false) == nil {
					payloads = append(payloads, payload)
				}
			}
			tx.eraseCaches(session)
			return nil
		}))
	}
	return payloads, err
}

func (m *Mediator) payloadsOf(session string, log store.Content) []string {
	return reasonix.PayloadsOf(pastFS{m}, session, m.store.Reader(log))
}

func (tx *txn) eraseCaches(session string) {
	for _, p := range reasonix.CachesOf(session) {
		if tx.m.resolve(p) != nil {
			tx.erase(tx.m.resolve(path.Dir(p)), path.Base(p))
		}
	}
}
