// Package conflict merges the saves of writers that did not see each other's
// changes. Its functions are pure: they do no I/O and keep no state.
//
// # Terms
//
// A transcript is a sequence of lines, one message each. A [Line] describes
// one without holding its text, and results are lists of [Run] that point into
// the inputs, so no message is ever re-encoded.
//
// A conversation is a transcript whose lines carry roles. There a turn is a
// user message and all that follows it up to the next one. In any other
// transcript each line is a turn.
//
// A stored line has an origin, which stays with it through edits and moves.
// A [View] is a version that a writer has read or submitted. Views and the
// current version are compared by origin. Only the submission is compared by
// content, and only with the writer's own views, so the equal lines of two
// writers stay two messages.
//
// # A save
//
// [Merge] takes four steps:
//
//  1. Choose the base, the view that the writer worked from (base.go, evidence.go).
//  2. Align the submission with the base to learn what the writer changed (align.go).
//  3. Decide what stays, given what others changed since (threeway.go, clash.go).
//  4. Place the writer's new lines among the current ones (place.go, gather.go).
//
// These hold for every result:
//
//   - A line leaves only if it is in the base and the writer dropped or edited
//     it, or if it is in the recovery copy.
//   - No origin stands twice.
//   - A tool result that stood with its call still does.
//
// [MergeDocument] does the same for a JSON document, by key. [Union] and
// [Missing] relate transcripts that have no common base.
package conflict
