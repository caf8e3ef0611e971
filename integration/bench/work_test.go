package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/agents"
	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// work is something timed on every filesystem.
type work struct {
	name, title string
	// ofExt4 and ofPeer are the targets, as shares of that time; zero is none.
	ofExt4, ofPeer float64
	// The filesystems take turns for this many rounds, with perRound samples a turn.
	rounds, perRound int
	prepare          func(b *testing.B, dir *harness.Dir, filesystem int) sampler
}

// sampler does the work once and returns how long it took.
type sampler func() time.Duration

func workRows() []row {
	const byRename, byTruncate = "Add a turn and save %d MB (temp, fsync, rename, fsync of the directory)", "Add a turn and save %d MB (`O_TRUNC`, fsync)"
	var rows []row
	for _, w := range []work{
		{"save-1MB", fmt.Sprintf(byRename, 1), 1, 0.5, 20, 5, saves(1, saveByRename)},
		{"save-10MB", fmt.Sprintf(byRename, 10), 0.5, 0, 10, 3, saves(10, saveByRename)},
		{"save-100MB", fmt.Sprintf(byRename, 100), 0.5, 0, 5, 1, saves(100, saveByRename)},
		{"truncate-1MB", fmt.Sprintf(byTruncate, 1), 0, 0.5, 20, 5, saves(1, saveByTruncate)},
		{"truncate-10MB", fmt.Sprintf(byTruncate, 10), 0, 0.5, 10, 3, saves(10, saveByTruncate)},
		{"truncate-100MB", fmt.Sprintf(byTruncate, 100), 0, 0.5, 5, 1, saves(100, saveByTruncate)},
		{"six-savers", "6 processes save one 1 MB session: merged, or elsewhere with `flock`, re-read and rewrite", 0.5, 0, 10, 1, sixSavers},
		{"six-appenders", "6 processes append 1 KB with fsync", 0, 0.5, 50, 1, sixAppenders},
		{"open-append", "Open, append 1 KB, close", 0, 1, 100, 200, openAppendClose},
		{"read-whole", "Warm read of 1 MB in one call", 0, 0.5, 20, 20, warmReads(2 * megabyte)},
		{"read-4KB", "Warm read of 1 MB in 4 KB calls", 0, 0.5, 20, 20, warmReads(4 * kilobyte)},
		{"listing", "`ls -l` of 10,000 files", 0, 0.5, 7, 1, listing},
		{"reasonix-turn", "A turn of the Reasonix CLI", 1.1, 0, 20, 1, reasonixTurns},
	} {
		rows = append(rows, row{w.name, w.measure})
	}
	return rows
}

func (w work) measure(b *testing.B) {
	var samplers [filesystemCount]sampler
	for i, dir := range filesystems(b) {
		samplers[i] = w.prepare(b, dir, i)
		samplers[i]() // to warm up
	}
	var times [filesystemCount]samples
	for round := range sized(w.rounds, max(3, w.rounds/4)) {
		for turn := range filesystemCount {
			i := (round + turn) % filesystemCount
			for range w.perRound {
				times[i] = append(times[i], samplers[i]())
			}
		}
	}

	var ratios []string
	holds := true
	judge := func(limit float64, name string, other time.Duration) {
		if share := ratio(times[onMount].median(), other); limit != 0 {
			ratios = append(ratios, fmt.Sprintf("%.2f × %s (%.1f)", share, name, limit))
			holds = holds && share <= limit
		}
	}
	judge(w.ofExt4, "ext4", times[onExt4].median())
	judge(w.ofPeer, "peer", min(times[onBindfs].median(), times[onGocryptfs].median()))
	workTable.add(w.title, fmt.Sprint(len(times[onMount])),
		times[onMount].String(), times[onExt4].String(), times[onBindfs].String(), times[onGocryptfs].String(),
		strings.Join(ratios, ", "), verdict(holds))
}

// sessionText returns a session of about size bytes, with room to grow.
func sessionText(size int) []byte {
	var text strings.Builder
	check(transcript.NewAuthor(seed, "start").WriteSession(&text, int64(size)))
	return slices.Grow([]byte(text.String()), megabyte)
}

// requireAtEnd checks, before the filesystems go, that the work was really done.
func requireAtEnd(b *testing.B, filesystem int, what string, holds func() bool) {
	if filesystem == onMount { // the others are killed before the clean-up
		b.Cleanup(func() { require.True(b, holds(), what) })
	}
}

func saves(megabytes int, save saver) func(*testing.B, *harness.Dir, int) sampler {
	return func(b *testing.B, dir *harness.Dir, filesystem int) sampler {
		content, author := sessionText(megabytes*megabyte), transcript.NewAuthor(seed, "writer")
		save(dir.Path(session), content)
		requireAtEnd(b, filesystem, "the file is what was saved", func() bool { return dir.Read(session) == string(content) })
		return func() time.Duration {
			content = append(content, author.TurnText()...)
			return timed(func() { save(dir.Path(session), content) })
		}
	}
}

func sixSavers(b *testing.B, dir *harness.Dir, filesystem int) sampler {
	job := jobLockedSave
	if filesystem == onMount {
		job = jobStaleSave
	}
	return sixWorkers(b, dir, filesystem, job, 5)
}

func sixAppenders(b *testing.B, dir *harness.Dir, filesystem int) sampler {
	return sixWorkers(b, dir, filesystem, jobSyncedAppend, 50)
}

func openAppendClose(_ *testing.B, dir *harness.Dir, _ int) sampler {
	saveByRename(dir.Path(session), sessionText(megabyte))
	return appends(dir.Path(session))
}

func appends(path string) sampler {
	author := transcript.NewAuthor(seed, "writer")
	return func() time.Duration {
		line := author.Line(kilobyte)
		return timed(func() { appendOnce(path, line) })
	}
}

func warmReads(bufferSize int) func(*testing.B, *harness.Dir, int) sampler {
	return func(b *testing.B, dir *harness.Dir, _ int) sampler {
		content, buffer := sessionText(megabyte), make([]byte, bufferSize)
		saveByRename(dir.Path(session), content)
		return func() time.Duration {
			var size int
			defer func() { require.Equal(b, len(content), size) }()
			return timed(func() { size = readInPieces(dir.Path(session), buffer) })
		}
	}
}

func listing(b *testing.B, dir *harness.Dir, _ int) sampler {
	const count = 10_000
	author := transcript.NewAuthor(seed, "writer")
	for n := range count {
		check(os.WriteFile(dir.Path(fmt.Sprintf("session-%05d.jsonl", n)), []byte(author.Line(200)), 0o644))
	}
	return func() time.Duration {
		var output string
		defer func() { require.Equal(b, count, strings.Count(output, ".jsonl\n")) }()
		return timed(func() { output = dir.Output(dir.Command("ls", "-l", dir.Root)) })
	}
}

func reasonixTurns(b *testing.B, dir *harness.Dir, _ int) sampler {
	reasonix := agents.NewReasonix(b, dir)
	reasonix.Say("the first turn")
	return func() time.Duration {
		return timed(func() { reasonix.Say("another turn", "--continue") })
	}
}
