// Package vfs connects the mediator to the kernel through go-fuse. It translates
// requests and errors, and decides nothing.
//
// It uses go-fuse's raw interface, because one file shows the kernel several
// inodes (the mediator's faces), and which one a name leads to depends on who
// asks. A FUSE node id is the id of a face.
//
// A process must not use a mount that it serves: it can deadlock on itself.
package vfs
