package integration

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"reasonix-mount/integration/harness"
)

// One program alone must see on the mount exactly what it sees on ext4.
// Not parallel: the test process is that program, and holds descriptors.
func TestRandomCallsMatchExt4(t *testing.T) {
	nameSets := map[string][]string{
		"plain":       {"a", "b", "c"},
		"transcripts": {"a.jsonl", "b.jsonl", "c.jsonl"},
		"mixed":       {"a.jsonl", "b.json", "c"},
	}
	for _, kind := range slices.Sorted(maps.Keys(nameSets)) {
		t.Run(kind, func(t *testing.T) {
			ext4, m := harness.NewDisk(t, harness.Scale[int64](256<<20, 2<<30)), harness.Mounted(t)
			trial := callTrial{t: t, want: ext4.Dir, got: m.Dir, names: nameSets[kind]}
			random := rand.New(rand.NewPCG(harness.Seed(t), xxh3.HashString(kind)))
			for range harness.Scale(15, 1000) {
				calls := randomCalls(random, trial.names, 150)
				if difference := trial.difference(calls); difference != "" {
					calls, difference = trial.shrink(calls, difference)
					require.FailNow(t, difference, "after these calls:\n%s", calls)
				}
			}
			const contents = `find . -type f ! -name '*-recovery-*' ! -path './.mount/*' -print0 | sort -z | xargs -0 cksum`
			want := ext4.Shell(contents)
			m.Crash()
			require.Equal(t, want, m.Shell(contents), "after a crash")
			m.Unmount()
			require.Equal(t, want, m.Shell(contents), "unmounted")
		})
	}
}

// callTrial runs lists of calls in fresh directories of two filesystems.
type callTrial struct {
	t         *testing.T
	want, got *harness.Dir
	names     []string
	runs      int
}

// difference describes the first call whose outcome differs, or returns "".
func (c *callTrial) difference(calls fileCalls) string {
	c.runs++
	dir := fmt.Sprint("trial", c.runs)
	want, got := &callSite{dir: c.want.Path(dir)}, &callSite{dir: c.got.Path(dir)}
	require.NoError(c.t, errors.Join(os.Mkdir(want.dir, 0o755), os.Mkdir(got.dir, 0o755)))
	defer want.closeAll()
	defer got.closeAll()

	calls = slices.Clone(calls)
	for slot := range callSlots {
		calls = append(calls, fileCall{op: "close", slot: slot})
	}
	for _, name := range c.names {
		calls = append(calls, fileCall{op: "stat", name: name}, fileCall{op: "read", name: name})
	}
	for _, call := range calls {
		if w, g := want.outcome(call), got.outcome(call); w != g {
			return fmt.Sprintf("%v: ext4 gives %q, the mount %q", call, w, g)
		}
	}
	return ""
}

// shrink drops every call that the difference does not need.
func (c *callTrial) shrink(calls fileCalls, difference string) (fileCalls, string) {
	for _, size := range []int{32, 8, 1, 1} {
		for end := len(calls); end > 0; end -= size {
			fewer := slices.Concat(calls[:max(0, end-size)], calls[end:])
			if still := c.difference(fewer); still != "" {
				calls, difference = fewer, still
			}
		}
	}
	return calls, difference
}

// callSlots is the number of descriptors that the program may hold.
const callSlots = 3

// fileCall is one call.
type fileCall struct {
	op, name, other string
	slot, flags     int
	offset, size    int64
}

type fileCalls []fileCall

// callArguments lists the operations and the fields that each takes.
var callArguments = map[string]string{
	"open": "NAME FLAGS as FD", "close": "FD", "fsync": "FD", "fstat": "FD", "ftruncate": "FD OFFSET",
	"pwrite": "FD OFFSET SIZE", "pread": "FD OFFSET SIZE", "mmap": "FD OFFSET SIZE",
	"fallocate": "FD OFFSET SIZE", "punch": "FD OFFSET SIZE",
	"write": "NAME SIZE", "append": "NAME SIZE", "truncate": "NAME OFFSET", "read": "NAME", "stat": "NAME", "unlink": "NAME",
	"rename": "NAME OTHER", "noreplace": "NAME OTHER", "exchange": "NAME OTHER", "link": "NAME OTHER",
}

func (c fileCall) String() string {
	return c.op + " " + strings.NewReplacer(
		"NAME", c.name, "OTHER", c.other, "FD", fmt.Sprint("fd", c.slot), "FLAGS", fmt.Sprintf("%#o", c.flags),
		"OFFSET", fmt.Sprint(c.offset), "SIZE", fmt.Sprint(c.size, "B"),
	).Replace(callArguments[c.op])
}

func (calls fileCalls) String() string {
	var text strings.Builder
	for _, call := range calls {
		fmt.Fprintln(&text, call)
	}
	return text.String()
}

