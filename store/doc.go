// Package store keeps the mount's records and file contents on disk.
//
// # Content
//
// A [Content] is a small immutable value that names a byte string. The bytes
// lie in chunks that are cut at line ends, stored once and compressed, under a
// tree whose nodes are chunks too. A [Builder] makes new content out of new
// bytes and ranges of old content, and stores only what it has not seen, so a
// version costs what changed. Every chunk carries the hash of its bytes, and
// every read verifies it.
//
// # Records
//
// All else is a typed record in a [Table]. A [Tx] gathers changes to records and
// [Store.Commit] applies them as one. Content stays for as long as a record
// holds it; [Store.Collect] erases the rest.
//
// # Durability
//
// A commit is one write to a journal file, so it survives the death of the
// process; [Store.Sync] makes it survive a power cut, and runs by itself within
// a second. The committer moves journalled changes into Badger in synced
// batches, and until then reads find them in memory. Committing straight into
// Badger would be worse in three ways: its Sync misses rotated memtables, a
// synced commit writes far more than it holds, and a full disk is a SIGBUS.
//
// docs/store.md describes the files and the record formats.
package store
