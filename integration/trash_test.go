package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/vfs/api"
)

func trashOf(m *harness.Mount) []string {
	return strings.Fields(m.Shell(`find .mount/trash -type f -printf '%P\n' | LC_ALL=C sort`))
}

func TestCleanUpJobCanBeUndone(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	for i := range 950 {
		m.Write(fmt.Sprintf("old/%d/s%d.jsonl", i%2, i), transcript.Turn(fmt.Sprint(i)))
	}
	m.Shell("chmod 710 old/0; chmod 640 old/*/*; touch -d 2020-01-01 old/*/*")
	const describe = `stat -c '%n %a' old/*; stat -c '%n %a %y' old/*/*; cksum old/*/*`
	before := m.Shell(describe)
	m.Start()
	m.Shell("find old -name '*.jsonl' -mtime +30 -delete; rmdir old/0")
	m.Crash()
	require.Len(t, trashOf(m), 950)
	require.Equal(t, 950, answerOf[api.Status](t, m, "status", m.Root).TrashEntries)

	m.Shell("mv .mount/trash/old/1/* old/1/")
	require.Len(t, answerOf[api.RestoreResult](t, m, "restore", m.Path("old/0")).Files, 475)
	require.Equal(t, before, m.Shell(describe))
	require.Empty(t, m.List(".mount/trash"))
	m.Unmount()
	require.Equal(t, before, m.Shell(describe))
}

func TestTrashKeepsEachFileOfAName(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	for _, text := range []string{turnA, turnB, turnC} {
		m.Shell(`printf %s "$1" > s.jsonl; printf %s "$2" >> s.jsonl; rm s.jsonl`, opening, text)
	}
	require.Equal(t, []string{"s.jsonl", "s.jsonl.~1~", "s.jsonl.~2~"}, trashOf(m))
	require.Equal(t, opening+turnC+opening+turnA, m.Shell("cd .mount/trash; cat s.jsonl s.jsonl.~1~"))
	require.Equal(t, opening, m.MustRun("show", m.Path("s.jsonl@1")), "a deleted file keeps its history")

	m.Shell("mv .mount/trash/s.jsonl.~1~ first.jsonl")
	require.Equal(t, opening+turnA, m.Read("first.jsonl"))
	require.Equal(t, []string{"1", "2"}, m.List(".mount/history/first.jsonl"))
	m.Shell(`printf %s "$1" >> first.jsonl`, turnB)
	require.Equal(t, opening+turnA+turnB, m.Read(".mount/history/first.jsonl/3"))

	m.Shell("mv -n .mount/trash/s.jsonl first.jsonl || true")
	require.Equal(t, opening+turnA+turnB, m.Read("first.jsonl"))
	m.Shell("mv .mount/trash/s.jsonl first.jsonl")
	require.Equal(t, opening+turnC, m.Read("first.jsonl"))
	require.Equal(t, opening+turnA+turnB, m.Read(".mount/trash/first.jsonl"), "what mv replaces is not lost")

	require.Equal(t, opening+turnA+turnB, m.MustRun("show", m.Path(".mount/trash/first.jsonl")))

	m.Shell(`mkdir -p a/b; for i in 1 2 3; do cp first.jsonl a/b/s.jsonl; rm a/b/s.jsonl; done; rm -r .mount/trash/*`)
	require.Empty(t, m.List(".mount/trash"))
	m.Remount()
	require.Empty(t, m.List(".mount/trash"))
}

