package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/agents"
	"reasonix-mount/integration/harness"
)

// reasonixStories are run on an ordinary directory and on a mount, and must end alike.
var reasonixStories = map[string]func(*testing.T, *agents.Reasonix){
	"resume with tool calls": func(t *testing.T, rx *agents.Reasonix) {
		rx.Say("哈喽")
		rx.Say("second TOOL", "--continue")
		rx.Say("third", "--resume", filepath.Base(rx.Session()))
		require.Len(t, rx.Provider.Last(), 7)
	},
	"a 200 KB reply": func(t *testing.T, rx *agents.Reasonix) {
		require.Greater(t, len(rx.Say("long PAD=200000")), 200_000)
		rx.Say("next", "--continue")
		require.Contains(t, rx.Provider.Last(), "assistant: re: long pad=200000")
	},
	"compaction": func(t *testing.T, rx *agents.Reasonix) {
		rx.SetContextWindow(30_000)
		rx.Say("first")
		for i := range 6 {
			rx.Say(fmt.Sprint(i, " PAD=24000"), "--continue")
		}
		require.Equal(t, "user: </compaction-summary>", rx.Provider.Last()[0])
	},
	"killed in mid-turn": func(t *testing.T, rx *agents.Reasonix) {
		rx.Say("first")
		kill(t, hold(t, rx, "--continue"))
		rx.Say("after", "--continue")
		require.Equal(t, agents.Request{"user: first", "assistant: re: first", "user: HOLD"}, rx.Provider.Last()[:3])
	},
	"six processes": func(t *testing.T, rx *agents.Reasonix) {
		rx.Say("first")
		holder := hold(t, rx, "--continue")
		var others []*exec.Cmd
		for range 5 {
			others = append(others, rx.Command("refused", "--continue"))
			require.NoError(t, others[len(others)-1].Start())
		}
		for _, other := range others {
			require.Error(t, other.Wait())
		}
		rx.Provider.Release()
		require.NoError(t, holder.Wait())
		rx.Say("after", "--continue")
		require.Len(t, rx.Provider.Last(), 5)
	},
}

// hold starts a turn and returns when the model has stopped in mid-answer.
func hold(t *testing.T, rx *agents.Reasonix, flags ...string) *exec.Cmd {
	t.Helper()
	cmd := rx.Command("HOLD", flags...)
	require.NoError(t, cmd.Start())
	harness.Eventually(t, "the model is answering", rx.Provider.Holding)
	return cmd
}

func kill(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
}

func TestReasonixBehavesAsOnAnOrdinaryDirectory(t *testing.T) {
	t.Parallel()
	for name, story := range reasonixStories {
		t.Run(name, func(t *testing.T) {
			m := harness.Mounted(t)
			var outcomes [][]agents.Request
			for _, dir := range []*harness.Dir{harness.PlainDir(t), m.Dir} {
				rx := agents.NewReasonix(t, dir)
				story(t, rx)
				outcomes = append(outcomes, withoutToolOutput(rx.Provider.Requests()))
			}
			require.Equal(t, outcomes[0], outcomes[1])
			require.Empty(t, m.Shell(`find . -name '*-recovery-*'; find .mount/trash -type f`))
			require.Empty(t, m.List(".mount/recovery"))
		})
	}
}

// withoutToolOutput blanks what tools said, which names temporary files.
func withoutToolOutput(requests []agents.Request) []agents.Request {
	for _, request := range requests {
		for i, message := range request {
			if strings.HasPrefix(message, "tool: wrote") {
				request[i] = "tool: wrote"
			}
		}
	}
	return requests
}

func TestReasonixResumesWithAndWithoutTheMount(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	rx := agents.NewReasonix(t, m.Dir)
	rx.Say("mounted TOOL PAD=100000")
	m.Unmount()
	rx.Say("unmounted TOOL", "--continue")
	m.Start()
	rx.Say("mounted again", "--continue")
	m.Crash()
	rx.Say("after a crash", "--continue")
	require.Equal(t, agents.Request{
		"user: mounted TOOL PAD=100000", "call: write_file", "tool: wrote", "assistant: re: mounted tool pad=100000",
		"user: unmounted TOOL", "call: write_file", "tool: wrote", "assistant: re: unmounted tool",
		"user: mounted again", "assistant: re: mounted again", "user: after a crash",
	}, withoutToolOutput([]agents.Request{rx.Provider.Last()})[0])
	require.Empty(t, m.List(".mount/recovery"))
}

