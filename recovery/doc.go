// Package recovery decides what becomes of work that could not stay in its
// session. It reads a [Tree] and hands it plans; it changes nothing itself.
//
// # Terms
//
// A copy is a complete transcript beside its source. The mount's own copies
// hold what a save displaced. Clients make copies too, with sidecars, and go on
// working in them. All copies of one source, copies of copies included, are a
// family.
//
// An episode is one thing that waits for a decision. One that has copies lists
// a single one of them, its keeper, and remembers the messages of all that were
// folded into it. Throttle and cap are thus limits on episodes: a new copy
// joins the newest episode while that is young, or when there is no room for
// another. A folded copy is unlisted, and still opens by name.
//
// # Invariants
//
//   - The keeper holds every message that was folded into its episode. When no
//     client's copy does, the mount writes its own.
//   - A copy is unlisted only if it was folded, or if each of its messages
//     stands in the source or stood in a copy that somebody deleted.
//   - A client's bytes are never altered, and a copy that cannot be understood
//     is never folded.
//
// # Time and order
//
// No file call waits for this package. A save or an unlink commits a notice
// with its own transaction, and a write to a copy marks the name; both go to
// the [Inbox]. [Ledger.Settle] works the inbox off, on a timer and before a
// directory is listed or a copy deleted, so nobody sees the state in between.
// After a crash the notices are still in the store, and a copy that differs
// from its record is judged again.
//
// Each plan concerns one family and is committed as one transaction. It names
// the content that it expects of each file it would replace or remove, and is
// made afresh if a writer came first.
package recovery
