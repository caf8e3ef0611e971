package mediator

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"syscall"
	"time"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

const (
	// holderPatience lets one save end, or the locks of a killed process be released.
	holderPatience = 250 * time.Millisecond
	// maxReplans bounds the tries against a writer that takes no locks.
	maxReplans = 8
)

// planner is one of the planning functions of package reasonix. It runs without mu.
type planner func(fs.FS) (reasonix.Plan, error)

// sessionChange is a plan whose new contents have been stored.
type sessionChange struct {
	reasonix.Plan
	contents []store.Content          // for each of Changes
	read     map[string]store.Content // what the plan was made from
}

// changeSession carries out a plan under Reasonix's locks, or changes nothing.
// If a process holds one, the error names it.
//
// It releases mu while it plans, and like hold it may let go of held files. The
// changes come last, so what the caller does next shares their commit.
func (tx *txn) changeSession(session string, how store.How, plan planner) (reasonix.Plan, error) {
	m, giveUp := tx.m, time.Now().Add(holderPatience)
	for range maxReplans {
		var change sessionChange
		err := tx.unlocked(func() (err error) {
			change, err = m.prepareChange(plan)
			return err
		})
		if err != nil {
			return reasonix.Plan{}, err
		}
		for m.holderOf(change.Locks) != nil && time.Now().Before(giveUp) {
			tx.waitUntil(giveUp)
		}
		if err := m.refuseIfHeld(session, change.Locks); err != nil {
			return reasonix.Plan{}, err
		}
		if done, err := tx.applyChange(change, how); done || err != nil {
			return change.Plan, err
		}
	}
	return reasonix.Plan{}, api.Errorf(api.ErrBusy, "%s keeps changing; stop what writes it and try again", session)
}

func (m *Mediator) holderOf(locks []string) *process {
	for _, name := range locks {
		if holder := m.resolve(name).lockHolder(); holder != nil {
			return holder
		}
	}
	return nil
}

// refuseIfHeld returns the error that names the holder of one of the locks, if any.
func (m *Mediator) refuseIfHeld(session string, locks []string) error {
	switch holder := m.holderOf(locks); {
	case holder == nil:
		return nil
	case !holder.known():
		return api.Errorf(api.ErrBusy, "%s is held by a process in another container; close the session there and try again", session)
	default:
		return api.Errorf(api.ErrBusy, "%s is held by %s (pid %d); close the session there and try again", session, holder.Command, holder.PID)
	}
}

func (m *Mediator) prepareChange(plan planner) (change sessionChange, err error) {
	files := treeFS{m: m, opened: map[string]store.Content{}}
	if change.Plan, err = plan(files); err != nil {
		return change, err
	}
	change.read, change.contents = files.opened, make([]store.Content, len(change.Changes))
	for i, c := range change.Changes {
		if c.Tail == nil {
			continue
		}
		b := m.store.NewBuilder()
		b.Copy(change.read[c.Path], 0, c.Keep)
		if err := c.Tail(b); err != nil {
			return change, err
		}
		if change.contents[i], err = b.Finish(); err != nil {
			return change, err
		}
	}
	return change, nil
}

// applyChange reports false, having changed nothing, if the plan is out of date.
func (tx *txn) applyChange(change sessionChange, how store.How) (done bool, err error) {
	m := tx.m
	files := func() (files []*file) {
		for _, c := range change.Changes {
			files = append(files, m.resolve(c.Path))
		}
		return files
	}
	targets := files()
	for !tx.hold(targets...) {
		targets = files()
	}
	saves := make([]*savePlan, len(targets))
	for i, f := range targets {
		if f == nil || change.Changes[i].Tail == nil {
			continue
		}
		if !f.IsRegular() {
			return false, api.Errorf(api.ErrInvalid, "%s is not a regular file", change.Changes[i].Path)
		}
		if err := tx.saveShared(f); err != nil {
			return false, err
		}
		if saves[i], err = tx.planSave(f, submission{content: change.contents[i], how: how, base: new(f.Snapshot())}); err != nil {
			return false, err
		}
	}

	// From here on mu stays held, so a lock that is free now was free for the whole change.
	stale := func(name string) bool {
		f := m.resolve(name)
		return f == nil || f.Content != change.read[name]
	}
	if !slices.Equal(targets, files()) || slices.ContainsFunc(slices.Collect(maps.Keys(change.read)), stale) || m.holderOf(change.Locks) != nil {
		return false, nil
	}
	dirs := make([]*file, len(targets))
	for i, c := range change.Changes {
		if dirs[i], err = tx.makeDirs(path.Dir(c.Path)); err != nil {
			return false, err
		}
	}
	for i, c := range change.Changes {
		switch name := path.Base(c.Path); {
		case saves[i] != nil:
			tx.applySave(targets[i], saves[i], nil)
		case c.Tail != nil && dirs[i].child(name) == nil:
			node := nodeLike(dirs[i], syscall.S_IFREG|0o600)
			node.Content = change.contents[i]
			tx.create(dirs[i], name, node)
		case c.Tail == nil && dirs[i].child(name) != nil:
			tx.erase(dirs[i], name)
		}
	}
	tx.lockUntilNoticed(change.Locks)
	return true, nil
}

// lockUntilNoticed keeps Reasonix out until the kernel has dropped what it had cached.
func (tx *txn) lockUntilNoticed(locks []string) {
	for _, name := range locks {
		f := tx.m.resolve(name)
		if f == nil {
			continue
		}
		if unlock, _ := tx.tryLock(f); unlock != nil {
			tx.afterwards(func() {
				tx.m.mu.Lock()
				defer tx.m.mu.Unlock()
				unlock()
			})
		}
	}
}
