// Package socket carries [api.Service] between a command and the daemon.
//
// The socket lies in the store's directory, which only its owner can enter,
// and each side also checks that the other runs as the same user.
//
// One connection carries one call, as gob, which keeps names that are not
// UTF-8 intact:
//
//	client: method name, request
//	server: any number of progress frames, a last frame, the result unless it failed
//
// A client cancels its call by hanging up.
package socket
