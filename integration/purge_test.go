package integration

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/vfs/api"
)

// newSecret returns text that the store's compression, which only refers back
// to repeats, has to spell out in every chunk that holds it.
func newSecret() string { return rand.Text() + rand.Text() }

// filesHolding returns the files below dir that hold any third of secret.
func filesHolding(t *testing.T, dir, secret string) (found []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // the store's files come and go
		}
		data, _ := os.ReadFile(path)
		for from, third := 0, len(secret)/3; from+third <= len(secret); from += third {
			if bytes.Contains(data, []byte(secret[from:from+third])) {
				found = append(found, path)
			}
		}
		return nil
	}))
	return found
}

// requirePurged checks that each secret is in the store before a purge, and nowhere after it.
func requirePurged(t *testing.T, m *harness.Mount, name string, secrets ...string) api.PurgeResult {
	t.Helper()
	for i, secret := range secrets {
		require.NotEmpty(t, filesHolding(t, m.Store(), secret), "secret %d was never stored", i)
	}
	result := answerOf[api.PurgeResult](t, m, "purge", m.Path(name))
	for i, secret := range secrets {
		require.Empty(t, filesHolding(t, m.Store(), secret), "secret %d", i)
	}
	if m.IsMounted() {
		m.Kill() // so that only what the purge itself wrote back counts
		m.Detach()
	}
	for i, secret := range secrets {
		require.Empty(t, filesHolding(t, m.Root, secret), "secret %d underneath", i)
	}
	m.Start()
	return result
}

func TestPurgeErasesThePastOfALiveFile(t *testing.T) {
	mountedOrNot(t, func(t *testing.T, m *harness.Mount, settle func()) {
		version, deleted, copied, folded, fragment := newSecret(), newSecret(), newSecret(), newSecret(), newSecret()
		bulk := transcript.NewAuthor(1, "bulk").Session(200 << 10)
		m.Shell(`printf %s "$1" > s.jsonl; rm s.jsonl`, transcript.Turn(deleted))
		m.Write("s2.jsonl", opening)
		m.Write("s2.jsonl", opening+turnA)
		m.Write(storyFile, transcript.Turn(version)+bulk)
		m.Remount() // now it is underneath too

		reader, editor := m.Actor(), m.Actor()
		reader.Load(storyFile)
		editor.Load(storyFile)
		editor.Memory = opening + bulk
		editor.Save(storyFile, harness.ByRename)
		dropCopy(m.Dir, 1, transcript.Turn(folded))
		dropCopy(m.Dir, 2, transcript.Turn(copied))
		killInRewrite(m, opening+`{"role":"user","content":"`+fragment)
		harness.Eventually(t, "the fragment", func() bool { return strings.Contains(m.MustRun("recover", m.Root, "--json"), fragment) })
		settle()

		result := requirePurged(t, m, storyFile, version, deleted, copied, folded, fragment)
		require.Equal(t, 1, result.TrashEntries)
		require.GreaterOrEqual(t, result.Copies, 2)
		require.Equal(t, []string{storyFile, "s2.jsonl"}, m.List("."))
		requireSameBytes(t, opening+bulk, m.Read(storyFile))
		require.Len(t, m.List(".mount/history/s.jsonl"), 1)
		require.Len(t, m.List(".mount/history/s2.jsonl"), 2, "other files keep theirs")
		require.Empty(t, m.List(".mount/recovery"))
	})
}

func TestPurgeErasesADeletedSessionWithItsCopies(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]string{
		"files": "rm -r d/*", "directory": "rm -r d", "directory made again": "rm -r d; mkdir d", "the session alone": "rm d/s.jsonl",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMount(t)
			said, logged, copied := newSecret(), newSecret(), newSecret()
			m.Write("d/s.jsonl", transcript.Turn(said))
			m.Write("d/s-recovery-0000000000000001.jsonl", transcript.Turn(said))
			m.Write("d/s-0123456789ab-recovery-0000000000000002.jsonl", transcript.Turn(said)+transcript.Turn(copied))
			m.Start()
			m.Write("d/s.ckpt/turn-1.json", logged)
			m.Shell("rm -r d/s.ckpt; " + remove)
			requirePurged(t, m, "d/s.jsonl", said, logged, copied)
			require.Empty(t, m.List(".mount/trash"))
		})
	}
}

func TestPurgeErasesOneDeletedCopyAndSparesItsSession(t *testing.T) {
	t.Parallel()
	m, secret := harness.Mounted(t), newSecret()
	m.Write(storyFile, opening)
	m.Write(storyFile, opening+turnA)
	dropCopy(m.Dir, 1, opening+transcript.Turn(secret))
	name := m.Copies()[0]
	m.Shell(`rm "$1"`, name)

	requirePurged(t, m, name, secret)
	require.Equal(t, opening+turnA, m.Read(storyFile))
	require.Len(t, m.List(".mount/history/"+storyFile), 2)
}

