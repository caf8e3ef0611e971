package store

// Trash holds deleted files, under KeyOf(a number that rises with each deletion).
var Trash = newTable[Trashed]('t')

// Trashed is a deleted file. Its versions stay under its node's history.
type Trashed struct {
	_ struct{} `cbor:",toarray"`

	Path string
	// Ordinal tells the entries of one path apart, and is higher for later ones.
	Ordinal int
	At      int64 // nanoseconds since 1970
	Node    Node
	// Dirs describes the directories of Path, which may have been deleted too.
	Dirs []TrashedDir
}

// TrashedDir is what it takes to make a directory again, no more public than it was.
type TrashedDir struct {
	_ struct{} `cbor:",toarray"`

	Inode          uint64
	Mode, UID, GID uint32
}
