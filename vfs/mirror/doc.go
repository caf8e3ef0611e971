// Package mirror keeps the directory underneath the mount equal to the tree, so
// that unmounting leaves plain files.
//
// # Three states
//
// For every path there is what the tree holds (ours), what the disk holds
// (theirs), and a record of the last time that they agreed (the base). Taking in
// brings what changed on the disk into the tree. Writing back does the reverse,
// but only to plain files that still match their record; on finding one that
// does not, it takes in first.
//
// # Crashes
//
// Taking in commits each record together with the change to the tree.
// Write-back cannot, so it works in an order that the next start can follow:
//
//  1. Build the new files in .mount/tmp, and sync them.
//  2. Record an intent for each path and raise the generation; sync the store.
//  3. Write the marker.
//  4. Rename, append and remove, and sync.
//  5. Replace the intents by records.
//
// An intent whose staged file is gone was carried out. One that appends is
// judged by how much of its tail the plain file has.
//
// # The marker
//
// .mount/store names the store and its generation. If it is not the one that the
// store expects, the records describe some other past, and the disk wins.
package mirror
