package mediator

import (
	"time"
)

// Kernel is how the mediator reaches the kernel's caches.
type Kernel interface {
	// DropAttrs forgets the attributes of a face. It never blocks. It reports
	// false if the kernel does not know the face.
	DropAttrs(face uint64) bool
	// DropPages also forgets its bytes from offset on, or only length of them if
	// that is not 0. It waits for reads of them, and for cached writes.
	DropPages(face uint64, offset, length int64)
	// StorePages puts bytes into its cache, and raises its size to their end.
	StorePages(face uint64, offset int64, data []byte)
	// DropName forgets a name. It waits for every call that holds the directory.
	DropName(dir uint64, name string)
	// MapsDirectIO reports whether a handle that bypasses the cache can be
	// mapped, which came with Linux 6.6.
	MapsDirectIO() bool
}

type noKernel struct{}

func (noKernel) DropAttrs(uint64) bool            { return true }
func (noKernel) DropPages(uint64, int64, int64)   {}
func (noKernel) StorePages(uint64, int64, []byte) {}
func (noKernel) DropName(uint64, string)          {}
func (noKernel) MapsDirectIO() bool               { return true }

// Attach connects the mediator to a mount.
func (m *Mediator) Attach(kernel Kernel) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.kernel = kernel
}

// attrsChanged makes the kernel ask again for the attributes of f.
func (tx *txn) attrsChanged(f *file) {
	for _, fc := range f.faces {
		tx.forgetAttrs(fc)
	}
}

// lookupDelays are the waits after which a face that the kernel did not know is
// tried again: the answer that introduces it may have been on its way.
var lookupDelays = []time.Duration{time.Millisecond, 20 * time.Millisecond, 500 * time.Millisecond}

func (tx *txn) forgetAttrs(fc *face) {
	if !fc.attrsCached {
		return
	}
	fc.attrsCached = false
	kernel := tx.m.kernel
	tx.afterwards(func() {
		if kernel.DropAttrs(fc.id) {
			return
		}
		go func() {
			for _, delay := range lookupDelays {
				if time.Sleep(delay); kernel.DropAttrs(fc.id) {
					return
				}
			}
		}()
	})
}

// noticePatience bounds the wait for a notice that may itself be waiting for the
// request that caused it. It is delivered in any case.
const noticePatience = 10 * time.Millisecond

func (tx *txn) noticeAside(notice func()) {
	if tx.aside = append(tx.aside, notice); len(tx.aside) > 1 {
		return
	}
	tx.afterwards(func() {
		done := make(chan struct{})
		go func() {
			defer close(done)
			for _, notice := range tx.aside {
				notice()
			}
		}()
		if tx.byKernel {
			return
		}
		select {
		case <-done:
		case <-time.After(noticePatience):
		}
	})
}

// detachNotices lets the txn return without waiting for its notices. The kernel
// has a fixed number of slots for Releases and read-ahead together: Releases that
// waited for a page could take them all, and keep its read from being sent.
func (tx *txn) detachNotices() {
	notices := tx.notices
	if tx.notices = nil; len(notices) == 0 {
		return
	}
	tx.afterwards(func() {
		go func() {
			for _, notice := range notices {
				notice()
			}
		}()
	})
}

func (tx *txn) forgetName(dir *file, name string) {
	kernel := tx.m.kernel
	for _, fc := range dir.faces {
		tx.noticeAside(func() { kernel.DropName(fc.id, name) })
	}
}

// forgetPages is for a face that may have cached writes under way.
func (tx *txn) forgetPages(fc *face) {
	kernel := tx.m.kernel
	tx.noticeAside(func() { kernel.DropPages(fc.id, 0, 0) })
}

// dropPages is for a face that has none: it is done before the txn returns.
func (tx *txn) dropPages(fc *face, offset, length int64) {
	kernel := tx.m.kernel
	tx.afterwards(func() { kernel.DropPages(fc.id, offset, length) })
}
