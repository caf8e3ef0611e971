package api

import (
	"context"
	"time"
)

// History shows what a directory holds and has held, and brings it back.
type History interface {
	Status(ctx context.Context, _ None) (Status, error)
	// Changes returns a number that differs after anything visible here has
	// changed. It is cheap enough to poll.
	Changes(ctx context.Context, _ None) (uint64, error)
	// Sessions lists the listed sessions of every format, last changed first.
	Sessions(ctx context.Context, req SessionsRequest) (List[Session], error)
	// Log lists the kept versions of a file, newest first.
	Log(ctx context.Context, req LogRequest) (List[Revision], error)
	// Messages lists the messages of a version in order.
	Messages(ctx context.Context, req MessagesRequest) (List[Message], error)
	// ReadVersion returns a range of the bytes of a version.
	ReadVersion(ctx context.Context, req ReadRequest) (ReadResult, error)
	// Diff lists the messages that differ between two versions.
	Diff(ctx context.Context, req DiffRequest) (DiffResult, error)
	// Restore makes an old version or a deleted file the current one.
	Restore(ctx context.Context, req RestoreRequest) (RestoreResult, error)
	// Trash lists deleted files, last deleted first.
	Trash(ctx context.Context, req TrashRequest) (List[TrashEntry], error)
	// Purge erases a file's history, trash, copies and fragments from the disk.
	Purge(ctx context.Context, req PurgeRequest) (PurgeResult, error)
}

// Status is the state of a directory at a glance.
type Status struct {
	Daemon
	Counters Counters `json:"counters"`
	Files    int      `json:"files"`
	Sessions int      `json:"sessions"`
	// RecoveryCopies counts the listed copies, FoldedCopies the unlisted ones.
	RecoveryCopies int `json:"recovery_copies"`
	FoldedCopies   int `json:"folded_copies"`
	OpenEpisodes   int `json:"open_episodes"`
	TrashEntries   int `json:"trash_entries"`
	// FileBytes is the size of the listed files, StoreBytes that of the store on disk.
	FileBytes  int64      `json:"file_bytes"`
	StoreBytes int64      `json:"store_bytes"`
	Writers    []Activity `json:"writers"`
	Settings   Settings   `json:"settings"`
}

// Daemon says where a directory is served from. The mediator is given it at
// the start and repeats it in [Status].
type Daemon struct {
	Dir     string `json:"dir"`
	Store   string `json:"store"`
	Mounted bool   `json:"mounted"`
	PID     int    `json:"pid,omitempty"`
	// LogFile is empty when the daemon logs to its standard error.
	LogFile string `json:"log_file,omitempty"`
	Version string `json:"version"`
}

// Counters count what has happened since the store was made.
type Counters struct {
	Saves     uint64 `json:"saves"`
	Merges    uint64 `json:"merges"`
	Copies    uint64 `json:"copies"`
	Episodes  uint64 `json:"episodes"`
	Decisions uint64 `json:"decisions"`
}

// Activity is a live process's part in one session.
type Activity struct {
	Writer
	Path string `json:"path"`
	// Holds says that the process holds the session's lease or lock.
	Holds bool `json:"holds"`
}

// SessionsRequest selects the sessions whose path contains Match.
type SessionsRequest struct {
	Match string `json:"match"`
	Page
}

// Session is one conversation or other transcript.
type Session struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	Revision uint64    `json:"revision"`
	// CopyOf is the source, if this is a recovery copy.
	CopyOf   string     `json:"copy_of,omitempty"`
	Episodes int        `json:"episodes"`
	Writers  []Activity `json:"writers"`
}

// Version names one version of a file. Revision 1 is its first content, and
// 0 its current one.
type Version struct {
	Path     string `json:"path"`
	Revision uint64 `json:"revision"`
}

// LogRequest selects versions of the file at Path.
type LogRequest struct {
	Path string `json:"path"`
	Page
}

// Revision describes one version.
type Revision struct {
	Revision uint64    `json:"revision"`
	At       time.Time `json:"at"`
	Writer   Writer    `json:"writer"`
	// Added and Removed count messages, against the version before.
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Uncounted says that they are unknown: the versions are too large to compare
	// for a listing, cannot be read, or the one before is no longer kept.
	Uncounted bool  `json:"uncounted,omitempty"`
	Size      int64 `json:"size"`
	// How says how it was saved, such as "rename", "append" or "restore".
	How string `json:"how"`
	// Merged says that the save was stale, and Conflict that it left a recovery copy.
	Merged   bool `json:"merged"`
	Conflict bool `json:"conflict"`
}

// MessagesRequest selects messages of a version.
type MessagesRequest struct {
	Version
	Page
}

// MaxRead is the most that one ReadVersion returns.
const MaxRead = 4 << 20

// ReadRequest asks for up to MaxRead bytes of a version, from Offset on.
type ReadRequest struct {
	Version
	Offset int64 `json:"offset"`
}

// ReadResult is a range of a version. Revision is never 0 for a file that has
// history: asking for it again keeps later ranges on the same version.
type ReadResult struct {
	Revision uint64 `json:"revision"`
	Size     int64  `json:"size"`
	Data     []byte `json:"data"`
}

// DiffRequest compares two versions. With no From.Path, it compares To with
// the version before it.
type DiffRequest struct {
	From Version `json:"from"`
	To   Version `json:"to"`
	Page
}

// DiffResult holds a page of changes, and the versions that were compared.
type DiffResult struct {
	From Version `json:"from"`
	To   Version `json:"to"`
	List[Change]
}

// RestoreRequest names what to bring back: a revision of the file at Path, or
// with revision 0 the entry of that Name in the trash.
type RestoreRequest struct {
	Version
}

// RestoreResult names the new current version.
type RestoreResult struct {
	Version
	FromTrash bool `json:"from_trash"`
	// Files lists all that came back, sidecars included.
	Files []string `json:"files"`
}

// TrashRequest selects entries of the trash.
type TrashRequest struct {
	Page
}

// TrashEntry is one deleted file.
type TrashEntry struct {
	// Name is its path under .mount/trash: Path, with ".~N~" for earlier ones.
	Name      string    `json:"name"`
	Path      string    `json:"path"`
	Size      int64     `json:"size"`
	DeletedAt time.Time `json:"deleted_at"`
}

// PurgeRequest names the file whose past is erased.
type PurgeRequest struct {
	Path string `json:"path"`
}

// PurgeResult counts what was erased.
type PurgeResult struct {
	Versions     int   `json:"versions"`
	TrashEntries int   `json:"trash_entries"`
	Copies       int   `json:"copies"`
	Episodes     int   `json:"episodes"`
	FreedBytes   int64 `json:"freed_bytes"`
}
