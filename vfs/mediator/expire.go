package mediator

import (
	"context"
	"errors"
	"slices"
	"time"

	"reasonix-mount/store"
)

// oldestCounter holds pastState.oldest, so that a restart reads no versions.
const oldestCounter = "oldest"

// expiryStep is the least time between two passes, and so how late something may go.
func (m *Mediator) expiryStep() time.Duration { return min(m.options.Settings.Retention/20, time.Hour) }

// expire removes the trash and the old versions that have been kept for the
// retention. It runs every few seconds with no lock held, and reads nothing
// until something is due.
func (m *Mediator) expire(now time.Time) (err error) {
	cutoff := now.Add(-m.options.Settings.Retention)
	m.mu.Lock()
	due := !m.past.oldest.After(cutoff) && now.Sub(m.past.expired) >= m.expiryStep()
	m.mu.Unlock()
	if due {
		err = m.expireUpTo(cutoff.UnixNano(), now)
	}
	return errors.Join(err, m.collectIfDue(now))
}

func (m *Mediator) expireUpTo(cutoff int64, now time.Time) error {
	oldest := now.UnixNano()
	trashErr := m.eraseTrashed(slices.DeleteFunc(m.allTrashed(), func(e *trashed) bool {
		if e.At > cutoff {
			oldest = min(oldest, e.At)
		}
		return e.At > cutoff
	}))
	_, oldestVersion, err := m.dropReplaced("", cutoff)
	return m.transact(func(tx *txn) error {
		m.past.expired = now
		if err := errors.Join(trashErr, err); err != nil {
			return err
		}
		oldest = min(oldest, oldestVersion)
		m.past.oldest = time.Unix(0, oldest)
		store.Counters.Put(&tx.records, oldestCounter, new(uint64(oldest)))
		return nil
	})
}

// replacedVersion is a version that another has followed.
type replacedVersion struct {
	key  store.Key
	size int64
	run  uint64 // if it is the last of its run, else 0
}

// dropReplaced deletes the versions under a key prefix that were replaced up to
// cutoff. It returns their number, and when the first of the others was replaced.
func (m *Mediator) dropReplaced(prefix store.Key, cutoff int64) (dropped int, oldest int64, err error) {
	const batchSize = 1024
	var batch []replacedVersion
	var lastKey store.Key
	var last store.Version
	keeping := false // once one stays, so do the later ones, whatever the clock did
	oldest = time.Now().UnixNano()
	err = store.Versions.Scan(m.store, prefix, func(key store.Key, v store.Version) (err error) {
		follows := key.Number(0) == lastKey.Number(0)
		if !follows || len(batch) == batchSize {
			err, batch = m.dropVersions(batch), batch[:0]
		}
		switch {
		case !follows:
			keeping = false
		case keeping:
		case v.At > cutoff:
			keeping, oldest = true, min(oldest, v.At)
		case v.Run == last.Run:
			batch, dropped = append(batch, replacedVersion{key: lastKey}), dropped+1
		default:
			batch, dropped = append(batch, replacedVersion{lastKey, last.Size, last.Run}), dropped+1
		}
		lastKey, last = key, v
		return err
	})
	return dropped, oldest, errors.Join(err, m.dropVersions(batch))
}

// dropVersions deletes versions of one history.
func (m *Mediator) dropVersions(versions []replacedVersion) error {
	if len(versions) == 0 {
		return nil
	}
	history := versions[0].key.Number(0)
	return m.transact(func(tx *txn) error {
		// A merge may be looking among them for its base.
		for s := m.stories[history]; s != nil && !tx.hold(s.file); {
			s = m.stories[history]
		}
		for _, v := range versions {
			if store.Versions.Delete(&tx.records, v.key); v.run != 0 {
				store.Runs.Delete(&tx.records, store.KeyOf(history, v.run))
			}
			m.past.garbage += v.size
		}
		m.commits++
		return nil
	})
}

// collectIfDue gives back the space of what has been deleted for good: soon if
// that may be much, and otherwise once in an expiry step.
func (m *Mediator) collectIfDue(now time.Time) error {
	m.mu.Lock()
	garbage, since := m.past.garbage, now.Sub(m.past.collected)
	m.mu.Unlock()
	if garbage == 0 || since < m.expiryStep() && (garbage < minGarbage || garbage < m.store.DiskUsage()/4) {
		return nil
	}
	// The mirror's record holds a deleted file until it is deleted underneath too.
	// If that fails, the mirror reports it.
	_ = m.writeBack(context.Background())
	freed, err := m.store.Collect(m.keepInUse)
	usage := m.store.DiskUsage()

	m.mu.Lock()
	m.past.trash.prune(now.Add(-time.Minute))
	m.past.garbage, m.past.collected = m.past.garbage-garbage, now
	m.past.uncompacted += freed
	// Compacting may rewrite the whole store, so it waits until that pays.
	pays := m.past.uncompacted > usage/20
	if pays {
		m.past.uncompacted = 0
	}
	m.mu.Unlock()
	if err != nil || !pays {
		return err
	}
	return m.store.Compact()
}
