package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"reasonix-mount/conflict"
	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/vfs/api"
)

const (
	tornLine = `{"role":"assistant","content":"half of a tho`
	// pastAnswerGrace is longer than a tool call may stay unanswered after its writer has gone.
	pastAnswerGrace = 7 * time.Second
)

var (
	unsavedTurn = transcript.Turn("unsaved")
	pendingTurn = transcript.User("delete the branch") + transcript.Call("call-1")
)

// killInRewrite has a process load s.jsonl and die after writing text over it.
func killInRewrite(m *harness.Mount, text string) *harness.Actor {
	a := m.Actor()
	a.Load("s.jsonl")
	a.Open("s.jsonl", os.O_WRONLY|os.O_TRUNC).Write(text)
	a.Kill()
	return a
}

func TestWriterKilledInARewriteLeavesTheSessionWhole(t *testing.T) {
	t.Parallel()
	later := transcript.Turn("later")
	for name, c := range map[string]struct{ whole, fragment, copy string }{
		"in a new line":            {opening + unsavedTurn, tornLine, opening + unsavedTurn},
		"on a line boundary":       {opening + unsavedTurn, "", opening + unsavedTurn},
		"after old lines only":     {opening, "", ""},
		"before its first message": {"", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mountWithSession(t)
			m.Actor().Append("s.jsonl", later)
			writer := killInRewrite(m, c.whole+c.fragment)
			episode := onlyEpisode(t, m, "crash")
			m.Crash()

			require.Equal(t, opening+later, m.Read("s.jsonl"))
			require.Equal(t, []api.Episode{episode}, episodesOf(t, m), "it survives a restart")
			require.Equal(t, "s.jsonl", episode.Session)
			require.Equal(t, writer.Pid, episode.Writer.PID)
			require.Equal(t, c.fragment, episode.Fragment)
			if c.copy == "" {
				require.Empty(t, m.Copies())
				m.Actor().Append("s.jsonl", transcript.Turn("next"))
				harness.Eventually(t, "the episode to close itself", func() bool { return len(episodesOf(t, m)) == 0 })
				return
			}
			require.Equal(t, []string{episode.Copy}, m.Copies())
			require.Equal(t, c.copy, m.Read(episode.Copy))
			require.Equal(t, 2, episode.UniqueMessages)
		})
	}
}

func TestWriterKilledInMidLineLeavesItsFragmentInAnEpisode(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	a := m.Actor()
	a.Open("s.jsonl", os.O_WRONLY|os.O_APPEND).Write(tornLine)
	a.Kill()
	m.Actor().Append("s.jsonl", unsavedTurn)

	episode := onlyEpisode(t, m, "crash")
	require.Equal(t, opening+unsavedTurn, m.Read("s.jsonl"))
	require.Equal(t, tornLine, episode.Fragment)
	require.Empty(t, episode.Copy)

	outcome := answerOf[[]api.Outcome](t, m, "recover", m.Path("s"), "--continue")[0]
	require.Equal(t, opening+unsavedTurn, m.Read("s.jsonl"), "only whole messages are continued")
	require.Equal(t, tornLine, m.Read(".mount/trash/"+outcome.Trashed[0]))
}

func TestCrashLoopIsOneEpisode(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	var turns []string
	for _, topic := range []string{"a", "b", "c", "d", "e"} {
		turns = append(turns, transcript.Turn(topic))
		killInRewrite(m, transcript.Turn(topic)+tornLine)
	}
	harness.Eventually(t, "the last crash", func() bool { return onlyEpisode(t, m, "crash").UniqueMessages == 10 })
	requireHolds(t, m.Read(onlyCopy(t, m)), turns...)
}

func TestWriterGoneWithACallUnansweredIsRevised(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	running := transcript.User("another agent's question") + transcript.Call("call-2")
	a := m.Actor()
	a.Append("s.jsonl", pendingTurn)
	m.Actor().Append("s.jsonl", running)
	a.Kill()
	require.Equal(t, a.Pid, onlyEpisode(t, m, "crash").Writer.PID)

	m.MustRun("recover", m.Path("s.jsonl"), "--revise", "--note", "keep the branch")
	require.Equal(t, opening+transcript.User("delete the branch")+running+transcript.User("keep the branch"), m.Read("s.jsonl"))
	requireHolds(t, m.Read(onlyEpisode(t, m, "revised").Copy), pendingTurn)
	m.MustRun("clean", m.Root, "--merge")
	require.NotContains(t, m.Read("s.jsonl"), "call-1", "clean does not undo a rejection")

	m.Actor().Append("s.jsonl", transcript.Assistant("kept"))
	harness.Eventually(t, "the episode to close itself", func() bool { return len(episodesOf(t, m)) == 0 })
	require.Equal(t, []string{"s.jsonl"}, m.List("."))
}

