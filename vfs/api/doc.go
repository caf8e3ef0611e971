// Package api is the vocabulary between the mediator and those who ask it for
// something: the command line, the web page and the socket between them.
//
// Every method of [Service] has one shape, a context and a request in, a result
// and an error out, so that one piece of transport carries them all. Requests
// and results cross the socket as gob: their fields are exported and concrete.
// The JSON tags are what --json prints and what the files under .mount hold.
//
// A path is slash-separated, relative to the root of the mount, and may hold
// any bytes. The empty path is the root. Paths, commands and message text come
// from users' files: whoever displays them must neutralise them.
//
// Long work reports through the [Progress] of its context.
package api
