package mediator

import (
	"errors"
	"fmt"
	"path"
	"time"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/mirror"
)

// errOvertaken says that the tree has moved on since the mirror looked.
var errOvertaken = errors.New("overtaken")

func (t mirrored) Adopt(changes []*mirror.Change, record func(*store.Tx, *mirror.Change, store.FileState)) error {
	m := t.m
	return m.transact(func(tx *txn) error {
		var created []store.FileState
		for _, change := range changes {
			state, err := tx.adopt(change)
			if errors.Is(err, errOvertaken) {
				continue
			} else if err != nil {
				return fmt.Errorf("%s: %w", change.Theirs.Path, err)
			}
			record(&tx.records, change, state)
			if change.Action == mirror.Create {
				created = append(created, state)
			}
		}
		tx.commit()
		// What has just come from the disk need not be looked at by write-back.
		for _, state := range created {
			if f := m.files[state.Inode]; f != nil && f.state() == state && !f.Unlisted {
				delete(m.changed, f)
			}
		}
		return nil
	})
}

// adopt makes one change, and returns the state that the plain file stands for.
func (tx *txn) adopt(change *mirror.Change) (store.FileState, error) {
	m, theirs := tx.m, change.Theirs
	if change.Action == mirror.Keep {
		return theirs.FileState, nil
	}
	if theirs.Path == "." {
		tx.takeAttr(m.root, theirs)
		return theirs.FileState, nil
	}
	dir, name := m.resolve(path.Dir(theirs.Path)), path.Base(theirs.Path)
	if dir == nil && change.Action != mirror.Remove && change.Action != mirror.SetAttr {
		// We have deleted or moved the directory in which they went on working.
		var err error
		if dir, err = tx.makeDirs(path.Dir(theirs.Path)); err != nil {
			return store.FileState{}, errOvertaken
		}
	}
	f, err := tx.holdEntry(dir, name, nil)
	switch {
	case err != nil:
		return store.FileState{}, err
	case dir == nil || !dir.IsDir() || dir.removed() || !m.stillFits(change, f):
		return store.FileState{}, errOvertaken
	}

	switch change.Action {
	case mirror.SetAttr:
		tx.takeAttr(f, theirs)
		return theirs.FileState, nil
	case mirror.Replace, mirror.Displace, mirror.Merge:
		if state, err := tx.adoptContent(f, change); !errors.Is(err, store.ErrCorrupt) {
			return state, err
		}
	default:
	}
	return tx.adoptName(entryName{dir, name}, change), nil
}

// stillFits reports whether a change can be made to f, which is at its path now.
func (m *Mediator) stillFits(change *mirror.Change, f *file) bool {
	ours := change.Ours
	switch {
	case change.Action == mirror.Link && m.resolve(change.LinkTo) == nil:
		return false
	case f == nil:
		return ours.Inode == 0
	case change.Action == mirror.SetAttr:
		return f.state().Attr.Type() == ours.Attr.Type()
	case change.Action == mirror.Merge, change.Action == mirror.Replace && m.kindOf(f).merged():
		return f.History.ID == ours.History
	}
	return f.inode == ours.Inode && f.Content == ours.Snapshot.Content
}

// adoptName clears a name and fills it anew. The directory's time is left to its own change.
func (tx *txn) adoptName(at entryName, change *mirror.Change) store.FileState {
	defer func(mtime int64) { at.dir.Mtime = mtime }(at.dir.Mtime)
	f, theirs := at.dir.child(at.name), change.Theirs
	if f != nil && change.Action == mirror.Remove && f.IsDir() && f.listsAnything() {
		return store.FileState{}
	}
	if f != nil {
		tx.trashTree(at.dir, at.name)
	}
	switch change.Action {
	case mirror.Remove:
		return store.FileState{}
	case mirror.Link:
		f = tx.m.resolve(change.LinkTo)
		tx.link(at.dir, at.name, f)
		tx.tookName(f, nil)
		tx.recast(f, f.Snapshot(), nil)
		tx.attrsChanged(f)
	default:
		attr := theirs.Attr
		f = tx.create(at.dir, at.name, store.Node{
			Mode: attr.Mode, UID: attr.UID, GID: attr.GID, Rdev: attr.Rdev,
			Atime: theirs.Atime, Mtime: attr.Mtime, Ctime: time.Now().UnixNano(),
			Content: theirs.Snapshot.Content, Target: theirs.Target,
		})
		delete(tx.m.mirror.names, at)
		theirs.FileState = f.state()
	}
	tx.nameAppeared(at.dir, at.name, f)
	return theirs.FileState
}

