// Package mediator makes every change to a mounted directory, whether it comes
// from a file call, a command or an import. It knows nothing of FUSE.
//
// # Terms
//
// A file is an inode; the whole tree of them is in memory. Its name gives it a
// kind: transcripts and documents are merged, the rest is plain.
//
// A story is the life of a merged name. It outlasts the inodes that saves rename
// over it, and holds the writers' views: the versions that each has read or
// submitted, among which a save's base is found.
//
// A face is an inode as the kernel knows it. The kernel caches one size and one
// set of pages per inode, so a merged file shows several faces at once: a reading
// face keeps the version that its readers opened, and only ever grows; a working
// face belongs to one process and shows its unfinished writes. A caller that
// opens the wrong face gets ESTALE, which makes the kernel look the name up once
// more, and is then led to the right one.
//
// An edit is a draft of a file's bytes. A plain file has one that everybody
// shares; a working face has its own, which is published as a save.
//
// # Locking
//
// All state is guarded by Mediator.mu, and changed inside a txn. Work that takes
// time (hashing, parsing, merging) is done with mu released, by a txn that holds
// the file: only the holder may change a file's content or its edits. So writers
// of different files do not wait for each other.
//
// The kernel is told of changes only after a txn has let go of everything, since
// it may have to wait for other requests before it can listen.
package mediator
