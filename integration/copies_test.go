package integration

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/vfs/api"
)

func mountWithSession(t *testing.T, flags ...string) *harness.Mount {
	m := harness.Mounted(t, flags...)
	m.Shell(`printf %s "$1" > s.jsonl`, opening)
	return m
}

func TestStormOfCopiesListsTheOneInUse(t *testing.T) {
	t.Parallel()
	for _, stale := range []bool{false, true} {
		t.Run(fmt.Sprint("stale checkpoints: ", stale), func(t *testing.T) {
			t.Parallel()
			m := mountWithSession(t)
			author := transcript.NewAuthor(1, "client")
			client := newForker(m.Dir, "s", opening)
			client.staleCheckpoint = stale
			var names []string
			for range 39 {
				client.messages += author.TurnText()
				client.fork()
				names = append(names, client.name())
				require.Equal(t, client.name(), onlyCopy(t, m))
			}
			require.Len(t, m.List("."), 1+11, "the session, and one copy with its sidecars")
			requireHolds(t, m.MustRun("show", m.Path(client.name())), client.messages)
			for _, name := range names {
				require.Contains(t, m.Read(name+".meta"), "parent_id", "what is folded still opens")
			}

			m.Crash()
			require.Equal(t, []string{client.name()}, m.Copies())
			m.Unmount()
			require.Equal(t, []string{client.name()}, m.Copies(), "the plain directory lists the same")
		})
	}
}

func TestStormOfLargeCopiesCostsOnlyItsNewMessages(t *testing.T) {
	t.Parallel()
	author := transcript.NewAuthor(2, "client")
	m := harness.NewMount(t)
	m.Allow(10 * time.Minute)
	start := author.Session(800 << 10)
	m.Write("s.jsonl", start)
	m.Start()
	m.Remount()
	before := spaceOf(t, m.Store())

	client := newForker(m.Dir, "s", start)
	client.bare = true // as reported: 310 MB in all
	for range 380 {
		client.messages += author.Line(200)
		client.fork()
	}
	require.Equal(t, client.name(), onlyCopy(t, m))
	requireSameBytes(t, client.messages, m.Read(client.name()))
	growth := func() int64 { return spaceOf(t, m.Store()) - before }
	harness.Eventually(t, "the store to have grown by less than 5 MB", func() bool { return growth() < 5_000_000 })
	mounted := growth()
	client.Exit()
	m.Remount()
	t.Logf("the store grew by %d KB, and by %d KB after a restart", mounted>>10, growth()>>10)
	require.Less(t, growth(), int64(5_000_000))
}

func spaceOf(t *testing.T, dir string) (bytes int64) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			bytes += stat.Blocks * 512
		}
		return nil
	}))
	return bytes
}

func TestSixClientsThatForkAndChangeTheirLastMessagesLoseNothing(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	var clients []*forker
	for range 6 {
		clients = append(clients, newForker(m.Dir, "s", opening))
	}
	var all []string
	for round := range 7 {
		for i, client := range clients {
			kept := client.messages + transcript.User(fmt.Sprint("question ", i, round))
			client.messages = kept + transcript.Assistant(fmt.Sprint("draft ", i, round))
			client.fork()
			all = append(all, client.messages)
			client.messages = kept + transcript.Assistant(fmt.Sprint("answer ", i, round))
		}
	}
	for _, client := range clients {
		require.Contains(t, m.Copies(), client.name(), "a copy under lease stays listed")
		client.Exit()
	}
	requireHolds(t, m.Read(onlyCopy(t, m)), all...)
}

func TestDirectoryFullOfCopiesIsFoldedAtImport(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Write("s.jsonl", opening)
	client := newForker(m.Dir, "s", opening)
	for i := range 39 {
		client.messages += transcript.Turn(fmt.Sprint("turn ", i))
		client.staleCheckpoint = i%3 == 0
		client.fork()
		old := time.Now().Add(time.Duration(i-39) * 48 * time.Hour)
		require.NoError(t, os.Chtimes(m.Path(client.name()), old, old))
	}
	client.Exit()
	first := m.Copies()[0]

	m.Start()
	require.Equal(t, []string{client.name()}, m.Copies())
	require.Equal(t, client.messages, m.Read(client.name()))
	require.FileExists(t, m.Path(first), "age on the disk does not count toward the retention")
	m.Remount()
	require.Equal(t, []string{client.name()}, m.Copies())
}

