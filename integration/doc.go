// Package integration tests the product as a user meets it: the built binary,
// real mounts and separate processes. The fixtures are in package harness.
package integration