func TestOnlySessionsAndDocumentsHaveAPast(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	kept := []string{
		"auth-refactor.json", "config.jsonl", "index.json", "s.ckpt/turn-1.json", "s.events.jsonl", "s.jsonl",
		"s.jsonl.meta", "s.notes", "sessions-v4/id/manifest.json", "temp.jsonl", "tmp/chats/session-1.json", "x.ndjson",
	}
	dropped := []string{
		".env", ".env.local", "config.toml", "auth.json", ".credentials.json", "oauth_creds.json", "settings.local.json",
		"client_secret_123.json", ".claude.json", "AUTH.JSON", "notes.txt", "s.env", "s.jsonl.lock", "s.jsonl.lease.json",
		"s.jsonl.tmp", "s.jsonl.Xa81bQ", "s.tmp.jsonl", ".tmp1234.json", "s.event-index.json", "cache/page.json",
		"sessions-v4/id/writer.lock", "sessions-v4/.query-cache/id/x",
	}
	for _, name := range append(dropped, kept...) {
		m.Write(name, `{"v":1}`)
		m.Write(name, `{"v":2}`)
	}
	require.Equal(t, "auth-refactor.json config.jsonl index.json s.events.jsonl s.jsonl temp.jsonl tmp/chats/session-1.json x.ndjson ",
		m.Shell(`find .mount/history -name 1 -printf '%P\n' | LC_ALL=C sort | sed 's,/1$,,' | tr '\n' ' '`))
	requireRefused(t, m, "no longer kept", "show", m.Path("auth.json@1"))
	m.Shell("rm s.jsonl; find . -mindepth 1 -delete")
	require.Equal(t, kept, trashOf(m))
}

func TestCredentialsMergeWithoutAPast(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	secret := newSecret()
	m.Write("auth.json", `{"a":"`+secret+`","b":1}`)
	a, b := m.Actor(), m.Actor()
	a.Load("auth.json")
	b.Load("auth.json")
	a.Memory, b.Memory = strings.Replace(a.Memory, secret, "rotated", 1), strings.Replace(b.Memory, ":1", ":2", 1)
	a.Save("auth.json", harness.ByRename)
	b.Remove("auth.json")
	b.Save("auth.json", harness.ByTruncate)
	require.JSONEq(t, `{"a":"rotated","b":2}`, m.Read("auth.json"))
	require.Len(t, answerOf[[]api.Revision](t, m, "log", m.Path("auth.json")), 1)
	require.Empty(t, m.Shell(`grep -rlF -e "$1" .mount || true`, secret))
}

func TestDeletedSessionComesBackWhole(t *testing.T) {
	for _, mounted := range []bool{true, false} {
		t.Run(fmt.Sprint("mounted: ", mounted), func(t *testing.T) {
			t.Parallel()
			m := mountWithSamples(t)
			m.Write("sessions/one.ckpt/turn-1.json", "{}")
			const describe = `find . -type f ! -path './.mount/*' ! -name '*-index.json' ! -name 'two.*' -exec cksum {} + | sort`
			before, frames := m.Shell(describe), m.MustRun("show", m.Path("sessions-v4/id"))
			m.Write("sessions/one.cleanup-pending.json", "{}")
			if !mounted {
				m.Unmount()
			}
			m.Shell("rm -r sessions sessions-v4")
			require.Equal(t, frames, m.MustRun("show", m.Path("sessions-v4/id")), "it can be read before it is restored")

			require.Equal(t, []string{"sessions/one.ckpt/turn-1.json", "sessions/one.events.jsonl", "sessions/one.jsonl", "sessions/one.jsonl.meta"},
				answerOf[api.RestoreResult](t, m, "restore", m.Path("sessions/one")).Files)
			m.MustRun("restore", m.Path("sessions-v4/id"))
			require.Equal(t, before, m.Shell(describe))
			require.NoFileExists(t, m.Path("sessions/two.jsonl"))
			requireRefused(t, m, "not in the trash", "restore", m.Path("sessions/three.jsonl"))
		})
	}
}

func TestDirectoryIsMovedOutOfTheTrash(t *testing.T) {
	t.Parallel()
	m := mountWithSamples(t)
	want := m.Read(".mount/sessions/sessions-v4/id.jsonl")
	m.Shell("rm -r sessions-v4; mkdir sessions-v4; mv .mount/trash/sessions-v4/id sessions-v4/")
	require.Equal(t, []string{"events.frames", "manifest.json"}, m.List("sessions-v4/id"))
	require.Equal(t, want, m.Read(".mount/sessions/sessions-v4/id.jsonl"))
}