func TestStoppedWriterOpensAHangThatClosesWhenItGoesOn(t *testing.T) {
	t.Parallel()
	answer := transcript.Result("call-1", "done") + transcript.Assistant("deleted")
	for name, c := range map[string]struct {
		flag          int
		before, after string
	}{
		"a rewrite":          {os.O_TRUNC, opening[:20], opening[20:] + pendingTurn + answer},
		"half a line":        {os.O_APPEND, pendingTurn[:20], pendingTurn[20:] + answer},
		"an unanswered call": {os.O_APPEND, pendingTurn, answer},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mountWithSession(t, "--stall-timeout", "1s")
			a := m.Actor()
			a.Load("s.jsonl")
			file := a.Open("s.jsonl", os.O_WRONLY|c.flag)
			file.Write(c.before)
			a.Signal(syscall.SIGSTOP)
			require.Equal(t, a.Pid, onlyEpisode(t, m, "hang").Writer.PID)
			require.True(t, transcript.Whole(m.Read("s.jsonl")))

			a.Signal(syscall.SIGCONT)
			file.Write(c.after)
			file.Close()
			harness.Eventually(t, "the episode to close itself", func() bool { return len(episodesOf(t, m)) == 0 })
			require.Equal(t, opening+pendingTurn+answer, m.Read("s.jsonl"))
			require.Equal(t, []string{"episode opened", "episode closed"}, audited(t, m))
		})
	}
}

func TestHungWriterThatIsKilledIsOneEpisode(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t, "--stall-timeout", "1s")
	a := m.Actor()
	a.Open("s.jsonl", os.O_WRONLY|os.O_TRUNC).Write(unsavedTurn)
	onlyEpisode(t, m, "hang")
	a.Kill()
	require.Equal(t, unsavedTurn, m.Read(onlyEpisode(t, m, "crash").Copy))
}

func TestNormalWorkOpensNoEpisode(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	m.Write("unfinished-at-import.jsonl", pendingTurn+tornLine)
	m.Start("--stall-timeout", "3s")
	answer := transcript.Result("call-1", "done") + transcript.Assistant("deleted")
	m.Shell(`
		put() { /usr/bin/printf %s "$1"; }
		( put "$1" >> short-lived.jsonl; sleep 1; put "$2" >> short-lived.jsonl ) &
		( printf %s "$1" >> long-build.jsonl; sleep 5; printf %s "$2" >> long-build.jsonl ) &
		( for i in 1 2 3 4 5 6 7 8 9 10; do printf %s "${1:$((i*20-20)):20}"; sleep 0.5; done; printf %s "${1:200}$2" ) > slow.jsonl &
		( printf %s "$1$2"; sleep 5 ) > quiet.jsonl &
		put "$1$2" > clean-exit.jsonl
		wait`, pendingTurn, answer)
	time.Sleep(pastAnswerGrace)
	require.Equal(t, pendingTurn+answer, m.Read("slow.jsonl"))
	require.Empty(t, audited(t, m))
}

func TestEachDecisionIsAuditedCountedAndUndone(t *testing.T) {
	t.Parallel()
	partial := unsavedTurn + pendingTurn
	for action, want := range map[string]string{
		"continue": opening + partial,
		"revise":   opening + unsavedTurn + transcript.User("delete the branch"),
		"discard":  opening,
	} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			m := mountWithSession(t)
			killInRewrite(m, partial)
			episode := onlyEpisode(t, m, "crash")
			revision := m.List(".mount/history/s.jsonl")

			m.MustRun("recover", m.Path(strings.TrimSuffix(episode.Copy, ".jsonl")), "--"+action)
			require.Equal(t, want, m.Read("s.jsonl"))
			require.NoFileExists(t, m.Path(episode.Copy))
			require.NoFileExists(t, m.Path(".mount/recovery/"+episode.ID+".json"))
			require.Equal(t, action == "revise", len(episodesOf(t, m)) == 1)
			m.Crash()
			require.Contains(t, audited(t, m), "decision "+action)
			require.NotContains(t, m.Read(".mount/conflicts.jsonl"), "branch\"}", "no message text")
			require.EqualValues(t, 1, answerOf[api.Status](t, m, "status", m.Root).Counters.Decisions)

			m.MustRun("restore", m.Path("s.jsonl@"+revision[len(revision)-1]))
			m.MustRun("restore", m.Path(episode.Copy))
			require.Equal(t, opening, m.Read("s.jsonl"))
			require.Contains(t, m.Copies(), episode.Copy)
			require.Equal(t, partial, m.Read(episode.Copy))
		})
	}
}

