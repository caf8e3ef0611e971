package bench

import (
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// workerVariable holds the job of a process that the benchmark has started.
const workerVariable = "REASONIX_MOUNT_BENCH_JOB"

const (
	jobStaleSave    = "stale-save"    // load once, then add turns and save from memory
	jobLockedSave   = "locked-save"   // what it takes to lose nothing on other filesystems
	jobSyncedAppend = "synced-append" // append through a descriptor held open
)

// runWorker reads a count, does its job that often and prints the bytes that it
// added, until its input ends.
func runWorker(job, name, path string) {
	author := transcript.NewAuthor(seed, name)
	next, perform := author.TurnText, workerStep(job, path)
	if job == jobSyncedAppend {
		next = func() string { return author.Line(kilobyte) }
	}
	for {
		var count, added int
		if _, err := fmt.Scanln(&count); err != nil {
			return
		}
		for range count {
			text := next()
			perform(text)
			added += len(text)
		}
		fmt.Println(added)
	}
}

func workerStep(job, path string) func(text string) {
	memory := must(os.ReadFile(path))
	switch job {
	case jobStaleSave:
		return func(text string) {
			memory = append(memory, text...)
			saveByRename(path, memory)
		}
	case jobLockedSave:
		lock, buffer := open(path+".lock", os.O_RDWR|os.O_CREATE), make([]byte, 8*megabyte)
		return func(text string) {
			check(unix.Flock(int(lock.Fd()), unix.LOCK_EX))
			file := open(path, os.O_RDONLY)
			content := buffer[:must(file.Stat()).Size()]
			must(io.ReadFull(file, content))
			check(file.Close())
			saveByRename(path, append(content, text...))
			check(unix.Flock(int(lock.Fd()), unix.LOCK_UN))
		}
	default:
		file := open(path, os.O_WRONLY|os.O_APPEND)
		return func(text string) {
			must(file.WriteString(text))
			check(file.Sync())
		}
	}
}

// sixWorkers samples six processes that each do a job count times, all at once.
// A sample is the time until the last has finished, divided by the jobs done.
func sixWorkers(b *testing.B, dir *harness.Dir, filesystem int, job string, count int) sampler {
	type worker struct {
		orders  io.Writer
		reports io.Reader
	}
	content := sessionText(megabyte)
	saveByRename(dir.Path(session), content)
	size := len(content)
	requireAtEnd(b, filesystem, "all that was added is there", func() bool { return len(dir.Read(session)) == size })

	workers := make([]worker, 6)
	for i := range workers {
		cmd := dir.Command(must(os.Executable()), fmt.Sprint("w", i), dir.Path(session))
		cmd.Env, cmd.Stderr = append(cmd.Env, workerVariable+"="+job), os.Stderr
		workers[i] = worker{must(cmd.StdinPipe()), must(cmd.StdoutPipe())}
		require.NoError(b, cmd.Start())
		b.Cleanup(func() { _ = cmd.Wait() }) // killed as the row ends
	}
	order := func(count int) {
		for _, w := range workers {
			must(fmt.Fprintln(w.orders, count))
		}
		for _, w := range workers {
			var added int
			must(fmt.Fscanln(w.reports, &added))
			size += added
		}
	}
	order(0) // all have loaded the session
	return func() time.Duration {
		return timed(func() { order(count) }) / time.Duration(count*len(workers))
	}
}