func TestReasonixSessionsReadAsMessages(t *testing.T) {
	t.Parallel()
	for _, format := range reasonixFormats {
		t.Run(format.name, func(t *testing.T) {
			m := harness.Mounted(t)
			session, _ := format.start(t, m.Dir, agents.NewReasonix(t, m.Dir))
			view := ".mount/sessions/" + strings.TrimSuffix(session, ".jsonl") + ".jsonl"
			require.Equal(t, "re: first\n", m.Shell(`jq -r 'select(.role == "assistant").content' "$1"`, view))
			require.Contains(t, m.Shell(`grep -rl 're: first' .mount/sessions`), view)
			require.Equal(t, m.Read(view), m.MustRun("show", m.Path(session)))
		})
	}
}

func TestReasonixOpensACopyThatTheMountMade(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	m.Actor().Add("s.jsonl", harness.ByRename, foreignTurn)
	m.Actor().Add("s.jsonl", harness.ByRename, `{"role":"user","content":"a blind save"}`+"\n")
	require.Len(t, m.Copies(), 1)

	rx := agents.NewReasonix(t, m.Dir)
	rx.Say("go on", "--resume", m.Path(m.Copies()[0]))
	require.Equal(t, agents.Request{"user: foreign", "assistant: foreign answer", "user: go on"}, rx.Provider.Last())
}

func TestReasonixResumesARestoredSession(t *testing.T) {
	t.Parallel()
	for _, format := range reasonixFormats {
		t.Run(format.name, func(t *testing.T) {
			m := harness.Mounted(t)
			rx := agents.NewReasonix(t, m.Dir)
			session, resume := format.start(t, m.Dir, rx)
			m.Shell(`rm -r "${1%.jsonl}"* projects`, session)
			m.MustRun("restore", m.Path(session))
			if strings.HasSuffix(session, ".jsonl") {
				require.FileExists(t, m.Path(session+".meta"))
			}
			rx.Say("back", resume...)
			require.Equal(t, agents.Request{"user: first", "assistant: re: first", "user: back"}, rx.Provider.Last())
		})
	}
}

func TestReasonixGetsItsLargeMessagesBackFromTheTrash(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	rx := agents.NewReasonix(t, m.Dir)
	rx.Say("long PAD=200000")
	session := rx.Session()
	require.NoError(t, os.RemoveAll(m.Path("projects")))
	m.MustRun("restore", m.Path(session))
	rx.Say("back", "--continue")
	require.Equal(t, agents.Request{"user: long PAD=200000", "assistant: re: long pad=200000", "user: back"}, rx.Provider.Last())
}

func TestReasonixResumesARolledBackSession(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	rx := agents.NewReasonix(t, m.Dir)
	rx.Say("first")
	session := m.Path(rx.Session())
	good := newestRevision(t, m, session)
	rx.Say("regretted", "--continue")
	regretted := newestRevision(t, m, session)
	require.Contains(t, m.MustRun("diff", session+"@"+good, session), "re: regretted")

	m.MustRun("restore", session+"@"+good)
	rx.Say("instead", "--continue")
	require.Equal(t, agents.Request{"user: first", "assistant: re: first", "user: instead"}, rx.Provider.Last())

	m.MustRun("restore", session+"@"+regretted)
	rx.Say("after all", "--continue")
	require.Equal(t, agents.Request{"user: regretted", "assistant: re: regretted", "user: after all"}, rx.Provider.Last()[2:])
}

func TestReasonixResumesARolledBackEventLog(t *testing.T) {
	t.Parallel()
	for _, format := range reasonixFormats[:2] {
		t.Run(format.name, func(t *testing.T) {
			m := harness.Mounted(t)
			rx := agents.NewReasonix(t, m.Dir)
			session, resume := format.start(t, m.Dir, rx)
			good := newestRevision(t, m, m.Path(session))
			m.Actor().Append(session, foreignTurn)
			m.MustRun("recover", m.Path(session), "--continue")

			m.MustRun("restore", m.Path(session)+"@"+good)
			require.NotContains(t, m.Read(session), "foreign")
			rx.Say("instead", resume...)
			require.Equal(t, agents.Request{"user: first", "assistant: re: first", "user: instead"}, rx.Provider.Last())
		})
	}
}

