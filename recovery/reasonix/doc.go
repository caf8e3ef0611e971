// Package reasonix holds all that the mount knows of Reasonix's files. It reads
// through an [io/fs.FS] and returns plans; it never writes.
//
// # Sessions
//
// A session is named by one slash path, and keeps its truth in one of three places:
//
//	dir/S.jsonl           the file itself, one message a line
//	dir/S.jsonl           dir/S.events.jsonl, an event log of schema 1 or 2;
//	                      S.jsonl is then a checkpoint, and may be stale or empty
//	dir/sessions-v4/ID    ID/events.frames, with large payloads in ../.content-v1
//
// The files beside S.jsonl that belong to it are its sidecars. They hold sizes
// and digests of each other, so none of them is ever merged: see [Owned].
//
// # Reading and changing
//
// [Read] gives the messages of a session in any format as JSON lines. The
// functions that return a [Plan] say which files must change, and which of
// Reasonix's locks must be held meanwhile, for Reasonix to see the change when
// it next opens the session.
//
// A schema, record or event that this package does not know is an
// [ErrUnknownFormat]: a newer Reasonix owns that session, so leave it alone and
// say so. Known records that contradict each other are an [ErrDamaged].
package reasonix
