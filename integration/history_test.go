package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/vfs/api"
)

// mountedOrNot runs a test twice. It calls settle once its files are written,
// which unmounts in the second run.
func mountedOrNot(t *testing.T, test func(t *testing.T, m *harness.Mount, settle func())) {
	t.Parallel()
	t.Run("mounted", func(t *testing.T) { test(t, harness.Mounted(t), func() {}) })
	t.Run("unmounted", func(t *testing.T) {
		m := harness.Mounted(t)
		test(t, m, m.Unmount)
	})
}

// logOf returns "revision +added -removed how" for each version, newest first.
func logOf(t *testing.T, m *harness.Mount, name string) (lines []string) {
	t.Helper()
	for _, r := range answerOf[[]api.Revision](t, m, "log", m.Path(name)) {
		require.False(t, r.Uncounted)
		lines = append(lines, fmt.Sprintf("%d +%d -%d %s", r.Revision, r.Added, r.Removed, r.How))
	}
	return lines
}

func diffOf(t *testing.T, m *harness.Mount, versions ...string) (lines []string) {
	t.Helper()
	args := []string{"diff"}
	for _, version := range versions {
		args = append(args, m.Path(version))
	}
	for _, change := range answerOf[api.DiffResult](t, m, args...).Items {
		lines = append(lines, fmt.Sprintf("%s %d %s", change.Op, change.Index, change.Text))
	}
	return lines
}

func requireRefused(t *testing.T, m *harness.Mount, why string, args ...string) {
	t.Helper()
	result := m.Run(args...)
	require.Equal(t, 1, result.Code, result.Stdout)
	require.Contains(t, result.Stderr, why)
}

func TestHistoryCommands(t *testing.T) {
	mountedOrNot(t, func(t *testing.T, m *harness.Mount, settle func()) {
		edited := transcript.User("A?") + transcript.Assistant("edited")
		versions := []string{opening, opening + turnA, opening + turnA + turnB, opening + edited + turnB}
		a := m.Actor()
		a.Add(storyFile, harness.ByTruncate, opening)
		a.Add(storyFile, harness.ByRename, turnA)
		a.Append(storyFile, turnB)
		a.Memory = versions[3]
		a.Save(storyFile, harness.ByTruncate)
		settle()

		require.Equal(t, []string{"4 +1 -1 rewrite", "3 +2 -0 append", "2 +2 -0 rename", "1 +2 -0 rewrite"}, logOf(t, m, storyFile))
		require.Equal(t, a.Pid, answerOf[[]api.Revision](t, m, "log", m.Path("s"))[0].Writer.PID)
		for i, want := range versions {
			require.Equal(t, want, m.MustRun("show", m.Path(fmt.Sprint("s.jsonl@", i+1))))
		}
		require.Equal(t, []string{"removed 3 A.", "added 3 edited"}, diffOf(t, m, storyFile))
		require.Equal(t, []string{"removed 4 B?", "removed 5 B."}, diffOf(t, m, "s.jsonl@3", "s.jsonl@2"))
		requireRefused(t, m, "no revision 5", "show", m.Path("s.jsonl@5"))
		requireRefused(t, m, "add @REV", "restore", m.Path(storyFile))

		m.MustRun("restore", m.Path("s.jsonl@2"))
		require.Equal(t, versions[1], m.Read(storyFile))
		require.Equal(t, "5 +1 -3 restore", logOf(t, m, storyFile)[0])
		m.MustRun("restore", m.Path("s.jsonl@4"))
		require.Equal(t, versions[3], m.Read(storyFile), "a restore can be undone")
		require.Empty(t, m.Copies())
	})
}

func TestStaleWriterDoesNotUndoARestore(t *testing.T) {
	t.Parallel()
	s := newStory(t, opening)
	s.a.Load(storyFile)
	s.a.Add(storyFile, harness.ByRename, turnA)
	s.MustRun("restore", s.Path("s.jsonl@1"))
	s.a.Add(storyFile, harness.ByRename, turnB)
	s.requireOnly(opening + turnB)
}

func TestMessagesAreTheSameInAnUntidyFile(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	clean := opening + transcript.User("你好") + transcript.Call("c1") + transcript.Result("c1", "done")
	m.Write("clean.jsonl", clean)
	untidy := "\ufeff\r\n" + strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r\n \r\n"))
	m.Write("untidy.jsonl", untidy)

	require.Equal(t, m.MustRun("show", "-m", m.Path("clean.jsonl")), m.MustRun("show", "-m", m.Path("untidy.jsonl")))
	require.Contains(t, m.MustRun("show", "-m", m.Path("clean.jsonl")), `calls bash {"command":"make"}`)
	require.Empty(t, diffOf(t, m, "clean.jsonl", "untidy.jsonl"))
	require.Equal(t, untidy, m.MustRun("show", m.Path("untidy.jsonl")))
	require.Contains(t, logOf(t, m, "untidy.jsonl")[0], " +5 -0 ")
}

