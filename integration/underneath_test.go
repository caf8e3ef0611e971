package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// writeBackOften makes a daemon write back many times a second.
const writeBackOften = "--write-back-interval=20ms"

// inventory describes all that a directory lists: types, modes, owners, times,
// link counts, link targets and contents.
func inventory(dir *harness.Dir) []string {
	return transcript.Lines(dir.Shell(`
		find . -path ./.mount -prune -o -type d -printf '%p d %m %U:%G %T@\n' -o -printf '%p %y %m %U:%G %T@ %n %s %l\n' | LC_ALL=C sort
		find . -path ./.mount -prune -o -type f -size -1000000 -print0 | LC_ALL=C sort -z | xargs -0r md5sum`))
}

// underneath returns the plain directory of m, for use while it is covered.
func underneath(t *testing.T, m *harness.Mount) *harness.Dir {
	t.Helper()
	plain := harness.PlainDir(t)
	require.NoError(t, syscall.Mount(m.Root, plain.Root, "", syscall.MS_BIND, ""))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(plain.Root, syscall.MNT_DETACH)) })
	require.NoError(t, syscall.Mount("", plain.Root, "", syscall.MS_PRIVATE, ""))
	return plain
}

// awaitPlain waits until a file holds content.
func awaitPlain(t *testing.T, dir *harness.Dir, name, content string) {
	t.Helper()
	harness.Eventually(t, name+" to be written back", func() bool {
		got, err := os.ReadFile(dir.Path(name))
		return err == nil && string(got) == content
	})
}

const makeEveryKindOfFile = `
	mkdir -p a/b/c empty locked sticky
	printf '{"role":"user","content":"hi"}\r\n\n{"torn' > a/s.jsonl
	echo '{"k": 1}' > a/b/settings.json
	head -c 3000000 /dev/urandom > a/b/c/random.bin
	: > nothing
	echo odd > $'\xff\xfe new\nline *'
	echo long > "$(printf 'n%.0s' {1..255})"
	truncate -s 50G sparse; echo middle | dd of=sparse bs=1M seek=20000 conv=notrunc status=none
	echo shared > one; ln one a/two; ln one a/b/three
	ln -s /etc/passwd absolute; ln -s ../nowhere a/dangling; ln -s a/b to-dir
	mkfifo pipe
	echo secret > locked/file; chmod 0400 locked/file; chmod 0500 locked
	echo tool > tool; chown 1234:5678 tool; chmod 4755 tool
	chown -h 42:43 absolute; chmod 1777 sticky
	touch -h -d '2001-02-03 04:05:06.123456789' a/s.jsonl absolute a/b .
	touch -d '1960-01-01 00:00:00.5' nothing`

func requireStillSparse(t *testing.T, dir *harness.Dir) {
	t.Helper()
	require.Equal(t, "middle\n", dir.Shell(`dd if=sparse bs=7 count=1 skip=20000M iflag=skip_bytes status=none`))
	var stat syscall.Stat_t
	require.NoError(t, syscall.Stat(dir.Path("sparse"), &stat))
	require.Less(t, stat.Blocks*512, int64(4<<20))
}

func TestImportShowsEveryKindOfFileAndTouchesNone(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Shell(makeEveryKindOfFile)
	const identities = `find . -mindepth 1 -path ./.mount -prune -o -printf '%p %i %C@\n' | LC_ALL=C sort`
	want, untouched := inventory(m.Dir), m.Shell(identities)

	m.Start()
	require.Equal(t, want, inventory(m.Dir))
	require.NotContains(t, m.List("."), ".mount")
	m.Remount()
	require.Equal(t, want, inventory(m.Dir))
	m.Unmount()
	require.Equal(t, want, inventory(m.Dir))
	require.Equal(t, untouched, m.Shell(identities))
	requireStillSparse(t, m.Dir)
}

