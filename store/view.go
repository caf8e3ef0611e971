package store

var (
	// Views holds what running writers have seen, under KeyOf(history, pid,
	// start time, stamp). Stamp 0 holds the lines that the writer has appended.
	Views = newTable[View]('w')

	// Stages holds writes that close has acknowledged but that are not published
	// yet, under KeyOf(history, a number of their own).
	Stages = newTable[Stage]('s')
)

// View is a version of a file that a writer has read or submitted.
type View struct {
	_ struct{} `cbor:",toarray"`

	Snapshot  Snapshot
	Submitted bool
	// Informed says that the writer has read the file at some time.
	Informed bool
	// Followed says that the file grew to this while the writer had it open.
	Followed bool
	// Incomplete says that some of the writer's views had to be dropped.
	Incomplete bool
	// AppendedFrom is where, in the writer's appended lines, those begin that
	// came after this view.
	AppendedFrom int64
}

// Stage is a rewrite, or the unfinished line of an append.
type Stage struct {
	_ struct{} `cbor:",toarray"`

	Content   Content
	Append    bool
	Truncated bool // the rewrite began with an empty file
	Killed    bool
	Mtime     int64
	PID       int
	Started   uint64
	Command   string
}
