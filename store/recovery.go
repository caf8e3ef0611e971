package store

import (
	"slices"
	"time"
)

var (
	// Families holds the open episodes of each source, under its Place.
	Families = newTable[Family]('F')
	// Copies holds what is known of each recovery copy, under its Place.
	Copies = newTable[Copy]('C')
	// Notices holds what recovery has yet to answer, under KeyOf(Notice.Number).
	Notices = newTable[Notice]('N')
)

// Place is a name in a directory, whether or not a file has it. It stays the
// same when the directory is renamed.
type Place struct {
	Dir  uint64
	Name string
}

// Sibling returns another name in the same directory.
func (p Place) Sibling(name string) Place { return Place{p.Dir, name} }

// Key returns the key of records about p.
func (p Place) Key() Key { return KeyOf(p.Dir) + Key(p.Name) }

// PlaceOf is the inverse of Place.Key.
func PlaceOf(key Key) Place { return Place{key.Number(0), string(key[min(8, len(key)):])} }

// Writer is a process. Start tells it from a later one with the same PID.
type Writer struct {
	PID     int
	Start   uint64
	Command string
}

// Family is the state of recovery for one source.
type Family struct {
	Source Place
	// Episodes are the open ones, oldest first.
	Episodes []*Episode
	// Dismissed holds the messages of deleted copies. DismissedAt is when one
	// was last deleted or came back, and zero if none was.
	Dismissed   Content
	DismissedAt time.Time
}

// Empty reports whether the family needs no record.
func (f Family) Empty() bool { return len(f.Episodes) == 0 && f.DismissedAt.IsZero() }

// Clone returns a family that shares nothing with f.
func (f Family) Clone() Family {
	f.Episodes = slices.Clone(f.Episodes)
	for i, e := range f.Episodes {
		clone := *e
		clone.Copies = slices.Clone(e.Copies)
		f.Episodes[i] = &clone
	}
	return f
}

// Reason says why an episode was opened. The values are part of the format.
type Reason string

// The reasons for an episode.
const (
	ReasonConflict Reason = "conflict"
	ReasonCrash    Reason = "crash"
	ReasonHang     Reason = "hang"
	ReasonManual   Reason = "manual"
	ReasonRevised  Reason = "revised"
)

// Episode is one thing that waits for a decision.
type Episode struct {
	ID     string
	Reason Reason
	// LastAt is the time of the latest incident that joined it.
	OpenedAt, LastAt time.Time
	Writer           Writer
	Note             string

	// Copies names the listed copies: the keeper, then those that wait for the
	// end of a lease. Folded holds the messages of all that were folded into it.
	Copies []string
	Folded Content
	// Sealed says that its copy is not understood, so nothing joins it.
	Sealed   bool
	Fragment Content
	// Calls are the lines whose tool calls its writer left unanswered.
	Calls []LineSum
	// Length is how many lines Revise left in the session.
	Length int
}

// LineSum is the hash of a line.
type LineSum struct{ Hi, Lo uint64 }

// Copy is a recovery copy as it was last judged.
type Copy struct {
	Place
	Source  string
	Episode string
	// Own says that the mount wrote it and nobody has changed it.
	Own bool
	// Gone says that its transcript was deleted or moved; sidecars may remain.
	Listed, Gone bool
	// Since is when it was last written, folded or deleted.
	Since time.Time
	// File and Log are the contents of its transcript and its event log, and
	// Messages is all that they hold. A folded copy keeps no Messages.
	File, Log, Messages Content
	// Unreadable says why it is not understood.
	Unreadable string
}

// NoticeKind says what a notice reports. The values are part of the format.
type NoticeKind uint8

// The kinds of notice.
const (
	NoticeDisplaced   NoticeKind = iota + 1 // Content could not stay in the file
	NoticeInterrupted                       // Content is an unfinished rewrite or half a line
	NoticeDeleted                           // a copy was unlinked
	NoticeRestored                          // a copy came out of the trash
)

// Notice is committed with the file call that it reports, so that a crash
// before recovery has answered it loses nothing.
type Notice struct {
	Place
	Number  uint64
	Kind    NoticeKind
	Content Content
	Writer  Writer
}