func TestWriteBackLeavesEveryKindOfFile(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Shell(makeEveryKindOfFile)
	want := inventory(m.Dir)
	m.Unmount()
	require.Equal(t, want, inventory(m.Dir))
	requireStillSparse(t, m.Dir)

	m.Start()
	m.Shell(`
		mv a/b moved; rm a/two; echo more >> one; ln tool empty/tool
		rm nothing; mkdir -p nothing/now; echo x > nothing/now/file
		rm -r locked; ln -s /tmp locked
		rm to-dir; mkdir to-dir; echo inside > to-dir/settings.json
		mv a/s.jsonl swap; mv pipe a/s.jsonl; mv swap pipe
		chmod 0640 moved/settings.json; truncate -s 1000 moved/c/random.bin`)
	want = inventory(m.Dir)
	m.Unmount()
	require.Equal(t, want, inventory(m.Dir))
	m.Start()
	require.Equal(t, want, inventory(m.Dir))
}

func TestWriteBackOfPathsLongerThanTheKernelTakes(t *testing.T) {
	t.Parallel()
	const descend = `name=$(printf 'd%.0s' {1..200}); for i in {1..25}; do mkdir -p $name; cd $name; done; `
	m := harness.Mounted(t)
	m.Shell(descend + "echo deep > file")
	m.Unmount()
	m.Shell(descend + "echo deeper >> file")
	m.Start()
	require.Equal(t, "deep\ndeeper\n", m.Shell(descend+"cat file"))
}

func TestWriteBackCostsWhatChanged(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	author := transcript.NewAuthor(1, "a")
	for _, name := range []string{"appended.jsonl", "saved.jsonl", "rewound.jsonl", "dir/moved.jsonl", "still.jsonl"} {
		m.Write(name, author.Session(300<<10))
	}
	inode := func(name string) string { return m.Shell(`stat -c %i "$1"`, name) }
	appended, saved, rewound, moved := inode("appended.jsonl"), inode("saved.jsonl"), inode("rewound.jsonl"), inode("dir/moved.jsonl")
	still := m.Shell("stat -c '%i %z' still.jsonl")

	m.Start()
	a := m.Actor()
	a.Append("appended.jsonl", author.TurnText())
	a.Load("saved.jsonl")
	a.Add("saved.jsonl", harness.ByRename, author.TurnText())
	a.Load("rewound.jsonl")
	a.Memory = transcript.Turn("afresh")
	a.Save("rewound.jsonl", harness.ByTruncate)
	a.Rename("dir", "elsewhere")
	want := inventory(m.Dir)
	m.Unmount()

	require.Equal(t, want, inventory(m.Dir))
	assert.Equal(t, appended, inode("appended.jsonl"), "only the tail is written")
	assert.Equal(t, saved, inode("saved.jsonl"), "only the tail is written")
	assert.NotEqual(t, rewound, inode("rewound.jsonl"), "a rewrite is an atomic rename")
	assert.Equal(t, moved, inode("elsewhere/moved.jsonl"), "a moved file is not copied")
	assert.Equal(t, still, m.Shell("stat -c '%i %z' still.jsonl"))
}

func TestWriteBackRunsWhileMountedAndTakesInFirst(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	plain := underneath(t, m)
	m.Start(writeBackOften)
	start, theirs, ours := transcript.Turn("start"), transcript.Turn("underneath"), transcript.Turn("above")
	a := m.Actor()
	a.Add("s.jsonl", harness.ByRename, start)
	m.Write("dir/ours", "ours")
	awaitPlain(t, plain, "s.jsonl", start)
	awaitPlain(t, plain, "dir/ours", "ours")

	plain.Actor().Append("s.jsonl", theirs)
	a.Add("s.jsonl", harness.ByRename, ours)
	awaitPlain(t, plain, "s.jsonl", start+ours+theirs)
	require.Equal(t, start+ours+theirs, m.Read("s.jsonl"))

	plain.Write("dir/theirs", "theirs")
	m.Shell("rm dir/ours; rmdir --ignore-fail-on-non-empty dir") // it may be taken in between the two
	awaitPlain(t, m.Dir, "dir/theirs", "theirs")
	m.Unmount()
	require.Equal(t, []string{"theirs"}, m.List("dir"))
}