func TestEightDifferentCopiesFoldIntoOneThatCleanKeeps(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	var turns []string
	for i := range 8 {
		turns = append(turns, transcript.User("continue")+transcript.Assistant(fmt.Sprint("step ", i)))
		dropCopy(m.Dir, i, opening+turns[i])
		require.Len(t, m.Copies(), 1)
	}
	all := opening + strings.Join(turns, "")
	listed := onlyCopy(t, m)
	require.Equal(t, all, m.Read(listed))
	require.Equal(t, opening+turns[3], m.Read("s-recovery-0000000000000003.jsonl"), "a client's bytes stay as they are")

	kept := answerOf[api.CleanResult](t, m, "clean", m.Root)
	require.Empty(t, kept.Removed)
	require.Equal(t, "holds 16 messages found nowhere else", kept.Kept[0].Why)
	require.Len(t, answerOf[api.CleanResult](t, m, "clean", m.Root, "--merge", "--dry-run").Removed, 1)
	require.Equal(t, []string{listed}, m.Copies())
	require.Equal(t, opening, m.Read("s.jsonl"))

	merged := answerOf[api.CleanResult](t, m, "clean", m.Root, "--merge")
	require.Equal(t, int64(len(all)), merged.FreedBytes)
	require.Equal(t, all, m.Read("s.jsonl"))
	require.Equal(t, []string{"s.jsonl"}, m.List("."))
}

func TestCleanKeepsTheLastHomeOfAMessage(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t, "--throttle-window", "1ms")
	extra := transcript.Turn("extra")
	for i, content := range []string{opening, opening + extra, opening + extra} {
		dropCopy(m.Dir, i, content)
		require.Len(t, m.Copies(), i+1)
	}
	m.Unmount()
	require.Len(t, answerOf[api.CleanResult](t, m, "clean", m.Root).Removed, 2)
	require.Equal(t, opening+extra, m.Read(onlyCopy(t, m)))
	m.MustRun("clean", m.Root, "--all")
	require.Empty(t, m.Copies())
}

func TestCapHoldsAcrossManyWindows(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t, "--max-copies", "2", "--throttle-window", "20ms")
	var turns []string
	for i := range 12 {
		turns = append(turns, transcript.Turn(fmt.Sprint("window ", i)))
		if i%2 == 0 {
			dropCopy(m.Dir, i, opening+turns[i])
		} else {
			m.Shell(`printf %s "$1" > s.jsonl`, turns[i]) // blind, so it displaces the last one
		}
		require.Len(t, m.Copies(), min(i+1, 2))
		if time.Sleep(30 * time.Millisecond); i == 6 {
			m.Crash()
		}
	}
	requireHolds(t, m.Shell(`cat *.jsonl`), turns...)

	m.Unmount()
	m.Start("--max-copies", "1")
	onlyCopy(t, m)
	requireHolds(t, m.Shell(`cat *.jsonl`), turns...)
}

func TestDeletedCopyStaysAwayUntilItHasANewMessage(t *testing.T) {
	t.Parallel()
	for _, stale := range []bool{false, true} {
		t.Run(fmt.Sprint("stale checkpoints: ", stale), func(t *testing.T) {
			t.Parallel()
			m := mountWithSession(t)
			client := newForker(m.Dir, "s", opening+transcript.Turn("unsaved"))
			client.staleCheckpoint = stale
			client.fork()
			client.fork()
			deleted := client.name()

			m.Shell(`rm *-recovery-*`)
			client.save()
			require.Equal(t, []string{"s.jsonl"}, m.List("."), "written again under its name")
			require.Contains(t, client.Peek(client.stem+".events.jsonl"), "unsaved")
			client.fork()
			require.Equal(t, []string{"s.jsonl"}, m.List("."), "under another name, with a lease")
			require.Empty(t, episodesOf(t, m))
			require.FileExists(t, m.Path(".mount/trash/"+deleted))
			client.Exit()

			m.Crash()
			client = newForker(m.Dir, "s", client.messages)
			client.fork()
			require.Equal(t, []string{"s.jsonl"}, m.List("."), "after a restart")

			client.messages += transcript.Turn("news")
			client.save()
			require.Equal(t, []string{client.name()}, m.Copies())
			require.Len(t, m.List("."), 1+11, "its sidecars are back too")
		})
	}
}

