package mediator

import (
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// submission is a finished rewrite.
type submission struct {
	content store.Content
	writer  *process // nil for the mediator's own changes
	how     store.How
	mtime   int64 // 0 is now
	// base is the base if it is known; otherwise the writer's views decide.
	base *store.Snapshot
	// startedFrom is the version that a rewrite in place has changed.
	startedFrom *store.Snapshot
	saw         uint64 // if not 0, the writer's later views do not count
	// truncated says that it was written from nothing, so it may have been cut off.
	truncated bool
	doubt     bool      // see conflict.Save
	stream    uint64    // see record
	at        entryName // the name that it goes to, if the file does not have it yet
}

// savePlan is what a save comes to.
type savePlan struct {
	submission
	kind      kind
	next      revision
	unchanged bool
	// view is the submission with the identities of its lines.
	view store.Snapshot
	// copy is a whole file that holds what the save displaces, if anything.
	copy store.Content
	// interrupted says that it was cut off, and is not published.
	interrupted bool
	facts       published
}

// published tells the hooks of a new version, or of a save that made none.
type published struct {
	file   *file
	writer *process
	how    store.How
	// merged says that the writer was behind; conflict, that a copy was made.
	merged, conflict, unchanged bool
	rule                        conflict.Rule
	withheld                    int
	// These count the lines of the current version and of the submission, if they were compared.
	diskMessages, submittedMessages int
	baseRevision, diskRevision      uint64
	// firstOrigin is where the origins of its new lines begin.
	firstOrigin uint64
}

// save merges a submission into a held file. It releases mu while it works.
func (tx *txn) save(f *file, sub submission) (*savePlan, error) {
	plan, err := tx.planSave(f, sub)
	if err == nil {
		tx.applySave(f, plan, nil)
	}
	return plan, err
}

// replace makes content the next version of a held file, whatever it displaces.
func (tx *txn) replace(f *file, content store.Content, how store.How) error {
	if err := tx.saveShared(f); err != nil {
		return err
	}
	_, err := tx.save(f, submission{content: content, how: how, base: new(f.Snapshot())})
	return err
}

// planSave is the slow half of save. It changes nothing, so several plans can be
// made and then applied as one.
func (tx *txn) planSave(f *file, sub submission) (*savePlan, error) {
	m := tx.m
	if sub.mtime == 0 {
		sub.mtime = time.Now().UnixNano()
	}
	if sub.at.dir == nil {
		sub.at.dir, sub.at.name = m.place(f)
	}
	mg := merger{m: m, head: f.History, current: f.Snapshot(), plan: &savePlan{submission: sub}}
	if f.History.ID != 0 && sub.at.dir != nil {
		mg.plan.kind = max(m.kindOf(f), m.kindAt(sub.at.dir, sub.at.name))
	}
	if mg.plan.kind.merged() {
		mg.views = m.candidates(f, sub)
		mg.verbatim = mg.plan.kind == kindTranscript && m.writesLogOf(sub.at, sub.writer)
	}
	return mg.plan, tx.unlocked(mg.run)
}

// writesLogOf reports whether p is the Reasonix whose event log this transcript
// is a checkpoint of. Its indexes hold offsets into exactly the bytes it wrote.
func (m *Mediator) writesLogOf(at entryName, p *process) bool {
	log := at.dir.child(reasonix.EventLogOf(at.name))
	if log == nil || !p.known() {
		return false
	}
	return log.author == p || at.dir.child(reasonix.LeaseOf(at.name)).lockedBy(p)
}

// applySave is the quick half of save. f must be as it was when the plan was made.
func (tx *txn) applySave(f *file, plan *savePlan, source *face) {
	facts := plan.facts
	facts.file, facts.writer, facts.how, facts.unchanged = f, plan.writer, plan.how, plan.unchanged
	facts.diskRevision, facts.conflict = f.History.Revision, plan.copy.Size() > 0
	facts.firstOrigin = f.History.NextOrigin
	if plan.interrupted {
		tx.rewriteInterrupted(f, plan.writer, plan.content)
		return
	}
	if plan.unchanged {
		f.Mtime, f.Ctime = plan.mtime, time.Now().UnixNano()
		f.History.NextOrigin = max(f.History.NextOrigin, plan.next.nextOrigin)
		tx.touch(f)
		tx.attrsChanged(f)
	} else {
		v := plan.writer.version(plan.how)
		v.Added, v.Removed, v.Merged = plan.next.version.Added, plan.next.version.Removed, facts.merged
		v.Conflict = facts.conflict
		plan.next.version, plan.next.mtime, plan.next.stream = v, plan.mtime, plan.stream
		tx.setContent(f, plan.next, source)
	}
	if !plan.kind.merged() {
		tx.plainWritten(f, plan.writer)
		return
	}
	if !plan.unchanged {
		tx.m.story(f).lastWriter = plan.writer
	}
	tx.submitted(f, plan.writer, plan.view)
	if facts.conflict {
		tx.displaced(f, plan.writer, plan.copy)
	}
	tx.published(facts)
}