func TestEpisodeIsAFileThatRmDiscards(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	killInRewrite(m, unsavedTurn+tornLine)
	episode := onlyEpisode(t, m, "crash")
	var shown api.Episode
	require.NoError(t, json.Unmarshal([]byte(m.Shell(`cat .mount/recovery/*.json`)), &shown))
	require.Equal(t, episode, shown)

	m.Shell(`rm .mount/recovery/*.json`)
	require.Empty(t, m.List(".mount/recovery"))
	require.Equal(t, []string{"s.jsonl"}, m.List("."))
	require.Equal(t, opening, m.Read("s.jsonl"))
	require.Equal(t, unsavedTurn, m.Read(".mount/trash/"+episode.Copy))
}

func TestDecisionsAtOnceApplyOnce(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	killInRewrite(m, unsavedTurn)
	onlyEpisode(t, m, "crash")
	var deciders sync.WaitGroup
	for range 6 {
		deciders.Go(func() { m.Run("--recover", m.Path("s"), "--revise", "--note", "only once") })
	}
	deciders.Wait()
	require.Equal(t, opening+unsavedTurn+transcript.User("only once"), m.Read("s.jsonl"))
	require.Len(t, slices.DeleteFunc(audited(t, m), func(e string) bool { return e != "decision revise" }), 1)
}

func TestCheckpointWaitsForADecisionAndResetClearsAll(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	for range 3 {
		m.MustRun("checkpoint", m.Path("s.jsonl"), "--reason", "missing reasoning")
	}
	m.Actor().Append("s.jsonl", unsavedTurn)
	m.Remount()
	require.Equal(t, "missing reasoning", onlyEpisode(t, m, "manual").Note)
	require.Equal(t, 1, m.Run("checkpoint", m.Path("absent.jsonl")).Code)

	name := dropCopy(m.Dir, 1, opening+pendingTurn)
	m.MustRun("--reset-session", m.Path("s"))
	require.Empty(t, m.List("."))
	require.Empty(t, episodesOf(t, m))
	require.ElementsMatch(t, []string{"s.jsonl", name}, m.List(".mount/trash"))
}

func TestDocumentClashesShareOneCopyThatContinueApplies(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	const document = `{"model":"%","tools":[{"name":"read"}]}`
	m.Write("settings.json", strings.Replace(document, "%", "start", 1))
	writers := map[string]*harness.Actor{"a": m.Actor(), "b": m.Actor(), "c": m.Actor()}
	for _, writer := range writers {
		writer.Load("settings.json")
	}
	for _, name := range []string{"a", "b", "c"} {
		writers[name].Memory = strings.Replace(document, "%", name, 1)
		writers[name].Save("settings.json", harness.ByRename)
	}
	require.Equal(t, writers["b"].Memory, m.Read(onlyEpisode(t, m, "conflict").Copy))
	require.Len(t, m.List("."), 2)

	m.MustRun("recover", m.Path("settings.json"), "--continue")
	require.Equal(t, writers["b"].Memory, m.Read("settings.json"))
	require.Equal(t, []string{"settings.json"}, m.List("."))
}

func TestClientThatForksInMidTurnHasNotCrashed(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	client := newForker(m.Dir, "s", opening+pendingTurn)
	client.Append("s.jsonl", pendingTurn)
	client.fork()
	client.messages += transcript.Result("call-1", "done") + transcript.Assistant("deleted")
	client.fork()
	client.Exit()
	time.Sleep(pastAnswerGrace)
	require.Equal(t, client.name(), onlyEpisode(t, m, "conflict").Copy)
}

func TestStreamKilledBetweenLinesKeepsThemAndOpensAnEpisode(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	a := m.Actor()
	a.Open("s.jsonl", os.O_WRONLY|os.O_CREATE|os.O_TRUNC).Write(opening)
	harness.Eventually(t, "the stream to show", func() bool { return m.Read("s.jsonl") == opening })
	a.Kill()
	require.Empty(t, onlyEpisode(t, m, "crash").Copy)
	time.Sleep(time.Second) // its own last turn must not close it
	require.Len(t, episodesOf(t, m), 1)
	require.Equal(t, opening, m.Read("s.jsonl"))
}

func TestMergeIsAuditedInReasonixsFields(t *testing.T) {
	t.Parallel()
	m := mountWithSession(t)
	a := m.Actor()
	a.Load("s.jsonl")
	m.Actor().Append("s.jsonl", turnB)
	a.Add("s.jsonl", harness.ByRename, turnA+turnC)
	got := m.Shell(`jq -c '.writer |= .pid | del(.at)' .mount/conflicts.jsonl`)
	require.JSONEq(t, fmt.Sprintf(`{
		"branch_id": "s", "path": "s.jsonl", "writer": %d, "mode": "save", "outcome": "merged", "kind": %q,
		"disk_messages": 4, "snapshot_messages": 6, "base_revision": 1, "disk_revision": 2
	}`, a.Pid, conflict.RuleConversation), got)
}
