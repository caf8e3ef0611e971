// Package daemon puts the parts together and runs them from mount to unmount.
//
// A [Place] is a directory and its store. [Locate] finds the one that a path
// lies in: from the mount table if it is mounted, and otherwise from the marker
// that the mirror leaves in the directory.
//
// [Serve] is the daemon. It starts in this order and ends in the reverse, so
// that whoever sees the mount can also reach the socket, and whoever gets the
// store's lock finds the plain files complete:
//
//	store (takes the lock), mediator, take-in, socket, mount
//
// Once it has the store it starts a [Guard], which outlives it by a moment.
//
// [Use] gives a command the service: through the socket if the directory is
// mounted, and otherwise by running the same parts, less socket and mount, in
// the command's own process.
//
// The daemon never touches its own mount by path once it is mounted: a process
// that serves a FUSE request and waits for one can deadlock.
package daemon
