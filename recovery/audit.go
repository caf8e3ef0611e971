package recovery

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"reasonix-mount/store"
)

// Merges and all else lie on separate shelves, so that a storm of the first
// does not push decisions out of the log.
const (
	shelfMerges = iota
	shelfOthers
	shelves
)

const (
	// shelfSize is how many entries of a shelf are kept, and trimSlack how many
	// more may gather before the oldest go.
	shelfSize = 5000
	trimSlack = 500
)

// AuditLog is the bounded log of merges, folds, episodes and decisions.
type AuditLog struct {
	st     *store.Store
	clock  clock
	credit [shelves]atomic.Int64 // entries that may be added before the next trim
}

// NewAuditLog returns the log that st holds.
func NewAuditLog(st *store.Store) *AuditLog { return &AuditLog{st: st} }

// clock gives out keys that rise, also from one run to the next.
type clock struct{ last atomic.Uint64 }

// next returns the time in nanoseconds, or more if that has been given out.
func (s *clock) next() uint64 {
	for {
		last := s.last.Load()
		if now := max(last+1, uint64(time.Now().UnixNano())); s.last.CompareAndSwap(last, now) {
			return now
		}
	}
}

// Add puts an entry in tx.
func (a *AuditLog) Add(tx *store.Tx, entry store.AuditEntry) {
	shelf := shelfOthers
	if entry.Outcome == store.OutcomeMerged {
		shelf = shelfMerges
	}
	a.credit[shelf].Add(-1)
	store.Audit.Put(tx, store.KeyOf(uint64(shelf), a.clock.next()), &entry)
}

// Trim deletes the oldest entries of a shelf that has outgrown its size.
func (a *AuditLog) Trim() error {
	for shelf := range a.credit {
		if a.credit[shelf].Load() >= 0 {
			continue
		}
		a.credit[shelf].Store(trimSlack)
		var keys []store.Key
		err := store.Audit.Scan(a.st, store.KeyOf(uint64(shelf)), func(key store.Key, _ store.AuditEntry) error {
			keys = append(keys, key)
			return nil
		})
		if err != nil {
			return err
		}
		a.credit[shelf].Add(int64(max(0, shelfSize-len(keys))))
		for batch := range slices.Chunk(keys[:max(0, len(keys)-shelfSize)], trimSlack) {
			var tx store.Tx
			for _, key := range batch {
				store.Audit.Delete(&tx, key)
			}
			if err := a.st.Commit(&tx); err != nil {
				return err
			}
		}
	}
	return nil
}

// auditLine spells an entry with the field names of Reasonix's own conflict logs.
type auditLine struct {
	At               time.Time     `json:"at"`
	BranchID         string        `json:"branch_id"`
	Mode             store.Mode    `json:"mode"`
	Outcome          store.Outcome `json:"outcome"`
	Kind             string        `json:"kind,omitempty"`
	DiskMessages     int           `json:"disk_messages,omitempty"`
	SnapshotMessages int           `json:"snapshot_messages,omitempty"`
	Withheld         int           `json:"withheld_messages,omitempty"`
	BaseRevision     uint64        `json:"base_revision,omitempty"`
	DiskRevision     uint64        `json:"disk_revision,omitempty"`
	RecoveryBranchID string        `json:"recovery_branch_id,omitempty"`
	Episode          string        `json:"episode,omitempty"`
	Path             string        `json:"path"`
	Writer           auditWriter   `json:"writer,omitzero"`

	order uint64
}

type auditWriter struct {
	PID     int    `json:"pid"`
	Command string `json:"command"`
}

// Print writes the log as JSON lines, oldest first.
func (a *AuditLog) Print(w io.Writer) error {
	var lines []auditLine
	err := store.Audit.Scan(a.st, "", func(key store.Key, e store.AuditEntry) error {
		lines = append(lines, auditLine{
			At: e.At, BranchID: Stem(e.Path), Mode: e.Mode, Outcome: e.Outcome, Kind: e.Kind,
			DiskMessages: e.DiskMessages, SnapshotMessages: e.SnapshotMessages, Withheld: e.Withheld,
			BaseRevision: e.BaseRevision, DiskRevision: e.DiskRevision,
			RecoveryBranchID: e.RecoveryBranchID, Episode: e.Episode, Path: e.Path,
			Writer: auditWriter{e.Writer.PID, e.Writer.Command}, order: key.Number(1),
		})
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(lines, func(a, b auditLine) int { return cmp.Compare(a.order, b.order) })
	encoder := json.NewEncoder(w)
	for _, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
