package mediator

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"reasonix-mount/store"
)

type rename struct {
	from, to       entryName
	source, target *file
	exchange       bool
	caller         *process
}

// Rename moves a name. Over a versioned file, that is a save of it.
func (m *Mediator) Rename(c Caller, fromID uint64, fromName string, toID uint64, toName string, flags uint32) error {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return syscall.EINVAL
	}
	m.beforeRemoving(fromName)
	return m.serve(func(tx *txn) (err error) {
		r := rename{from: entryName{name: fromName}, to: entryName{name: toName}, exchange: flags&unix.RENAME_EXCHANGE != 0}
		r.caller = tx.identify(c)
		if r.from.dir, err = m.directory(fromID, fromName); err != nil {
			return err
		}
		if r.to.dir, err = m.directory(toID, toName); err != nil {
			return err
		}
		for done := false; !done && err == nil; {
			if err = tx.holdBoth(&r); err == nil {
				err = m.checkRename(r, flags&unix.RENAME_NOREPLACE != 0)
			}
			if done = r.source == r.target; !done && err == nil {
				done, err = tx.rename(r)
			}
		}
		return err
	})
}

func (r rename) stands() bool {
	return r.from.dir.child(r.from.name) == r.source && r.to.dir.child(r.to.name) == r.target
}

func (tx *txn) holdBoth(r *rename) error {
	for {
		r.source, r.target = r.from.dir.child(r.from.name), r.to.dir.child(r.to.name)
		tx.awaitSaves(r.source)
		tx.awaitSaves(r.target)
		if !tx.hold(r.source, r.target, tx.m.vacated(r.to, r.caller)) || !r.stands() {
			continue
		}
		for _, f := range []*file{r.source, r.target} {
			if err := tx.saveOwnWrites(f, r.caller); err != nil {
				return err
			}
		}
		if r.stands() {
			return nil
		}
	}
}

func (m *Mediator) checkRename(r rename, noReplace bool) error {
	switch {
	case r.source == nil, r.exchange && r.target == nil, r.to.dir.removed():
		return syscall.ENOENT
	case r.source.IsDir() && m.contains(r.source, r.to.dir), r.exchange && m.contains(r.target, r.from.dir):
		return syscall.EINVAL
	case r.target == nil || r.exchange:
		return nil
	case noReplace:
		return syscall.EEXIST
	case r.source == r.target:
		return nil
	case r.source.IsDir() && !r.target.IsDir():
		return syscall.ENOTDIR
	case !r.source.IsDir() && r.target.IsDir():
		return syscall.EISDIR
	case r.target.IsDir() && r.target.listsAnything():
		return syscall.ENOTEMPTY
	}
	return nil
}

// rename reports false if the names changed while it merged.
func (tx *txn) rename(r rename) (done bool, err error) {
	m := tx.m
	if r.exchange && m.kindOf(r.source).versioned() && !m.kindOf(r.target).versioned() {
		r.from, r.to, r.source, r.target = r.to, r.from, r.target, r.source
	}
	writer, saw := r.source.author, r.source.authorSaw
	if writer == nil {
		writer, saw = r.caller, 0
	}
	var plan *savePlan
	previous, vacancy := m.predecessor(r), m.vacancies[r.to]
	if previous != nil {
		plan, err = tx.planSave(previous, submission{
			content: r.source.Content, writer: writer, saw: saw, how: store.HowRename,
			mtime: r.source.Mtime, truncated: true, at: r.to,
		})
		if err != nil || !r.stands() || m.vacancies[r.to] != vacancy {
			return false, err
		}
	}

	submitted := r.source.Snapshot()
	tx.nameRemoved(r.from.dir, r.from.name, r.source, false)
	switch {
	case previous == nil:
	case r.target == nil:
		tx.refill(r.to, r.source, r.caller)
	default:
		tx.dropHistory(tx.endHistory(r.source))
		tx.passHistory(r.target, r.source, writer)
	}
	tx.moveNames(r)
	if plan != nil {
		tx.applySave(r.source, plan, r.source.closedPlainFace())
	} else {
		tx.tookName(r.source, writer)
	}
	if r.exchange {
		tx.tookName(r.target, r.caller)
		tx.nameAppeared(r.from.dir, r.from.name, r.target)
	} else if r.source.History.ID != 0 && !m.kindOf(r.source).versioned() {
		tx.vacate(r.from, r.source, r.caller)
	}
	if tx.recast(r.source, submitted, r.caller); r.target != nil {
		tx.recast(r.target, r.target.Snapshot(), r.caller)
	}
	tx.nameAppeared(r.to.dir, r.to.name, r.source)
	return true, nil
}

// predecessor returns the file of which the renamed one is a new version, or nil.
func (m *Mediator) predecessor(r rename) *file {
	if !r.source.IsRegular() || !m.kindAt(r.to.dir, r.to.name).versioned() {
		return nil
	}
	if r.target == nil {
		if v := m.vacancy(r.to, r.caller); v != nil && v.file != r.source {
			return v.standIn()
		}
		return nil
	}
	if r.target.History.ID == 0 || r.exchange && m.kindOf(r.source).versioned() {
		return nil
	}
	return r.target
}

func (tx *txn) moveNames(r rename) {
	switch {
	case r.target == nil:
		tx.move(r.from, r.to)
	case r.exchange:
		tx.unlink(r.to.dir, r.to.name)
		tx.move(r.from, r.to)
		tx.link(r.from.dir, r.from.name, r.target)
	case r.target.IsDir(), r.target.History.ID != 0:
		tx.removeTree(r.to.dir, r.to.name)
		tx.move(r.from, r.to)
	default:
		// What a save replaces is not deleted, so it leaves nothing in the trash.
		tx.unlink(r.to.dir, r.to.name)
		tx.move(r.from, r.to)
	}
	for _, f := range []*file{r.source, r.target} {
		if f != nil {
			f.Ctime = time.Now().UnixNano()
			tx.attrsChanged(f)
		}
	}
	r.source.Unlisted, r.source.temporary = false, false
}