func TestCopyRestoredFromTheTrashIsListed(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	client := newForker(m.Dir, "s", opening+transcript.Turn("unsaved"))
	client.fork()
	client.Exit()
	whole := m.List(".")

	m.Shell(`rm "$1"`, client.name())
	require.Equal(t, []string{"s.jsonl"}, m.List("."), "the sidecars go with it")
	m.Shell(`mv ".mount/trash/$1" .`, client.name())
	require.Equal(t, whole, m.List("."))
	require.Equal(t, 2, onlyEpisode(t, m, "conflict").UniqueMessages)
}

func TestFoldedCopyIsJudgedAfreshWhenWritten(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	one, two, three := transcript.Turn("one"), transcript.Turn("two"), transcript.Turn("three")
	older := dropCopy(m.Dir, 1, opening+one)
	newer := dropCopy(m.Dir, 2, opening+one+two)
	require.Equal(t, []string{newer}, m.Copies())

	m.Actor().Append(older, two+three)
	require.Equal(t, []string{older}, m.Copies())

	// Its client now drops what had been folded into it.
	client := m.Actor()
	client.Load(older)
	client.Memory = opening + three
	client.Save(older, harness.ByRename)
	requireHolds(t, m.Read(onlyCopy(t, m)), opening, one, two, three)
}

func TestCopyThatIsNotUnderstoodIsNeverFolded(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t, "--max-copies", "1")
	m.Write("s-recovery-0000000000000001.events.jsonl", `{"schema_version":99,"type":"replace"}`+"\n")
	names := []string{dropCopy(m.Dir, 1, opening), dropCopy(m.Dir, 2, opening+"\x01\x02 not JSON\n")}
	dropCopy(m.Dir, 3, opening+transcript.Turn("a"))
	names = append(names, dropCopy(m.Dir, 4, opening+transcript.Turn("a")+transcript.Turn("b")))
	require.Equal(t, names, m.Copies())

	result := answerOf[api.CleanResult](t, m, "clean", m.Root, "--merge")
	require.Equal(t, names[:2], m.Copies())
	require.Contains(t, result.Kept[0].Why, "not understood")
	require.Equal(t, 1, m.Run("recover", m.Path(names[0]), "--continue").Code)
}

func TestFoldedCopiesExpireAndDoNotBlockRmdir(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t, "--retention", "2s")
	folded := dropCopy(m.Dir, 1, opening+transcript.Turn("a"))
	precious := dropCopy(m.Dir, 2, opening+transcript.Turn("a")+transcript.Turn("b"))
	m.Shell(`cp s.jsonl t.jsonl; cp s.jsonl t-recovery-0000000000000001.jsonl`)
	require.Len(t, m.Copies(), 2)
	harness.Eventually(t, "expiry", func() bool {
		_, err := os.Stat(m.Path(folded))
		return os.IsNotExist(err) && len(m.Copies()) == 1
	})
	require.Equal(t, []string{precious}, m.Copies())

	m.Shell(`mkdir d; for i in 1 2 3; do cp s.jsonl d/s-recovery-000000000000000$i.jsonl; done; rm d/*; rmdir d`)
}

func TestAllOf950DeletedTranscriptsComeBack(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	const sum = `cat old/*.jsonl | sha256sum`
	before := m.Shell(`mkdir old; for i in $(seq 950); do echo "{\"role\":\"user\",\"content\":\"$i\"}" > old/$i.jsonl; done; ` + sum)
	m.Shell(`find old -name '*.jsonl' -delete`)
	require.Empty(t, m.List("old"))
	m.Crash()
	require.Equal(t, before, m.Shell(`mv .mount/trash/old/*.jsonl old/; `+sum))
}
