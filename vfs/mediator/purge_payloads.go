package mediator

import (
	"errors"
	"path"
	"slices"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// frameLogs returns the logs of all sessions-v4 sessions, live or deleted.
func (m *Mediator) frameLogs() (logs []subject) {
	add := func(s subject) {
		if session, isLog := reasonix.SessionOfLog(s.path); isLog && !holdsMessages(session) {
			s.session = session
			logs = append(logs, s)
		}
	}
	for _, file := range m.survey().candidates {
		if s, found := m.findFile(file.path); found && s.deleted == nil {
			add(s)
		}
	}
	for _, e := range m.allTrashed() {
		add(subject{path: e.Path, node: e.Node, deleted: e})
	}
	return logs
}

// erasePayloads erases the large messages, kept in shared files, that only the
// purged versions of a log name.
func (m *Mediator) erasePayloads(r remains) error {
	var purged, staying []edition
	logs := m.frameLogs()
	if !slices.ContainsFunc(logs, func(log subject) bool { return r.has(log.node.History.ID) }) {
		return nil
	}
	for _, log := range logs {
		old := &staying
		if r.has(log.node.History.ID) {
			old = &purged
		}
		if log.deleted == nil {
			staying = append(staying, log.current())
		} else {
			*old = append(*old, log.current())
		}
		err := store.Runs.Scan(m.store, store.KeyOf(log.node.History.ID), func(key store.Key, run store.Snapshot) error {
			*old = append(*old, edition{subject: log, run: key.Number(1), whole: run.Content, size: run.Content.Size()})
			return nil
		})
		if err != nil {
			return err
		}
	}
	orphans := map[string]bool{}
	for _, e := range purged {
		for _, payload := range m.payloadsOf(e.session, e.whole) {
			orphans[payload] = true
		}
	}
	for _, e := range staying {
		if len(orphans) == 0 {
			return nil
		}
		if _, err := m.replay(e); errors.Is(err, reasonix.ErrUnknownFormat) {
			return nil // it may need any of them
		}
		for _, payload := range m.payloadsOf(e.session, e.whole) {
			delete(orphans, payload)
		}
	}
	err := m.transact(func(tx *txn) error {
		for payload := range orphans {
			if m.resolve(payload) != nil {
				tx.erase(m.resolve(path.Dir(payload)), path.Base(payload))
			}
		}
		return nil
	})
	return errors.Join(err, m.eraseTrashed(slices.DeleteFunc(m.allTrashed(), func(e *trashed) bool { return !orphans[e.Path] })))
}
