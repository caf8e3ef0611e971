package mediator

import (
	"path"

	"reasonix-mount/recovery/reasonix"
)

// keepForeign offers what another program has added to a checkpoint as a recovery
// copy. Reasonix reads only its log, and may never save the checkpoint again, so
// waiting for it to displace those messages would leave them unseen.
func (tx *txn) keepForeign(facts published) {
	m, f := tx.m, facts.file
	dir, name := m.place(f)
	if facts.writer == nil || facts.unchanged || path.Ext(name) != ".jsonl" || dir.child(reasonix.EventLogOf(name)) == nil {
		return
	}
	if _, isCopy := reasonix.ParseCopyName(name); isCopy || m.writesLogOf(entryName{dir, name}, facts.writer) {
		return
	}
	if reasonix.HasLog(tx.sessionFS(), m.pathOf(f)) {
		tx.keepDisplaced(dir, name, facts.writer, f.Content)
	}
}
