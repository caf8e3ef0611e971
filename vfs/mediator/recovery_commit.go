package mediator

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"syscall"
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/recovery"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// step is a step of a plan with the file that it was checked against.
type step struct {
	recovery.Step
	file *file
	save *savePlan // of a Write over a file
}

// Commit implements recovery.Tree.
func (t recoveryTree) Commit(plan *recovery.Plan) error {
	applied := false
	err := t.m.transact(func(tx *txn) error {
		err := tx.carryOut(plan)
		applied = err == nil
		return err
	})
	if applied && err != nil {
		// The change stands, and goes to disk with the next commit that works.
		slog.Error("a recovery change is not on the disk yet", "error", err)
		return nil
	}
	return err
}

func (tx *txn) carryOut(plan *recovery.Plan) error {
	source := plan.Family.Source
	dir := tx.m.files[source.Dir]
	planned := plan.Steps
	if change := plan.Session; change != nil && !change.Logged {
		write := recovery.Step{Op: recovery.Write, Name: source.Name, Was: change.Was, Content: change.Messages}
		planned = append(slices.Clip(planned), write)
	}
	steps, err := tx.prepareSteps(dir, planned)
	if err != nil {
		return err
	}
	if plan.Session != nil {
		if err := tx.tellReasonix(*plan.Session); err != nil {
			return err
		}
	}
	tx.hold(filesOf(steps)...)
	// Once a log has been written there is no way back. A copy that has changed
	// meanwhile is left alone, and judged afresh.
	stale := func(s step) bool { return !s.stands(dir) }
	if (plan.Session == nil || !plan.Session.Logged) && slices.ContainsFunc(steps, stale) {
		return recovery.ErrChanged
	}
	for _, s := range slices.DeleteFunc(steps, stale) {
		tx.applyStep(dir, source.Name, s)
	}
	plan.Record(&tx.records)
	for _, entry := range plan.Audit {
		tx.audit(entry)
	}
	tx.recordCounters()
	tx.m.commits++
	return nil
}

// prepareSteps holds the files that steps replace or remove, and does the slow part of writing.
func (tx *txn) prepareSteps(dir *file, planned []recovery.Step) ([]step, error) {
	steps := make([]step, len(planned))
	for i, s := range planned {
		if steps[i].Step = s; s.Expects() {
			steps[i].file = dir.child(s.Name)
		}
	}
	tx.hold(filesOf(steps)...)
	for i, s := range steps {
		if err := tx.saveShared(s.file); err != nil {
			return nil, err
		}
		if !s.stands(dir) {
			return nil, recovery.ErrChanged
		}
		if s.Op == recovery.Write && s.file != nil {
			var err error
			sub := submission{content: s.Content, how: store.HowRecovery, mtime: s.mtime(), base: new(s.file.Snapshot())}
			if steps[i].save, err = tx.planSave(s.file, sub); err != nil {
				return nil, err
			}
		}
	}
	return steps, nil
}

func (s step) mtime() int64 { return cmp.Or(s.Modified, time.Now()).UnixNano() }

func filesOf(steps []step) (files []*file) {
	for _, s := range steps {
		files = append(files, s.file)
	}
	return files
}

// stands reports whether the name is still as the plan saw it.
func (s step) stands(dir *file) bool {
	if dir == nil || dir.removed() {
		return false
	}
	if s.Op == recovery.Write && s.file != nil && !s.file.IsRegular() {
		return false
	}
	return !s.Expects() || dir.child(s.Name) == s.file && contentOf(s.file) == s.Was
}

func (tx *txn) applyStep(dir *file, source string, s step) {
	switch f := dir.child(s.Name); {
	case s.Op == recovery.Bury:
		tx.discard(dir, s.Name, nodeBeside(dir, source, s.Content))
	case s.Op == recovery.Write && f == nil:
		tx.create(dir, s.Name, nodeBeside(dir, source, s.Content)).Mtime = s.mtime()
	case f == nil:
	case s.Op == recovery.Write:
		tx.applySave(f, s.save, nil)
	case s.Op == recovery.Erase:
		tx.erase(dir, s.Name)
	case s.Op == recovery.Trash && f.IsDir():
		tx.removeTree(dir, s.Name)
	case s.Op == recovery.Trash:
		tx.remove(dir, s.Name)
	default:
		tx.setListed(f, s.Op == recovery.List)
	}
}

// nodeBeside describes a file that holds a source's messages, and is no more public than it.
func nodeBeside(dir *file, source string, content store.Content) store.Node {
	node := nodeLike(dir, syscall.S_IFREG|0o600)
	if f := dir.child(source); f != nil && f.IsRegular() {
		node = nodeLike(f, f.Mode&^0o7111)
	}
	node.Content = content
	return node
}

// maxImported is far beyond what Reasonix would import from a bare transcript.
const maxImported = 256 << 20

// tellReasonix writes a decision wherever Reasonix will look for the session.
func (tx *txn) tellReasonix(change recovery.SessionChange) error {
	if !change.Logged && (path.Ext(change.Path) != ".jsonl" || change.Messages.Size() > maxImported) {
		return nil
	}
	_, err := tx.changeSession(change.Path, store.HowRecovery, func(files fs.FS) (reasonix.Plan, error) {
		text, err := tx.m.store.ReadAll(change.Messages)
		if err != nil {
			return reasonix.Plan{}, err
		}
		var lines [][]byte
		for line := range bytes.Lines(bytes.TrimPrefix(text, []byte(conflict.ByteOrderMark))) {
			if line = bytes.TrimSpace(line); len(line) > 0 {
				lines = append(lines, line)
			}
		}
		plan, err := reasonix.PlanMessages(files, change.Path, lines)
		if change.Logged && (recoveryTree{tx.m}).ContentAt(reasonix.LogOf(change.Path)) != change.Was {
			err = recovery.ErrChanged
		}
		return plan, err
	})
	if !change.Logged && errors.Is(err, reasonix.ErrNoLog) {
		return nil
	}
	return err
}

// trashSession moves a session to the trash with its sidecars, unless Reasonix holds it.
func (m *Mediator) trashSession(session string) (trashed []string, err error) {
	paths := []string{session}
	if path.Ext(session) == ".jsonl" {
		paths = append(paths, reasonix.SidecarsOf(session)...)
	}
	err = m.transact(func(tx *txn) error {
		files := func() (files []*file) {
			for _, p := range append(slices.Clip(paths), reasonix.LogOf(session)) {
				files = append(files, m.resolve(p))
			}
			return files
		}
		for held := false; !held; {
			held = tx.hold(files()...)
		}
		if err := m.refuseIfHeld(session, reasonix.LocksOf(session)); err != nil {
			return err
		}
		for _, p := range paths {
			if m.resolve(p) != nil {
				tx.removeTree(m.resolve(path.Dir(p)), path.Base(p))
				trashed = append(trashed, p)
			}
		}
		tx.eraseCaches(session)
		return nil
	})
	return trashed, err
}
