package store

import "syscall"

// Nodes holds the tree, one record per inode, under KeyOf(inode number).
var Nodes = newTable[Node]('n')

// RootInode is the number of the mount's top directory.
const RootInode = 1

// Node is a file, a directory or a special file. A directory's entries are the
// links of its children, so creating a name costs the same in any directory.
type Node struct {
	_ struct{} `cbor:",toarray"`

	Mode, UID, GID, Rdev uint32
	Atime, Mtime, Ctime  int64 // nanoseconds since 1970
	Links                []Link
	Content              Content
	Target               string  // of a symbolic link
	Unlisted             bool    // left out of listings, but opens by name
	History              History // the zero value if it has none
}

// Link is one name of a node.
type Link struct {
	_ struct{} `cbor:",toarray"`

	Parent uint64
	Name   string
}

// IsDir reports whether the node is a directory.
func (n *Node) IsDir() bool { return n.Mode&syscall.S_IFMT == syscall.S_IFDIR }

// IsRegular reports whether the node is a regular file.
func (n *Node) IsRegular() bool { return n.Mode&syscall.S_IFMT == syscall.S_IFREG }

// Snapshot returns the current version.
func (n *Node) Snapshot() Snapshot { return Snapshot{Content: n.Content, Lineage: n.History.Lineage} }

// Counters holds numbers that only rise, by name.
var Counters = newTable[uint64]('#')
