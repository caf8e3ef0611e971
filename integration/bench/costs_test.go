package bench

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

func size(n int64) string { return humanize.IBytes(uint64(n)) }

func addMemory(title string, used uint64, limit int64) {
	costTable.add("Anonymous memory "+title, size(int64(used)), size(limit), verdict(int64(used) <= limit))
}

func addTimeRatio(title string, ours, other time.Duration, limit float64, otherName string) {
	share := ratio(ours, other)
	costTable.add(title, fmt.Sprintf("%.2f × (%s against %s)", share, short(ours), short(other)),
		fmt.Sprintf("%.1f × %s", limit, otherName), verdict(share <= limit))
}

// diskBytes saves once a second, and counts what reaches a device of its own.
func diskBytes(b *testing.B) {
	ours, theirs := harness.NewDisk(b, 2*gigabyte), harness.NewDisk(b, 2*gigabyte)
	m := newMount(b)
	m.Root = ours.Path("dir")
	m.SetDataHome(ours.Path("data"))
	m.Start()
	content, author := sessionText(10*megabyte), transcript.NewAuthor(seed, "writer")
	saveByRename(m.Path(session), content)
	m.Remount() // the first write-back is of the whole file, and no part of a save

	count := sized[int64](60, 5)
	oursBefore, theirsBefore := bytesWritten(ours), bytesWritten(theirs)
	tick := time.Tick(time.Second)
	for range count {
		content = append(content, author.TurnText()...)
		saveByRename(m.Path(session), content)
		saveByRename(theirs.Path(session), content)
		<-tick
	}
	m.Unmount()
	written, onExt4 := (bytesWritten(ours)-oursBefore)/count, (bytesWritten(theirs)-theirsBefore)/count
	percent := 100 * ratio(written, onExt4)
	costTable.add(fmt.Sprintf("Bytes written to disk per 10 MB save, over %d s of saves and the unmount", count),
		fmt.Sprintf("%.2f%% (%s against %s)", percent, size(written), size(onExt4)), "1% of ext4's", verdict(percent <= 1))
}

