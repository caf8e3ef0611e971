// Reasonix-mount mounts a directory of AI agents' session files so that many
// processes can save one session and no message is lost.
//
// This package holds no logic of the product. Each subcommand has a file, in
// which it turns its arguments into a request of package api and prints the
// result. Package daemon decides whether a socket or this process answers.
package main
