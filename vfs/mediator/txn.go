package mediator

import (
	"errors"
	"slices"
	"time"

	"reasonix-mount/store"
)

// txn is one change. It runs with Mediator.mu held, except inside hold, wait and
// unlocked. There is no rollback: check first, and change the tree last, without
// releasing mu in between, so that memory and the store change as one.
type txn struct {
	m *Mediator
	// records takes changes to tables other than store.Nodes.
	records store.Tx
	// byKernel says that the kernel asked for this change, so it knows which
	// names have come and gone.
	byKernel bool
	touched  []*file
	held     []*file
	notices  []func()
	aside    []func() // see noticeAside
	err      error    // of an early commit
}

// transact runs a change that the mediator or a command makes. What change has
// done is committed even if it returns an error. It must not be nested.
func (m *Mediator) transact(change func(tx *txn) error) error {
	return (&txn{m: m}).run(change)
}

// serve is transact for a request of the kernel.
func (m *Mediator) serve(change func(tx *txn) error) error {
	return (&txn{m: m, byKernel: true}).run(change)
}

func (tx *txn) run(change func(tx *txn) error) error {
	err := tx.runLocked(change)
	for _, notice := range tx.notices {
		notice()
	}
	return err
}

func (tx *txn) runLocked(change func(tx *txn) error) (err error) {
	m := tx.m
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.leaveEra(m.enterEra())
	defer tx.letGo()
	defer func() {
		if tx.commit(); tx.err != nil {
			err = errors.Join(err, tx.err)
		}
	}()
	return contain(func() error { return change(tx) })
}

// touch has f's record written, or deleted if f has no name left.
func (tx *txn) touch(f *file) {
	if !f.touched {
		f.touched = true
		tx.touched = append(tx.touched, f)
	}
}

// commit runs before mu is released, so that the store sees changes in the order
// in which memory did.
func (tx *txn) commit() {
	m := tx.m
	wereStored := m.storedNodes
	for _, f := range tx.touched {
		f.touched = false
		m.countNode(f)
		m.changed[f] = struct{}{}
		if f.removed() {
			store.Nodes.Delete(&tx.records, store.KeyOf(f.inode))
		} else {
			store.Nodes.Put(&tx.records, store.KeyOf(f.inode), &f.Node)
		}
	}
	if m.storedNodes != wereStored {
		store.Counters.Put(&tx.records, nodeCounter, &m.storedNodes)
	}
	if len(tx.touched) > 0 {
		m.commits++
		tx.touched = tx.touched[:0]
	}
	if !tx.records.Empty() {
		if err := m.store.Commit(&tx.records); err != nil {
			tx.err = err
		}
	}
}

// hold gives this txn the sole right to change the content of the given files,
// until it ends. Nil files are skipped. It returns false if it had to wait, in
// which case it let go of those it held before, and anything may have changed:
// look the files up again, and repeat until it returns true.
func (tx *txn) hold(files ...*file) bool {
	taken := func(f *file) bool { return f != nil && f.holder != nil && f.holder != tx }
	atOnce := !slices.ContainsFunc(files, taken)
	if !atOnce {
		tx.commit()
		tx.letGo()
		for slices.ContainsFunc(files, taken) {
			tx.m.wake.Wait()
		}
	}
	for _, f := range files {
		if f != nil && f.holder == nil {
			f.holder = tx
			tx.held = append(tx.held, f)
		}
	}
	return atOnce
}

func (tx *txn) letGo() {
	for _, f := range tx.held {
		f.holder = nil
	}
	if len(tx.held) > 0 {
		tx.held = tx.held[:0]
		tx.m.wake.Broadcast()
	}
}

// unlocked commits what has changed so far, and runs slow work with mu released.
// The work may use the store and the edits of held files, and nothing else.
func (tx *txn) unlocked(work func() error) error {
	tx.commit()
	tx.m.mu.Unlock()
	defer tx.m.mu.Lock()
	return contain(work)
}

// waitUntil releases mu until something happens or the deadline passes.
func (tx *txn) waitUntil(deadline time.Time) {
	tx.commit()
	timer := time.AfterFunc(time.Until(deadline), tx.m.wakeAll)
	defer timer.Stop()
	tx.m.wake.Wait()
}

func (m *Mediator) wakeAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wake.Broadcast()
}

// afterwards runs notice when the txn has let go of everything.
func (tx *txn) afterwards(notice func()) { tx.notices = append(tx.notices, notice) }