// trashTree removes a name and all below it. Nobody asked the mount for that,
// so the trash also takes files that rm would not leave there.
func (tx *txn) trashTree(dir *file, name string) {
	f := dir.child(name)
	if f.IsDir() {
		for child := range f.dir.entries {
			tx.trashTree(f, child)
		}
	}
	was := f.Node
	tx.nameRemoved(dir, name, f, true)
	if tx.unlink(dir, name); f.removed() {
		tx.endHistory(f)
		tx.trash(dir, name, was)
	}
	tx.attrsChanged(f)
}

func (tx *txn) adoptContent(f *file, change *mirror.Change) (store.FileState, error) {
	theirs, was := change.Theirs, f.Content
	sub := submission{content: theirs.Snapshot.Content, how: store.HowImport, base: &change.Ours.Snapshot}
	if change.Action == mirror.Merge {
		sub.base = &change.Base
	}
	keepOurs := func() {}
	if change.Action == mirror.Displace {
		keepOurs = tx.planEpisode(f, was)
	}
	plan, err := tx.save(f, sub)
	if err != nil {
		return store.FileState{}, err
	}
	keepOurs()
	if plan.facts.merged {
		theirs.Attr.Mtime = f.Mtime
	}
	tx.takeAttr(f, theirs)
	return store.FileState{Inode: f.inode, Snapshot: plan.view}, nil
}

// planEpisode prepares to keep content, which f is about to lose, for a decision.
func (tx *txn) planEpisode(f *file, content store.Content) (keep func()) {
	m := tx.m
	session, isLog := reasonix.SessionOfLog(m.pathOf(f))
	at, placed := m.sessionPlace(session)
	if isLog && placed {
		var messages store.Content
		err := tx.unlocked(func() error {
			read, err := reasonix.ReadLog(m.sessionFS(), session, m.store.Reader(content))
			if err != nil {
				return err
			}
			builder := m.store.NewBuilder()
			if _, err = read.WriteTo(builder); err == nil {
				messages, err = builder.Finish()
			}
			return err
		})
		if dir := m.files[at.Dir]; err == nil && dir != nil {
			return func() {
				tx.keepDisplaced(dir, at.Name, nil, messages)
				tx.eraseCachesAway(session, f)
			}
		}
	}
	// A log that cannot be understood is kept as it is, like any plain file.
	return func() { tx.displaced(f, nil, content) }
}

// eraseCachesAway erases the caches of a replaced log that do not lie beside
// it, and so did not come from the disk with it.
func (tx *txn) eraseCachesAway(session string, log *file) {
	beside, _ := tx.m.place(log)
	for _, cache := range reasonix.CachesOf(session) {
		if dir, name := tx.m.resolve(path.Dir(cache)), path.Base(cache); dir != beside && dir.child(name) != nil {
			tx.erase(dir, name)
		}
	}
}

func (tx *txn) takeAttr(f *file, from mirror.Entry) {
	attr := from.Attr
	if was := f.state().Attr; was == attr {
		return
	}
	f.Mode, f.UID, f.GID, f.Mtime, f.Ctime = attr.Mode, attr.UID, attr.GID, attr.Mtime, time.Now().UnixNano()
	tx.touch(f)
	tx.attrsChanged(f)
}
