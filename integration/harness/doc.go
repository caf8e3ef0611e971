// Package harness runs the built binary on real mounts for tests.
//
// A [Mount] is a directory with its own home, settings and store, and the
// daemon that serves it. However a test ends, the fixture unmounts, runs
// `check`, and fails the test if the daemon raced, panicked or hung.
//
// The mount tells writers apart by process, so each writer in a story is an
// [Actor]: a process that makes the file calls it is told to, one at a time.
//
//	m := harness.Mounted(t)
//	m.Write("s.jsonl", start)
//	a, b := m.Actor(), m.Actor()
//	a.Load("s.jsonl")
//	b.Append("s.jsonl", theirs)
//	a.Memory += ours
//	a.Save("s.jsonl", harness.ByRename)
//	require.Equal(t, start+theirs+ours, m.Read("s.jsonl"))
//
// The test process is a writer too: what it reads with [Dir.Read] becomes its
// view, and its next [Dir.Write] is merged against that. It should hold no
// descriptor on a mount for long, because every process that a parallel test
// starts inherits it for a moment.
//
// The tests need root, for loop devices, other users and forced unmounts.
package harness