func TestDocumentsCompareByKey(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("index.json", `{"a":1,"b":2,"c":3}`)
	m.Write("index.json", "{\n\t\"a\": 1,\n\t\"b\": 20,\n\t\"c\": 3\n}\n")
	require.Equal(t, []string{`removed 2   "b": 2,`, `added 2   "b": 20,`}, diffOf(t, m, "index.json"))
	require.Equal(t, "2 +1 -1 rewrite", logOf(t, m, "index.json")[0])
	m.MustRun("restore", m.Path("index.json@1"))
	require.Equal(t, `{"a":1,"b":2,"c":3}`, m.Read("index.json")) //nolint:testifylint // the bytes matter
}

// mountWithSamples mounts sessions that Reasonix wrote, one in each format that has a log.
func mountWithSamples(t *testing.T) *harness.Mount {
	m := harness.NewMount(t)
	m.Shell(`cp -r "$1"/sessions* .`, filepath.Join(harness.Root(t), "recovery/reasonix/testdata"))
	m.Start()
	return m
}

func TestSessionsWithLogsReadAsMessages(t *testing.T) {
	t.Parallel()
	m := mountWithSamples(t)
	m.Write("sessions/bare.jsonl", opening)
	m.Write("sessions/other.events.jsonl", `{"event":"of another program"}`+"\n")
	require.Equal(t, "sessions-v4/id.jsonl\nsessions/one.jsonl\nsessions/two.jsonl\n", m.Shell(`cd .mount/sessions; find * -type f | LC_ALL=C sort`))
	require.Equal(t, ".mount/sessions/sessions/one.jsonl\n.mount/sessions/sessions/two.jsonl\n", m.Shell(`grep -rl 你好 .mount/sessions/sessions | sort`))

	for _, session := range []string{"sessions/one.jsonl", "sessions/two.jsonl", "sessions-v4/id"} {
		file := ".mount/sessions/" + strings.TrimSuffix(session, ".jsonl") + ".jsonl"
		text := m.Read(file)
		count := len(transcript.Lines(text))
		require.Equal(t, text, m.MustRun("show", m.Path(session)))
		require.Equal(t, fmt.Sprintln(len(text)), m.Shell(`stat -c %s "$1"`, file))
		require.Equal(t, text[len(text)-40:], m.Shell(`tail -c 40 "$1"`, file))
		require.Equal(t, fmt.Sprintln(count), m.Shell(`jq -s 'map(select(.role)) | length' "$1"`, file))
		require.Equal(t, []string{fmt.Sprintf("1 +%d -0 import", count)}, logOf(t, m, session))
	}
	require.Equal(t, m.Read("sessions-v4/id/events.frames"), m.MustRun("show", m.Path("sessions-v4/id/events.frames")))
}

func TestEventLogIsRolledBack(t *testing.T) {
	t.Parallel()
	m := mountWithSamples(t)
	const session, log = "sessions/one.jsonl", "sessions/one.events.jsonl"
	first := m.Read(log)
	m.Actor().Append(log, `{"schema_version":1,"type":"append","revision":9,"message_index":3,"messages":[{"role":"user","content":"more"}]}`+"\n")
	require.Equal(t, []string{"added 3 more"}, diffOf(t, m, session))
	require.Equal(t, "2 +1 -0 append", logOf(t, m, session)[0])

	m.MustRun("restore", m.Path(session+"@1"))
	require.Equal(t, first, m.Read(log))
	require.NoFileExists(t, m.Path("sessions/one.event-index.json"))
	require.Equal(t, []string{"removed 3 more"}, diffOf(t, m, session))
}

func TestUnknownLogSaysSo(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Write("s.events.jsonl", `{"schema_version":99,"type":"message"}`+"\n")
	requireRefused(t, m, "does not know", "show", m.Path(storyFile))
	require.True(t, answerOf[[]api.Revision](t, m, "log", m.Path(storyFile))[0].Uncounted)
	_, err := os.ReadFile(m.Path(".mount/sessions/s.jsonl"))
	require.Error(t, err)
}