func TestWriteBackNeverFollowsALinkPutUnderneath(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	outside := harness.PlainDir(t)
	outside.Write("file", "outside")
	m.Write("dir/file", "old")
	plain := underneath(t, m)
	m.Start()
	plain.Shell(`rm -r dir; ln -s "$1" dir`, outside.Root)
	m.Write("dir/file", "new")
	m.Unmount()
	require.Equal(t, "outside", outside.Read("file"))
	m.Start()
	require.Equal(t, "new", m.Read(".mount/trash/dir/file"))
}

func TestImportMovesFoldedCopiesOutOfTheListing(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	text := transcript.Turn("start")
	m.Write("p/s.jsonl", text)
	copies := map[string]string{}
	for i := range 5 {
		text += transcript.Turn(fmt.Sprint("turn ", i))
		name := fmt.Sprintf("p/s-recovery-%016x.jsonl", i)
		copies[name] = text
		m.Write(name, text)
		m.Write(name+".meta", `{"recovered":true,"parent_id":"s"}`)
	}
	m.Start()
	listed := m.List("p")
	require.Len(t, listed, 3, "the session, one copy and its sidecar")
	m.Unmount()
	require.Equal(t, listed, m.List("p"))
	require.Len(t, m.List(".mount/folded/p"), 8)

	m.Start()
	require.Equal(t, listed, m.List("p"))
	for name, text := range copies {
		require.Equal(t, text, m.Read(name), "a folded copy still opens")
	}
	m.Unmount()

	m.Start("--retention=1s")
	harness.Eventually(t, "the folded copies to expire", func() bool {
		m.Remount()
		m.Unmount()
		left, _ := filepath.Glob(m.Path(".mount/folded/p/*"))
		m.Start("--retention=1s")
		return len(left) == 0
	})
	require.Equal(t, listed, m.List("p"))
}

func TestImportRefusesWhatItCouldNotKeep(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.SkipCheck = true
	m.Write(".mount", "a file of the user's")
	result := m.Run(m.Root)
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stderr, ".mount")
	require.Equal(t, "a file of the user's", m.Read(".mount"))

	m.Shell("rm .mount; mkdir other; mount -t tmpfs none other")
	defer m.Shell("umount other")
	result = m.Run(m.Root)
	require.Equal(t, 1, result.Code)
	require.True(t, strings.Contains(result.Stderr, "other") && strings.Contains(result.Stderr, "mount point"), result.Stderr)
}

func TestOrdinaryUsersDaemonKeepsFilesThatTheyMayNotTouch(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Shell(`
		mkdir -p sealed/inner shut; echo a > sealed/inner/log; echo b > shut/file; echo c > hidden
		chown -R 65534:65534 . "$HOME"
		chmod 0444 sealed/inner/log; chmod 0555 sealed/inner sealed; chmod 0 shut hidden`)
	want := inventory(m.Dir)
	m.Launcher = asNobody
	for _, script := range []string{
		`:`,
		`chmod u+w sealed/inner sealed/inner/log; echo more >> sealed/inner/log; echo new > sealed/inner/new
		 chmod a-w -R sealed; chmod 0700 shut hidden; rm shut/file; echo new > hidden; mkdir -m 0 shut/too; chmod 0 shut hidden`,
	} {
		m.Start()
		result := nobodyRuns(m, `cd "$1"; `+script+`; stat -c '%n %a %y' sealed sealed/inner/* shut hidden; cd /; reasonix-mount unmount "$1" >&2`)
		require.Zero(t, result.Code, result.Stderr)
		require.NoError(t, m.Wait())
		require.Equal(t, result.Stdout, m.Shell(`stat -c '%n %a %y' sealed sealed/inner/* shut hidden`))
		if script == ":" {
			require.Equal(t, want, inventory(m.Dir))
		}
	}
	require.Equal(t, "a\nmore\nnew\nnew\n", m.Shell("cat sealed/inner/* hidden"))
	require.Equal(t, []string{"too"}, m.List("shut"))
}
