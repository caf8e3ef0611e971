package api

import (
	"context"
	"time"
)

// Recovery shows what waits for a decision, and carries decisions out.
type Recovery interface {
	// Episodes lists open episodes, oldest first.
	Episodes(ctx context.Context, req EpisodesRequest) (List[Episode], error)
	// Preview says what a decision would change, and changes nothing.
	Preview(ctx context.Context, req Decision) (Outcome, error)
	// Decide carries a decision out. Of two at once on one episode, the second
	// gets ErrNotFound.
	Decide(ctx context.Context, req Decision) (Outcome, error)
	// Checkpoint opens a manual episode.
	Checkpoint(ctx context.Context, req CheckpointRequest) (Episode, error)
	// Reset moves a session and its episodes to the trash.
	Reset(ctx context.Context, req ResetRequest) (ResetResult, error)
	// Clean removes recovery copies.
	Clean(ctx context.Context, req CleanRequest) (CleanResult, error)
}

// EpisodesRequest selects the episodes under a directory, or of a session or
// a copy, named with or without ".jsonl".
type EpisodesRequest struct {
	Path string `json:"path"`
	Page
}

// Episode is one thing that waits for a decision.
type Episode struct {
	ID      string `json:"id"`
	Session string `json:"session"`
	// Reason is "conflict", "crash", "hang", "manual" or "revised".
	Reason   string    `json:"reason"`
	OpenedAt time.Time `json:"opened_at"`
	Writer   Writer    `json:"writer"`
	// Copy is absent where no content is at stake.
	Copy           string `json:"copy,omitempty"`
	UniqueMessages int    `json:"unique_messages"`
	// Fragment is the torn line that a writer left.
	Fragment string `json:"fragment,omitempty"`
	// Note is the text given to checkpoint.
	Note string `json:"note,omitempty"`
}

// Action is what to do about an episode.
type Action string

// The three decisions.
const (
	Continue Action = "continue"
	Revise   Action = "revise"
	Discard  Action = "discard"
)

// Decision applies an action to the episode with the given id.
type Decision struct {
	Episode string `json:"episode"`
	Action  Action `json:"action"`
	// Note becomes a user message; only Revise takes one.
	Note string `json:"note,omitempty"`
}

// Outcome is what a decision changes.
type Outcome struct {
	Decision
	Session string `json:"session"`
	// Added and Removed count the messages that the session gains and loses.
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Changes holds the first MaxChanges of them.
	Changes []Change `json:"changes"`
	// Trashed lists the files that go to the trash.
	Trashed []string `json:"trashed"`
	// Opened is the id of the fresh episode that Revise opened.
	Opened string `json:"opened,omitempty"`
}

// MaxChanges bounds [Outcome.Changes].
const MaxChanges = 200

// CheckpointRequest names the session to pause, and why.
type CheckpointRequest struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Writer is the process on whose behalf it is asked.
	Writer Writer `json:"writer"`
}

// ResetRequest names a session, with or without ".jsonl".
type ResetRequest struct {
	Path string `json:"path"`
}

// ResetResult says what went to the trash.
type ResetResult struct {
	Session  string   `json:"session"`
	Trashed  []string `json:"trashed"`
	Episodes int      `json:"episodes"`
}

// CleanRequest removes the copies under Path whose messages all stand
// elsewhere. Merge continues the others first; All moves them to the trash.
type CleanRequest struct {
	Path   string `json:"path"`
	DryRun bool   `json:"dry_run"`
	Merge  bool   `json:"merge"`
	All    bool   `json:"all"`
}

// CleanResult says what became of each copy.
type CleanResult struct {
	DryRun  bool          `json:"dry_run"`
	Removed []CleanedCopy `json:"removed"`
	Kept    []CleanedCopy `json:"kept"`
	// FreedBytes is the size of the removed copies with their sidecars.
	FreedBytes int64 `json:"freed_bytes"`
}

// CleanedCopy is one recovery copy that Clean looked at.
type CleanedCopy struct {
	Path           string `json:"path"`
	Session        string `json:"session"`
	Size           int64  `json:"size"`
	UniqueMessages int    `json:"unique_messages"`
	// Why says, for a person, why it was removed or kept.
	Why string `json:"why"`
}
