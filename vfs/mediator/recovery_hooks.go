package mediator

import (
	"errors"
	"log/slog"
	"path"
	"time"

	"reasonix-mount/recovery"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// recoveryState joins the mediator to package recovery. The hooks in this file
// only take notes; the ledger acts on them later, with no lock of ours held.
type recoveryState struct {
	ledger *recovery.Ledger
	audit  *recovery.AuditLog
	// counted is guarded by mu, and recorded is what the store has of it.
	counted, recorded api.Counters
}

func (tx *txn) loadRecovery() (err error) {
	m, settings := tx.m, tx.m.options.Settings
	m.recovery.audit = recovery.NewAuditLog(m.store)
	m.recovery.ledger, err = recovery.Load(m.store, recoveryTree{m}, recovery.Limits{
		ThrottleWindow: settings.ThrottleWindow, MaxCopies: settings.MaxCopies,
		Retention: settings.Retention, StallTimeout: settings.StallTimeout,
	})
	if err != nil {
		return err
	}
	m.touchCopies()
	return m.loadCounters()
}

// touchCopies has every name looked at, for when files have come without a hook.
func (m *Mediator) touchCopies() {
	for _, f := range m.files {
		m.touchNames(f, nil)
	}
}

func (m *Mediator) touchNames(f *file, writer *process) {
	for _, link := range f.Links {
		m.recovery.ledger.Inbox.Touch(store.Place{Dir: link.Parent, Name: link.Name}, writer.asWriter())
	}
}

func placeIn(dir *file, name string) store.Place { return store.Place{Dir: dir.inode, Name: name} }

func (p *process) asWriter() store.Writer {
	if p == nil {
		return store.Writer{}
	}
	return store.Writer{PID: p.PID, Start: p.Started, Command: p.Command}
}

// These run with no lock held.

// settleCopies judges the copies that an import has brought or taken away.
func (m *Mediator) settleCopies() error {
	defer m.holdContent()()
	return m.recovery.ledger.Review()
}

// awaitRewritesIn waits for the rewrites in a directory that have been closed,
// so that a listing shows the copies that they make.
func (m *Mediator) awaitRewritesIn(dirFace uint64) {
	_ = m.serve(func(tx *txn) error { // a failed save is reported where it is made
		for _, fc := range m.workingFaces() {
			dir, _ := m.place(fc.target())
			if listed := m.faces[dirFace]; fc.edit != nil && listed != nil && listed.file == dir {
				tx.awaitSaves(fc.target())
			}
		}
		return nil
	})
}

// beforeListing lets nobody see a copy that is about to be folded, or miss one
// that is about to be made.
func (m *Mediator) beforeListing() {
	if !m.recovery.ledger.Inbox.Unsettled() {
		return
	}
	defer m.holdContent()()
	if err := m.recovery.ledger.Settle(); err != nil {
		slog.Error("recovery copies cannot be folded", "error", err)
	}
}

// beforeRemoving makes sure that a copy is known as it is before it goes.
func (m *Mediator) beforeRemoving(name string) {
	if _, ok := recovery.CopyOf(name); ok {
		m.beforeListing()
	}
}

func (m *Mediator) recoveryTick(time.Time) error {
	defer m.holdContent()()
	var stalls []recovery.Stall
	err := m.transact(func(tx *txn) error {
		for _, w := range m.unfinishedWrites() {
			if dir, name := m.place(w.file); dir != nil && w.writer.known() {
				stalls = append(stalls, recovery.Stall{Place: placeIn(dir, name), Writer: w.writer.asWriter(), Since: w.lastWrite})
			}
		}
		tx.recordCounters()
		return nil
	})
	return errors.Join(err, m.recovery.ledger.Tick(processTable{}, stalls), m.recovery.audit.Trim())
}

// These run inside the txn that makes the change, and must not release mu.
// A writer may be nil (the mediator, or unknown).

// notify commits a notice with the change that it reports.
func (tx *txn) notify(kind store.NoticeKind, dir *file, name string, writer *process, content store.Content) {
	if dir == nil {
		return // it was written to after it was deleted
	}
	notice := store.Notice{Place: placeIn(dir, name), Kind: kind, Content: content, Writer: writer.asWriter()}
	tx.m.recovery.ledger.Inbox.Post(&tx.records, notice)
}

// keepDisplaced makes content, a whole file, a recovery copy of the name.
func (tx *txn) keepDisplaced(dir *file, name string, writer *process, content store.Content) {
	tx.notify(store.NoticeDisplaced, dir, name, writer, content)
}

// displaced is given a whole file that holds what a save of f could not keep.
func (tx *txn) displaced(f *file, writer *process, content store.Content) {
	dir, name := tx.m.place(f)
	tx.keepDisplaced(dir, name, writer, content)
}

// rewriteInterrupted is given all that a rewrite of f had written when it was cut off.
func (tx *txn) rewriteInterrupted(f *file, writer *process, content store.Content) {
	dir, name := tx.m.place(f)
	tx.notify(store.NoticeInterrupted, dir, name, writer, content)
}

// lineInterrupted is given half a line that is not, or no longer, in f. It is
// empty if a stream was cut off between two lines.
func (tx *txn) lineInterrupted(f *file, writer *process, fragment store.Content) {
	tx.rewriteInterrupted(f, writer, fragment)
}

// published follows each save and append of a merged file.
func (tx *txn) published(facts published) {
	m, f := tx.m, facts.file
	m.touchNames(f, facts.writer)
	if facts.merged || facts.conflict {
		tx.auditSave(facts)
	}
	if facts.writer == nil {
		return
	}
	m.recovery.counted.Saves++
	tx.keepForeign(facts)
	if dir, name := m.place(f); dir != nil && facts.writer.known() && !facts.unchanged && path.Ext(name) != ".json" {
		origins := recovery.Origins{From: facts.firstOrigin, To: f.History.NextOrigin}
		m.recovery.ledger.Watch.Wrote(placeIn(dir, name), facts.writer.asWriter(), origins)
	}
}

// plainWritten follows each commit of a plain file or session log.
func (tx *txn) plainWritten(f *file, writer *process) {
	m := tx.m
	m.touchNames(f, writer)
	if f.History.ID == 0 || !writer.known() {
		return
	}
	if session, ok := reasonix.SessionOfLog(m.pathOf(f)); ok {
		if at, ok := m.sessionPlace(session); ok {
			m.recovery.ledger.Watch.WroteLog(at, writer.asWriter())
		}
	}
}

// nameAppeared follows a create, mkdir, link or rename by a process.
func (tx *txn) nameAppeared(dir *file, name string, f *file) {
	tx.m.recovery.ledger.Inbox.Touch(placeIn(dir, name), f.author.asWriter())
}

// nameRemoved precedes an unlink or rmdir (deleted), or a rename away.
func (tx *txn) nameRemoved(dir *file, name string, _ *file, deleted bool) {
	switch copyName, ok := recovery.CopyOf(name); {
	case !ok || copyName != name:
	case deleted:
		tx.notify(store.NoticeDeleted, dir, name, nil, store.Content{})
	default:
		tx.m.recovery.ledger.Inbox.Touch(placeIn(dir, name), store.Writer{})
	}
}

// copyRestored follows the return of any file from the trash.
func (tx *txn) copyRestored(dir *file, name string) {
	if copyName, ok := recovery.CopyOf(name); ok && copyName == name {
		tx.notify(store.NoticeRestored, dir, name, nil, store.Content{})
	} else {
		tx.m.recovery.ledger.Inbox.Touch(placeIn(dir, name), store.Writer{})
	}
}