func TestPurgeErasesAFrameLogWithItsPayloads(t *testing.T) {
	t.Parallel()
	m := mountWithSamples(t)
	m.Shell("rm -r sessions-v4")
	m.MustRun("purge", m.Path("sessions-v4/id"))
	require.Empty(t, trashOf(m))
	require.Contains(t, m.Run("purge", m.Path("sessions")).Stderr, "is a directory")
	requireRefused(t, m, "nothing is kept", "purge", m.Path("sessions-v4/id"))
}

func TestPurgeLeavesPayloadsThatAnotherSessionNeeds(t *testing.T) {
	t.Parallel()
	m := mountWithSamples(t)
	want := m.MustRun("show", m.Path("sessions-v4/id"))
	m.Shell("cd sessions-v4; cp -r id fork; rm -r id")
	m.MustRun("purge", m.Path("sessions-v4/id"))
	require.Equal(t, want, m.MustRun("show", m.Path("sessions-v4/fork")))
	m.Shell("rm -r sessions-v4/fork")
	m.MustRun("purge", m.Path("sessions-v4/fork"))
	require.Empty(t, m.Shell("find sessions-v4 .mount/trash -type f"))
}

func TestPurgeNamesWhoKeepsAnOldVersionOpen(t *testing.T) {
	t.Parallel()
	secret := newSecret()
	s := newStory(t, transcript.Turn(secret))
	old := s.a.Open(storyFile, os.O_RDONLY)
	s.b.Open(".mount/history/s.jsonl/1", os.O_RDONLY)
	s.Write(storyFile, opening)
	requireRefused(t, s.Mount, fmt.Sprint("pid ", s.a.Pid), "purge", s.Path(storyFile))
	require.Len(t, s.List(".mount/history/s.jsonl"), 2)
	old.Close()
	requirePurged(t, s.Mount, storyFile, secret)
}

func TestWritersGoOnMergingAfterAPurge(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.a.Load(storyFile)
	s.b.Load(storyFile)
	s.a.Add(storyFile, harness.ByRename, turnA)
	s.b.Add(storyFile, harness.ByRename, turnB)
	s.MustRun("purge", s.Path(storyFile))
	s.b.Add(storyFile, harness.ByRename, turnC)
	s.requireOnly(opening + turnA + turnB + turnC)
}

func TestPurgeAndExpiryDisturbNoWriter(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t, "--retention", "1s")
	m.Write(storyFile, opening)
	var wg sync.WaitGroup
	var purged atomic.Bool
	turns := make([][]string, 3)
	for i := range turns {
		writer, author := m.Actor(), transcript.NewAuthor(uint64(i), fmt.Sprint("w", i))
		writer.Load(storyFile)
		wg.Go(func() {
			assert.NoError(t, writer.Try(func() {
				for !purged.Load() && len(turns[i]) < 1000 {
					turns[i] = append(turns[i], author.TurnText())
					writer.Add(storyFile, harness.ByRename, turns[i][len(turns[i])-1])
					time.Sleep(10 * time.Millisecond)
				}
			}))
		})
	}
	for range harness.Scale(5, 50) {
		assert.Empty(t, m.Run("purge", m.Path(storyFile)).Stderr)
		assert.Empty(t, m.Run("log", m.Path(storyFile)).Stderr)
		assert.Empty(t, m.Exec(m.Script(`jq -e .files .mount/status.json; { cat .mount/history/s.jsonl/* 2>/dev/null || true; } | jq -c .role`)).Stderr)
	}
	purged.Store(true)
	wg.Wait()
	requireTurnsOnce(t, m.Read(storyFile), opening, turns)
	require.Empty(t, m.Copies())
}

// churn overwrites and deletes sessions and plain files, and leaves one session.
func churn(m *harness.Mount, rounds int) (kept string) {
	for round := range rounds {
		kept = transcript.NewAuthor(uint64(round), "churn").Session(1 << 20)
		m.Write(storyFile, kept)
		m.Shell("head -c 1M /dev/urandom > blob; base64 blob > gone.jsonl; rm blob gone.jsonl")
	}
	return kept
}

func TestStoreStaysNearTheSizeOfWhatIsKept(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t, "--retention", "1s")
	m.Allow(10 * time.Minute)
	empty := answerOf[api.Status](t, m, "status", m.Root).StoreBytes
	kept := churn(m, harness.Scale(20, 300))
	var status api.Status
	harness.Eventually(t, "the space to come back", func() bool {
		status = answerOf[api.Status](t, m, "status", m.Root)
		return status.TrashEntries == 0 && status.StoreBytes < empty+3<<20
	})
	t.Logf("the store takes %d KB for %d KB of files; empty, %d KB", status.StoreBytes>>10, status.FileBytes>>10, empty>>10)
	requireSameBytes(t, kept, m.Read(storyFile))
}

func TestPurgeGivesTheSpaceBack(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	churn(m, 10)
	m.Remount()
	before := spaceOf(t, m.Store())
	freed := answerOf[api.PurgeResult](t, m, "purge", m.Path("gone.jsonl")).FreedBytes
	require.Greater(t, freed, int64(10<<20))
	require.Greater(t, before-spaceOf(t, m.Store()), int64(10<<20))
}
