// Package plain reaches a directory that a mount may be covering.
//
// A [Dir] is a descriptor opened before mounting. Every call resolves its path
// from that descriptor with openat2, which refuses symbolic links, ".." and
// mount points on the way. So no call can wander into the mount, where the
// daemon would wait for itself, or out of the directory.
//
// Paths are relative and slash-separated, of any length and any bytes; "." is
// the directory itself.
package plain
