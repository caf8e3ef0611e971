package store

var (
	// Versions holds every kept version, under KeyOf(history, revision).
	Versions = newTable[Version]('v')

	// Runs holds the last state of each run but a history's newest, under
	// KeyOf(history, run).
	Runs = newTable[Snapshot]('r')
)

// History is the head of a file's versions. It follows the name, so it moves to
// another node when a save renames one over it.
//
// Versions come in runs, in which each only adds to the one before. A version is
// then just a length of its run's last content, and a growing session costs no
// more than its newest state.
type History struct {
	_ struct{} `cbor:",toarray"`

	ID         uint64
	Revision   uint64 // of the newest version; 0 before the first content
	Run        uint64 // the revision that began the newest run
	Lineage    Content
	NextOrigin uint64
}

// Snapshot is a transcript's bytes with the identities of its lines.
type Snapshot struct {
	_ struct{} `cbor:",toarray"`

	Content Content
	Lineage Content // see Span
}

// Version describes one revision.
type Version struct {
	_ struct{} `cbor:",toarray"`

	Run            uint64
	Size           int64
	At             int64 // nanoseconds since 1970
	PID            int
	Command        string
	How            How
	Merged         bool // its writer was behind
	Conflict       bool // it left a recovery copy
	Added, Removed int  // messages
}

// How says what made a version. The values are part of the format.
type How string

// The ways in which a version is made.
const (
	HowImport   How = "import"
	HowRewrite  How = "rewrite"
	HowRename   How = "rename"
	HowRecreate How = "recreate"
	HowAppend   How = "append"
	HowRestore  How = "restore"
	HowRecovery How = "recovery"
	HowRepair   How = "repair"
)

// RunOf returns the last state of a run. newest is the history's current state.
func (s *Store) RunOf(head History, newest Snapshot, run uint64) (Snapshot, error) {
	if run == head.Run {
		return newest, nil
	}
	last, found, err := Runs.Get(s, KeyOf(head.ID, run))
	if err == nil && !found {
		err = corruptf("run %d of history %d is missing", run, head.ID)
	}
	return last, err
}

// VersionOf returns a version of a history. newest is the history's current state.
func (s *Store) VersionOf(head History, newest Snapshot, v Version) (Snapshot, error) {
	run, err := s.RunOf(head, newest, v.Run)
	if err != nil {
		return Snapshot{}, err
	}
	content, err := s.Slice(run.Content, 0, v.Size)
	return Snapshot{Content: content, Lineage: run.Lineage}, err
}
