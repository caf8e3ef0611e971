package recovery

import (
	"errors"
	"io/fs"
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
)

// ErrChanged is what [Tree.Commit] returns when a file is no longer as the plan expects.
var ErrChanged = errors.New("the file keeps changing; try again")

// Tree is the mount as recovery sees it, unlisted files included.
type Tree interface {
	// FS opens files by their path from the root.
	FS() fs.FS
	// Path returns the path of a place, or false if its directory is gone.
	Path(store.Place) (string, bool)
	Stat(store.Place) (File, bool)

	// ContentAt returns the content of the file at a path, empty if there is none.
	ContentAt(path string) store.Content

	Lines(store.Content) ([]conflict.Line, error)
	// Tail returns the last lines of a transcript, with their origins.
	Tail(store.Place) ([]conflict.Line, error)
	// Join makes the content that runs describe.
	Join(runs []conflict.Run, current, submitted store.Content) (store.Content, error)

	// Commit carries out all of a plan or none of it.
	Commit(*Plan) error
}

// File is what recovery needs to know of a file or directory.
type File struct {
	Content  store.Content
	Modified time.Time
	Regular  bool
	Unlisted bool
	// Open and Locked say that some process has it open, or holds a lock on it.
	Open, Locked bool
}

// Plan is a change to one family: to its files, and to the records of them.
type Plan struct {
	Session *SessionChange
	Steps   []Step

	// Family replaces the family's record. An empty one deletes it.
	Family store.Family
	// Copies holds the records that change, by name; nil deletes one.
	Copies map[string]*store.Copy
	// Notice is the notice that the plan answers, or nil.
	Notice *store.Notice
	Audit  []store.AuditEntry
}

// Record puts the plan's records in tx, all but its audit entries.
func (p *Plan) Record(tx *store.Tx) {
	if source := p.Family.Source; p.Family.Empty() {
		store.Families.Delete(tx, source.Key())
	} else {
		store.Families.Put(tx, source.Key(), &p.Family)
	}
	for name, c := range p.Copies {
		if key := p.Family.Source.Sibling(name).Key(); c == nil {
			store.Copies.Delete(tx, key)
		} else {
			store.Copies.Put(tx, key, c)
		}
	}
	if p.Notice != nil {
		store.Notices.Delete(tx, store.KeyOf(p.Notice.Number))
	}
}

// SessionChange gives the family's source other messages. Where Reasonix keeps
// a log for it, they must go there, under Reasonix's locks.
type SessionChange struct {
	// Path names the session as package reasonix does.
	Path string
	// Logged says that its truth is in a log. Was is the content of that log, or
	// else of the file itself.
	Logged   bool
	Was      store.Content
	Messages store.Content
}

// Step is one change to a name in the family's directory.
type Step struct {
	Op   Op
	Name string
	// Was is the content that Write, Trash and Erase expect to find.
	Was store.Content
	// Content is what Write and Bury put there.
	Content store.Content
	// Modified is the time that Write gives the file; zero is now.
	Modified time.Time
}

// Expects reports whether the step depends on what it finds.
func (s Step) Expects() bool { return s.Op == Write || s.Op == Trash || s.Op == Erase }

// Op is what a step does.
type Op uint8

// The steps of a plan.
const (
	List   Op = iota // show the name in its directory
	Unlist           // hide it; it still opens
	Write            // create or replace a file
	Trash            // move a file or directory to the trash
	Erase            // remove one and keep nothing
	Bury             // put content in the trash under a name that no file has
)
