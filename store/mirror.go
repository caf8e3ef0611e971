package store

import "syscall"

var (
	// Mirrors says what lies in the directory underneath the mount, under each
	// file's path; "." is the directory itself.
	Mirrors = newTable[Mirrored]('m')

	// Pairings holds the one Pairing, under the empty key.
	Pairings = newTable[Pairing]('M')
)

// Mirrored ties a plain file to the state of a node. Its zero value says that
// nothing is at the path.
type Mirrored struct {
	_ struct{} `cbor:",toarray"`

	File   FileState // as last taken in or written back: the base of the next merge
	Stamp  Stamp     // the plain file at that time
	Intent *Intent   // set while write-back is changing the plain file
}

// FileState is what a plain file shows of a node. Its zero value is no file.
type FileState struct {
	_ struct{} `cbor:",toarray"`

	Inode    uint64 // of the node
	Attr     FileAttr
	Snapshot Snapshot
	Target   string
}

// FileAttr holds the attributes that the mount and the plain files keep equal.
type FileAttr struct {
	_ struct{} `cbor:",toarray"`

	Mode, UID, GID, Rdev uint32
	Mtime                int64
}

// Type returns the S_IFMT bits of the mode, which are 0 for no file.
func (a FileAttr) Type() uint32 { return a.Mode & syscall.S_IFMT }

// Stamp is enough of a stat to tell, unread, that a plain file has not changed.
type Stamp struct {
	_ struct{} `cbor:",toarray"`

	Attr        FileAttr
	Inode       uint64 // on the disk
	Size, Ctime int64  // a Ctime of 0 asks for the bytes to be compared
}

// Intent is the state that write-back is about to give a plain file.
type Intent struct {
	_ struct{} `cbor:",toarray"`

	File FileState
	// Staged is a finished file that will be renamed over the path, so its
	// absence proves the rename. It is empty for a removal or a change in place.
	Staged string
	Stamp  Stamp // of the staged file
}

// Marker names a store and how often it has written back.
type Marker struct {
	Store      string
	Generation uint64
}

// Pairing says which marker the directory must hold to be this store's.
type Pairing struct {
	Marker Marker
	// Replaced is accepted too, until Marker is known to have reached the disk.
	Replaced *Marker
}