func TestReasonixHoldingASessionStopsARollback(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	rx := agents.NewReasonix(t, m.Dir)
	rx.Say("first")
	session := m.Path(rx.Session())
	good := newestRevision(t, m, session)
	holder := hold(t, rx, "--continue")
	refused := m.Run("restore", session+"@"+good)
	require.Equal(t, 1, refused.Code)
	require.Contains(t, refused.Stderr, fmt.Sprintf("reasonix (pid %d)", holder.Process.Pid))

	kill(t, holder)
	require.Contains(t, m.MustRun("show", session), "HOLD")
	m.MustRun("restore", session+"@"+good)
	require.NotContains(t, m.MustRun("show", session), "HOLD")
}

func newestRevision(t *testing.T, m *harness.Mount, path string) string {
	t.Helper()
	return strings.TrimSpace(m.Shell(`jq '[.. | .revision? | numbers] | max' <<<"$1"`, m.MustRun("log", "--json", path)))
}

func TestReasonixResumesARepairedSession(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		damage func(*testing.T, *harness.Mount, *agents.Reasonix)
		want   agents.Request
	}{
		"two writers": {func(t *testing.T, m *harness.Mount, rx *agents.Reasonix) {
			held := hold(t, rx, "--continue")
			m.Shell(`find projects \( -name '*.lock' -o -name '*.bolt' \) -delete`)
			rx.Say("intruder", "--continue")
			rx.Provider.Release()
			require.NoError(t, held.Wait())
		}, agents.Request{"user: HOLD", "assistant: re: hold", "user: intruder", "assistant: re: intruder", "user: mended"}},
		"stray bytes": {func(_ *testing.T, m *harness.Mount, rx *agents.Reasonix) {
			m.Actor().Append(rx.Session()+"/events.frames", foreignTurn)
		}, agents.Request{"user: mended"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := harness.Mounted(t)
			rx := agents.NewReasonix(t, m.Dir)
			rx.Say("first")
			c.damage(t, m, rx)
			log, resume := rx.Session()+"/events.frames", []string{"--resume", filepath.Base(rx.Session())}
			require.NotZero(t, m.Exec(rx.Command("refused", resume...)).Code)
			damaged := m.Read(log)

			require.Contains(t, m.Run("check", m.Root).Stdout, log)
			m.MustRun("check", m.Root, "--repair")
			rx.Say("mended", resume...)
			require.Equal(t, c.want, rx.Provider.Last()[2:])
			requireInHistory(t, m, log, damaged)
		})
	}
}

func TestReasonixResumesARepairedTranscript(t *testing.T) {
	t.Parallel()
	const damaged = `{"role":"user","content":"a"}{"role":"assistant","content":"b"}` + "\n\x00\x00\x00\n" +
		`{"role":"user","cont{"role":"user","content":"c"}` + "\n" + `{"role":"assistant","content":"d"}` + "\n"
	m := harness.NewMount(t)
	m.Write("s.jsonl", damaged)
	m.Start()
	rx := agents.NewReasonix(t, m.Dir)
	require.NotZero(t, m.Exec(rx.Command("refused", "--resume", m.Path("s.jsonl"))).Code)

	m.MustRun("check", m.Root, "--repair")
	rx.Say("mended", "--resume", m.Path("s.jsonl"))
	require.Equal(t, agents.Request{"user: a", "assistant: b", "user: c", "assistant: d", "user: mended"}, rx.Provider.Last())
	requireInHistory(t, m, "s.jsonl", damaged)
}

func requireInHistory(t *testing.T, m *harness.Mount, name, content string) {
	t.Helper()
	history := ".mount/history/" + name
	for _, revision := range m.List(history) {
		if m.Read(history+"/"+revision) == content {
			return
		}
	}
	t.Fatalf("no revision of %s holds the damaged version", name)
}

func TestMountingOnlySessionsSaysWhatItMisses(t *testing.T) {
	t.Parallel()
	m := harness.NewMount(t)
	rx := agents.NewReasonix(t, m.Dir)
	rx.Say("first")
	session, sessions := rx.Session(), m.Path("sessions")
	t.Cleanup(func() { _ = syscall.Unmount(sessions, syscall.MNT_DETACH) }) // if the test fails in between
	partial := m.Run(sessions)
	m.MustRun("unmount", sessions)
	require.Contains(t, partial.Stderr, m.Path(filepath.Dir(session)))
	require.Contains(t, partial.Stderr, "reasonix-mount "+m.Root+"\n")

	m.Env = append(m.Env, "REASONIX_STATE_HOME="+m.Root)
	require.Empty(t, m.Run().Stderr)
	require.Contains(t, m.Read(".mount/sessions/"+session+".jsonl"), "re: first")
}
