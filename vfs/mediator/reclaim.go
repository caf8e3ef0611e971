package mediator

import (
	"fmt"

	"reasonix-mount/store"
)

// Content that has been read from a record or a file may lose its last record at
// any moment, and then be collected. So its users are counted by era, and the
// collector waits for those of the era that it has ended. Every txn is one.

func (m *Mediator) enterEra() int {
	m.users[m.era]++
	return m.era
}

func (m *Mediator) leaveEra(era int) {
	if m.users[era]--; m.users[era] == 0 && era != m.era {
		m.wake.Broadcast()
	}
}

// holdContent keeps all content that is read or made from now on, outside a txn,
// until release is called. It takes mu. Its holder must not call reclaim.
func (m *Mediator) holdContent() (release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	era := m.enterEra()
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.leaveEra(era)
	}
}

// minGarbage is the least that is worth a pass over the store.
const minGarbage = 16 << 20

// reclaimIfDue reclaims once as much has been written as half the store holds,
// which keeps the cost in proportion to the writing.
func (m *Mediator) reclaimIfDue() error { return m.reclaimPast(minGarbage) }

// Tidy is the last reclaim before the store is closed. It has a lower threshold,
// since no later one will come, and leaves a large store to the next mount.
func (m *Mediator) Tidy() error {
	if m.store.DiskUsage() > 4*minGarbage || m.store.Room() != nil {
		return nil
	}
	return m.reclaimPast(minGarbage / 16)
}

func (m *Mediator) reclaimPast(least int64) error {
	written := m.store.SinceCollect()
	if written == 0 || m.store.Room() == nil && (written < least || written < m.store.DiskUsage()/2) {
		return nil
	}
	freed, err := m.store.Collect(m.keepInUse)
	if err != nil || freed == 0 {
		return err
	}
	return m.store.Compact()
}

// reclaim erases from the disk all content that nothing holds any more. It must
// be called outside a txn.
func (m *Mediator) reclaim() error {
	if _, err := m.store.Collect(m.keepInUse); err != nil {
		return fmt.Errorf("reclaim space: %w", err)
	}
	return m.store.Compact()
}

// keepInUse names the content that lives only in memory.
func (m *Mediator) keepInUse(keep func(store.Content)) error {
	m.mu.Lock()
	ended := m.era
	for m.era = 1 - ended; m.users[ended] > 0; {
		m.wake.Wait()
	}
	m.mu.Unlock()

	return m.transact(func(tx *txn) error {
		for _, v := range m.vacancies {
			keeper(keep).version(v.was.Snapshot())
			keep(v.file.Content)
		}
		for p := range m.past.pins {
			keep(p.whole)
		}
		var editing []*face
		for _, fc := range m.faces {
			if keeper(keep).face(fc); !fc.idle() && fc.currentEdit() != nil {
				editing = append(editing, fc)
			}
		}
		for _, fc := range editing {
			if err := tx.keepEdit(fc, keep); err != nil {
				return err
			}
		}
		return nil
	})
}

type keeper func(store.Content)

func (keep keeper) version(s store.Snapshot) {
	keep(s.Content)
	keep(s.Lineage)
}

func (keep keeper) face(fc *face) {
	if fc.file.removed() {
		keep(fc.file.Content)
	}
	if fc.idle() {
		return
	}
	if fc.role != rolePlain {
		keep.version(fc.shown)
		keep.version(fc.seen)
	}
	keep(fc.target().Content)
	for _, part := range fc.parts() {
		keep(part)
	}
}

func (tx *txn) keepEdit(fc *face, keep keeper) error {
	tx.holdTarget(fc)
	defer tx.letGo()
	if e := fc.currentEdit(); e != nil {
		content, err := tx.seal(e)
		if err != nil {
			return err
		}
		if keep(content); e.startedFrom != nil {
			keep.version(*e.startedFrom)
		}
	}
	keep.face(fc) // the edit may have been saved while this waited
	return nil
}
