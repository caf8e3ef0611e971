package integration

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

// These are differences from ext4 that the long run of random calls has found.
// Not parallel, for the same reason as that test.
func TestRareCallsMatchExt4(t *testing.T) {
	const a, b, doc, plain = "a.jsonl", "b.jsonl", "b.json", "c"
	write := func(name string, size int64) fileCall { return fileCall{op: "write", name: name, size: size} }
	add := func(name string, size int64) fileCall { return fileCall{op: "append", name: name, size: size} }
	open := func(name string, flags, slot int) fileCall {
		return fileCall{op: "open", name: name, flags: flags, slot: slot}
	}
	move := func(op, name, other string) fileCall { return fileCall{op: op, name: name, other: other} }
	unlink := func(name string) fileCall { return fileCall{op: "unlink", name: name} }
	pwrite, pread, fstat := fileCall{op: "pwrite", offset: 4000, size: 300}, fileCall{op: "pread", slot: 1, size: 9000}, fileCall{op: "fstat"}
	const create = os.O_RDWR | os.O_CREATE

	cases := map[string]fileCalls{
		"an old descriptor stays off a name made again": {open(a, create|os.O_TRUNC, 0), unlink(a), pwrite, write(a, 5)},
		"a hard link outlives a save over its twin": {
			write(a, 5), move("link", a, b), write(plain, 200), open(a, create, 0), move("rename", plain, a), pwrite, open(b, os.O_RDWR, 1), pread,
		},
		"a reader follows its file onto another name": {
			write(a, 0), write(b, 5), open(b, os.O_RDONLY, 0), unlink(a), move("rename", b, a), fstat, write(a, 142), fstat,
		},
		"a renamed file is changed and its name used again": {
			write(a, 466), move("rename", a, plain), {op: "truncate", name: plain, offset: 1670}, write(a, 182),
		},
		"a file is written while it has a plain name": {
			add(doc, 119), move("rename", doc, plain), add(plain, 3), move("rename", plain, a), add(a, 1071), write(a, 5000),
		},
		"a plain reader sees its process write a transcript": {
			add(plain, 196), open(plain, os.O_RDONLY, 1), move("rename", plain, a), open(a, create, 0), pwrite, pread,
		},
		"a removed document has the size that was written": {
			open(plain, os.O_WRONLY|os.O_CREATE, 0), move("rename", plain, doc), unlink(doc), pwrite, fstat,
		},
	}
	trial := callTrial{t: t, want: harness.NewDisk(t, 32<<20).Dir, got: harness.Mounted(t).Dir, names: []string{a, b, doc, plain}}
	for name, calls := range cases {
		require.Empty(t, trial.difference(calls), name)
	}
}