func bytesWritten(disk *harness.Disk) int64 {
	const sectorsWrittenField, sectorSize = 6, 512
	disk.Shell("sync -f .")
	var stat unix.Stat_t
	check(unix.Stat(disk.Root, &stat))
	counters := disk.Read(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
	return sectorSize * must(strconv.ParseInt(strings.Fields(counters)[sectorsWrittenField], 10, 64))
}

func hugeSize() int64 { return sized[int64](gigabyte, 100*megabyte) }

func writeHugeSession(path string) {
	file := must(os.Create(path))
	check(transcript.NewAuthor(seed, "huge").WriteSession(file, hugeSize()))
	check(file.Close())
}

func appendToHugeFile(b *testing.B) {
	m := newMount(b)
	writeHugeSession(m.Path("huge.jsonl"))
	m.Write(session, string(sessionText(megabyte)))
	m.Start()
	unix.Sync()
	toHuge, toSmall := appends(m.Path("huge.jsonl")), appends(m.Path(session))
	var huge, small samples
	for range 1000 {
		huge, small = append(huge, toHuge()), append(small, toSmall())
	}
	addTimeRatio("Append to a transcript of "+size(hugeSize()), huge.median(), small.median(), 1.5, "to one of 1 MB")
}

func memoryOfHugeSave(b *testing.B) {
	source, m := harness.PlainDir(b), mounted(b)
	writeHugeSession(source.Path(session))
	peak := m.PeakMemory(func() {
		m.Shell(`cat "$1" > t; sync t; mv t s.jsonl
			: < s.jsonl; exec cat "$1" - <<< "${2%?}" > s.jsonl`, source.Path(session), transcript.Turn("more"))
		m.Shell("sync s.jsonl")
	})
	addMemory("while a file of "+size(hugeSize())+" is saved", peak, 256*megabyte)
}

func idleCosts(b *testing.B) {
	m := mounted(b)
	saveByRename(m.Path(session), sessionText(megabyte))
	addIdleProcessor(m, "with one session")
	addMemory("when idle", m.AnonymousMemory(), 64*megabyte)
}

func addIdleProcessor(m *harness.Mount, title string) {
	time.Sleep(5 * time.Second) // the daemon gives memory back when work has stopped
	before, period := m.ProcessorTime(), sized(30*time.Second, 4*time.Second)
	time.Sleep(period)
	percent := 100 * ratio(m.ProcessorTime()-before, period)
	costTable.add("Idle processor time "+title, fmt.Sprintf("%.2f%%", percent), "0.5%", verdict(percent <= 0.5))
}

// bigDirectory measures all that needs 100,000 files and 5 GB.
func bigDirectory(b *testing.B) {
	const fileSize = 5 * gigabyte / 100_000
	count, m := sized(100_000, 5000), newMount(b)
	fillWithSessions(m.Dir, count, fileSize)
	what := fmt.Sprintf("%s files and %s", humanize.Comma(int64(count)), size(int64(count*fileSize)))
	unix.Sync()

	duplicate := harness.PlainDir(b)
	copying := timed(func() { m.Shell(`cp -a . "$1"; sync`, duplicate.Root) })
	check(os.RemoveAll(duplicate.Root))
	unix.Sync()
	var peak uint64
	importing := timed(func() {
		m.Launch()
		peak = m.PeakMemory(m.AwaitReady)
		unix.Sync()
	})
	addTimeRatio("First import of "+what, importing, copying, 2, "`cp -a` and `sync`")
	addMemory("while importing them", peak, 256*megabyte)

	const walk = "find . -ls > /dev/null"
	var mounting, finding samples
	for range 3 {
		m.Unmount()
		finding.take(func() { m.Shell(walk) })
		mounting.take(func() { m.Start() })
	}
	addTimeRatio("Mounting them again", mounting.median(), finding.median(), 2, "`find -ls` on ext4")
	addMemory("with them mounted and listed", m.PeakMemory(func() { m.Shell(walk) }), 256*megabyte)
	addIdleProcessor(m, "with them mounted")
}

// fillWithSessions writes different sessions of about fileSize bytes, a thousand to a directory.
func fillWithSessions(dir *harness.Dir, count, fileSize int) {
	files := &sessionCutter{dir: dir, count: count, fileSize: fileSize}
	for author := transcript.NewAuthor(seed, "old"); files.written < count; {
		check(author.WriteSession(files, int64((count-files.written)*fileSize)))
	}
}

// sessionCutter cuts a stream of lines into files.
type sessionCutter struct {
	dir                      *harness.Dir
	count, fileSize, written int
}

func (c *sessionCutter) Write(lines []byte) (int, error) {
	for rest := lines; len(rest) >= c.fileSize && c.written < c.count; c.written++ {
		end := c.fileSize + bytes.IndexByte(rest[c.fileSize-1:], '\n')
		c.dir.Write(fmt.Sprintf("project-%d/%d.jsonl", c.written/1000, c.written), string(rest[:end]))
		rest = rest[end:]
	}
	return len(lines), nil
}

func storeSize(b *testing.B) {
	m := mounted(b)
	var content []byte
	author := transcript.NewAuthor(seed, "writer")
	for range 1000 {
		content = append(content, author.TurnText()...)
		saveByRename(m.Path(session), content)
	}
	require.Len(b, m.List(".mount/history/"+session), 1000)
	m.Unmount()
	used := must(strconv.ParseInt(strings.Fields(m.Shell(`du -sB1 --exclude=ballast "$1"`, m.Store()))[0], 10, 64))
	last := int64(len(content))
	costTable.add("Store with 1,000 versions of a growing session, unmounted, without its fixed 32 MiB ballast", size(used), size(last)+", its last version", verdict(used <= last))
}
