package store

import "time"

// Audit holds the audit log, under KeyOf(shelf, time in nanoseconds).
var Audit = newTable[AuditEntry]('A')

// AuditEntry is one line of the audit log. It holds no message text.
type AuditEntry struct {
	At      time.Time
	Mode    Mode
	Outcome Outcome
	// Kind is the rule that found a save's base, or an episode's reason.
	Kind   string `cbor:",omitempty"`
	Path   string
	Writer Writer

	// Of a save: the messages of the file and of the submission, and how many
	// stayed although the writer had read them and left them out.
	DiskMessages     int    `cbor:",omitempty"`
	SnapshotMessages int    `cbor:",omitempty"`
	Withheld         int    `cbor:",omitempty"`
	BaseRevision     uint64 `cbor:",omitempty"`
	DiskRevision     uint64 `cbor:",omitempty"`

	// RecoveryBranchID is the stem of the copy concerned.
	RecoveryBranchID string `cbor:",omitempty"`
	Episode          string `cbor:",omitempty"`
}

// Mode says what an audit entry is about. The values are part of the format.
type Mode string

// The subjects of audit entries.
const (
	ModeSave     Mode = "save"
	ModeCopy     Mode = "copy"
	ModeEpisode  Mode = "episode"
	ModeDecision Mode = "decision"
)

// Outcome says what happened. That of a decision is its action.
type Outcome string

// Of a save.
const (
	OutcomeMerged   Outcome = "merged"
	OutcomeConflict Outcome = "conflict"
)

// Of a copy.
const (
	OutcomeCreated    Outcome = "created" // by the mount
	OutcomeFound      Outcome = "found"   // a client's
	OutcomeFolded     Outcome = "folded"
	OutcomeSuppressed Outcome = "suppressed" // it came back with no new message
	OutcomeDeleted    Outcome = "deleted"
	OutcomeMoved      Outcome = "moved"
	OutcomeTrashed    Outcome = "trashed"
	OutcomeErased     Outcome = "erased"
)

// Of an episode.
const (
	OutcomeOpened  Outcome = "opened"
	OutcomeJoined  Outcome = "joined" // by a later incident
	OutcomeClosed  Outcome = "closed" // by itself
	OutcomeCleaned Outcome = "clean"
	OutcomeReset   Outcome = "reset"
	OutcomePurged  Outcome = "purge"
)
