package mediator

import (
	"bytes"
	"time"

	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// audit adds a line to the audit log, and counts it.
func (tx *txn) audit(entry store.AuditEntry) {
	r := &tx.m.recovery
	r.audit.Add(&tx.records, entry)
	switch {
	case entry.Mode == store.ModeSave:
		r.counted.Merges++
	case entry.Mode == store.ModeDecision:
		r.counted.Decisions++
	case entry.Outcome == store.OutcomeOpened:
		r.counted.Episodes++
	case entry.Outcome == store.OutcomeCreated, entry.Outcome == store.OutcomeFound:
		r.counted.Copies++
	}
}

func (tx *txn) auditSave(facts published) {
	entry := store.AuditEntry{
		At: time.Now(), Mode: store.ModeSave, Outcome: store.OutcomeMerged,
		Path: tx.m.pathOf(facts.file), Writer: facts.writer.asWriter(),
		DiskMessages: facts.diskMessages, SnapshotMessages: facts.submittedMessages, Withheld: facts.withheld,
		BaseRevision: facts.baseRevision, DiskRevision: facts.diskRevision,
	}
	if facts.conflict {
		entry.Outcome = store.OutcomeConflict
	}
	if facts.rule != 0 {
		entry.Kind = facts.rule.String()
	}
	tx.audit(entry)
}

// auditLog returns the audit log as JSON lines. It must be called outside a txn.
func (m *Mediator) auditLog() ([]byte, error) {
	m.beforeListing()
	var text bytes.Buffer
	err := m.recovery.audit.Print(&text)
	return text.Bytes(), err
}

func counterFields(c *api.Counters) map[store.Key]*uint64 {
	return map[store.Key]*uint64{
		"saves": &c.Saves, "merges": &c.Merges, "copies": &c.Copies, "episodes": &c.Episodes, "decisions": &c.Decisions,
	}
}

func (m *Mediator) loadCounters() (err error) {
	for key, value := range counterFields(&m.recovery.counted) {
		if *value, _, err = store.Counters.Get(m.store, key); err != nil {
			return err
		}
	}
	m.recovery.recorded = m.recovery.counted
	return nil
}

// recordCounters stores the counters. Saves leave that to the next tick.
func (tx *txn) recordCounters() {
	r := &tx.m.recovery
	if r.counted == r.recorded {
		return
	}
	r.recorded = r.counted
	for key, value := range counterFields(&r.counted) {
		store.Counters.Put(&tx.records, key, value)
	}
}
