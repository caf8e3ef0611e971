package integration

import (
	"encoding/json"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/vfs/api"
)

func TestStateFilesWorkWithOrdinaryTools(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("deep/er/s.jsonl", opening)
	m.Write("deep/er/s.jsonl", opening+turnA)
	m.Write("plain/notes.txt", "no history")

	require.Equal(t, []string{"deep", "plain"}, m.List("."))
	require.Equal(t, []string{"conflicts.jsonl", "history", "recovery", "sessions", "status.json", "trash"}, m.List(".mount"))
	require.Equal(t, "deep/er/s.jsonl/1\ndeep/er/s.jsonl/2\n", m.Shell("cd .mount/history; find * -type f"))
	require.Equal(t, []string{"deep"}, m.List(".mount/history"))
	require.Equal(t, turnA, m.Shell("cd .mount/history/deep/er/s.jsonl; { diff 1 2 || true; } | sed -n 's/^> //p'"))
	require.Equal(t, ".mount/history/deep/er/s.jsonl/2\n", m.Shell(`grep -rlF 'A?' .mount`))
	require.Equal(t, "2\n30d\n", m.Shell("jq -r '.files, .settings.retention' .mount/status.json"))
	for _, absent := range []string{"0", "01", "3", "x"} {
		require.NoFileExists(t, m.Path(".mount/history/deep/er/s.jsonl/"+absent))
	}

	require.Equal(t, "600\n", m.Shell("cp .mount/history/deep/er/s.jsonl/1 old.jsonl; stat -c %a old.jsonl"))
	require.Equal(t, opening, m.Read("old.jsonl"))
	m.Shell(`cp -a .mount "$1/state"; flock -s .mount/status.json true; ls -lR .mount`, t.TempDir())
}

func TestStateFilesCannotBeChanged(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write(storyFile, opening)
	m.Shell("mkdir empty; cp s.jsonl gone.jsonl; rm gone.jsonl")
	for _, script := range []string{
		": > .mount/status.json", "echo >> .mount/history/s.jsonl/1", "truncate -s 1 .mount/trash/gone.jsonl",
		"chmod 777 .mount", "touch .mount/trash/new", "mkdir .mount/new", "ln -s x .mount/new", "mkfifo .mount/new",
		"ln .mount/history/s.jsonl/1 link", "ln s.jsonl .mount/trash/link",
		"rm .mount/status.json", "rm .mount/history/s.jsonl/1", "rmdir .mount/recovery", "rmdir .mount",
		"mv s.jsonl .mount/trash/", "mv .mount/history/s.jsonl/1 one", "mv .mount/trash/gone.jsonl .mount/trash/other",
		"mv .mount moved", "mv .mount/trash moved", "mv -T empty .mount",
	} {
		result := m.Exec(m.Script("export LC_ALL=C; " + script))
		require.Contains(t, result.Stderr, "not permitted", script)
	}
	require.ErrorIs(t, os.Mkdir(m.Path(".mount"), 0o700), syscall.EEXIST)
	require.Equal(t, []string{"empty", storyFile}, m.List("."))
	require.Equal(t, opening+opening, m.Shell("cat .mount/history/s.jsonl/1 .mount/trash/gone.jsonl"))
	m.Shell("mkdir empty/.mount") // only the top one is special
}

func TestStatusNamesWritersAndHolders(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.a.Load(storyFile)
	s.b.Load(storyFile)
	s.a.Add(storyFile, harness.ByRename, turnA)
	s.b.Add(storyFile, harness.ByRename, turnB)
	s.b.Open("s.jsonl.lease.lock", os.O_RDWR|os.O_CREATE).Flock(syscall.LOCK_EX)
	holds := func() map[int]bool {
		var status api.Status
		require.NoError(t, json.Unmarshal([]byte(s.Read(".mount/status.json")), &status))
		require.Equal(t, api.Counters{Saves: 3, Merges: 1}, status.Counters)
		require.Equal(t, 1, status.Sessions)
		found := map[int]bool{}
		for _, w := range status.Writers {
			found[w.PID] = w.Holds
		}
		return found
	}
	require.Equal(t, map[int]bool{os.Getpid(): false, s.a.Pid: false, s.b.Pid: true}, holds())
	requireRefused(t, s.Mount, "is held by", "restore", s.Path("s.jsonl@1"))
	s.a.Exit()
	require.NotContains(t, holds(), s.a.Pid)
	require.Equal(t, "merged\n", s.Shell("jq -r .outcome .mount/conflicts.jsonl"))
}

func TestRemovingAnEpisodeDiscardsIt(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	name := dropCopy(m.Dir, 1, opening+turnA)
	require.Equal(t, name+"\n2\n", m.Shell("jq -r '.copy, .unique_messages' .mount/recovery/*.json"))
	m.Shell("rm .mount/recovery/*.json")
	require.Empty(t, m.List(".mount/recovery"))
	require.Equal(t, []string{storyFile}, m.List("."))

	m.Shell(`mv .mount/trash/"$1" .`, name)
	require.Equal(t, []string{name}, m.Copies())
	require.Len(t, m.List(".mount/recovery"), 1)
}
