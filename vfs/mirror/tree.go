package mirror

import (
	"syscall"

	"reasonix-mount/store"
)

// Tree is what the mirror needs of the mount's files. Paths are relative and
// slash-separated; "." is the root.
type Tree interface {
	// Hold keeps all content from the collector until release is called.
	Hold() (release func())

	// Changed returns, as of one moment, the paths that changed since the last
	// call and those in also. It need not list what a moved directory holds.
	Changed(also []string) []Entry
	// Lookup returns the entry at a path, which may be that of no file.
	Lookup(path string) Entry
	// List visits what a directory holds, listed or not. visit must not call the tree.
	List(dir string, visit func(Entry))
	// Merges reports whether the file at a path is a transcript or a document.
	Merges(path string) bool

	// Adopt makes changes in order. In the commit of each it calls record with
	// the state that the plain file now stands for. It leaves out a change whose
	// file is no longer as Ours says.
	Adopt(changes []*Change, record func(*store.Tx, *Change, store.FileState)) error
	// Adopted is called after the last change of a take-in.
	Adopted()

	// SetFull says whether writers should be refused for lack of room underneath.
	SetFull(full bool)
}

// Entry is a path in the tree. Its state is zero if nothing is there.
type Entry struct {
	Path string
	store.FileState
	Atime int64
	// Links holds all the paths of a file that has more than one.
	Links    []string
	Unlisted bool
	// History tells a file that was saved by a rename from another of the same name.
	History uint64
}

// Change brings one path of the disk into the tree.
type Change struct {
	Action Action
	// Ours is the tree's entry as the mirror saw it, and Theirs the one wanted.
	Ours, Theirs Entry
	// Base is what Merge merges against.
	Base store.Snapshot
	// LinkTo is the file that Link gives another name.
	LinkTo string

	sighting *sighting
}

// Action is a way to change the tree.
type Action int

// Where Create, Link and Remove find something at the path, it goes to the trash.
const (
	Keep     Action = iota // only the record changes
	Create                 // make a new file
	Link                   // give LinkTo this name too
	Remove                 // remove a file, or a directory that lists nothing
	SetAttr                // take the attributes
	Replace                // take the content as the next version, and the attributes
	Displace               // as Replace, and what we had becomes an episode
	Merge                  // save the content against Base
)

func exists(f store.FileState) bool   { return f.Attr.Mode != 0 }
func isDir(a store.FileAttr) bool     { return a.Type() == syscall.S_IFDIR }
func isRegular(a store.FileAttr) bool { return a.Type() == syscall.S_IFREG }
func isSymlink(a store.FileAttr) bool { return a.Type() == syscall.S_IFLNK }
func sizeOf(f store.FileState) int64  { return f.Snapshot.Content.Size() }
