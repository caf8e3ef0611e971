// Package bench measures the mount against its targets. Run it with scripts/bench.
//
// It is a test binary, so that it can use the harness. Each row is a
// sub-benchmark that runs once, takes its own samples and adds lines to one of
// three tables: work timed on four filesystems in turn, costs of the daemon,
// and every other call at a usual size and at ten times that.
//
// The benchmark's process, or the workers that it starts, make the file calls.
// Each filesystem is served by a process of its own.
package bench