func randomCalls(random *rand.Rand, names []string, count int) fileCalls {
	ops := append(slices.Sorted(maps.Keys(callArguments)), strings.Fields("open open open pwrite pwrite pread write append read")...)
	flags := []int{os.O_RDONLY, os.O_RDWR, os.O_RDWR | os.O_CREATE, os.O_RDWR | os.O_CREATE | os.O_TRUNC, os.O_WRONLY | os.O_CREATE | os.O_EXCL}
	amount := func() int64 { return random.Int64N(pick(random, []int64{10, 300, 9000, 150_000})) }
	calls := make(fileCalls, count)
	for i := range calls {
		calls[i] = fileCall{
			op: pick(random, ops), name: pick(random, names), other: pick(random, names),
			slot: random.IntN(callSlots), flags: pick(random, flags), offset: amount(), size: 1 + amount(),
		}
	}
	return calls
}

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

// data is what a call writes: lines of text that are never the start of a JSON
// value, because a rewrite that stops inside one counts as a crash.
func (c fileCall) data() []byte {
	random := rand.New(rand.NewPCG(uint64(c.offset), uint64(c.size)))
	data := make([]byte, c.size)
	for i := range data {
		data[i] = "\nABCDGHJKLMOPQRSUVWXYZabcdghjkm"[random.IntN(31)]
	}
	return data
}

// callSite is a directory and the program's descriptors in it.
type callSite struct {
	dir   string
	files [callSlots]*os.File
}

func (s *callSite) closeAll() {
	for _, file := range s.files {
		file.Close()
	}
}

// outcome makes a call and returns all that the program learns from it.
func (s *callSite) outcome(c fileCall) string {
	seen, err := s.callByName(c)
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return errno.Error()
	}
	return fmt.Sprint(seen, err)
}

func (s *callSite) callByName(c fileCall) (string, error) {
	path, other := s.dir+"/"+c.name, s.dir+"/"+c.other
	switch c.op {
	case "open":
		s.files[c.slot].Close()
		var err error
		s.files[c.slot], err = os.OpenFile(path, c.flags, 0o644)
		return "", err
	case "write":
		return "", os.WriteFile(path, c.data(), 0o644)
	case "append":
		file, err := os.OpenFile(path, forAppending|os.O_CREATE, 0o644)
		if err != nil {
			return "", err
		}
		_, err = file.Write(c.data())
		return "", errors.Join(err, file.Close())
	case "truncate":
		return "", os.Truncate(path, c.offset)
	case "read":
		return describeBytes(os.ReadFile(path))
	case "stat":
		return describeFile(os.Stat(path))
	case "rename":
		return "", unix.Rename(path, other)
	case "noreplace":
		return "", unix.Renameat2(unix.AT_FDCWD, path, unix.AT_FDCWD, other, unix.RENAME_NOREPLACE)
	case "exchange":
		return "", unix.Renameat2(unix.AT_FDCWD, path, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)
	case "link":
		return "", unix.Link(path, other)
	case "unlink":
		return "", unix.Unlink(path)
	}
	if s.files[c.slot] == nil {
		return "not open", nil
	}
	return s.callByDescriptor(c, s.files[c.slot])
}

func (s *callSite) callByDescriptor(c fileCall, file *os.File) (string, error) {
	switch c.op {
	case "close":
		s.files[c.slot] = nil
		return "", file.Close()
	case "fsync":
		return "", file.Sync()
	case "pwrite":
		_, err := file.WriteAt(c.data(), c.offset)
		return "", err
	case "pread":
		return describeBytes(io.ReadAll(io.NewSectionReader(file, c.offset, c.size)))
	case "fstat":
		return describeFile(file.Stat())
	case "ftruncate":
		return "", file.Truncate(c.offset)
	case "fallocate":
		return "", unix.Fallocate(int(file.Fd()), 0, c.offset, c.size)
	case "punch":
		return "", unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, c.offset, c.size)
	case "mmap":
		return writeThroughMapping(c, file)
	}
	panic("unknown call " + c.op)
}

// writeThroughMapping returns what the mapping held before the write.
func writeThroughMapping(c fileCall, file *os.File) (string, error) {
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return "", err
	}
	before, _ := describeBytes(mapped, nil)
	copy(mapped[c.offset%info.Size():], c.data())
	return before, errors.Join(unix.Msync(mapped, unix.MS_SYNC), unix.Munmap(mapped))
}

func describeBytes(data []byte, err error) (string, error) {
	return fmt.Sprintf("%d bytes, hash %x ", len(data), xxh3.Hash(data)), err
}

func describeFile(info os.FileInfo, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d bytes, %d links ", info.Size(), info.Sys().(*syscall.Stat_t).Nlink), nil
}
