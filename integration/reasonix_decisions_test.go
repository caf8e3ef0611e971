package integration

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/agents"
	"reasonix-mount/integration/harness"
	"reasonix-mount/recovery/reasonix"
)

const foreignTurn = `{"role": "user", "content": "foreign"}
{"role": "assistant", "content": "foreign answer"}
`

// waitingTool calls a tool that runs until the test removes its directory.
const waitingTool = `CALL bash {"command":"touch started; while [ -e started ]; do sleep 0.1; done"}`

// leaveCopy has another agent leave its turn in a recovery copy of a session.
func leaveCopy(t *testing.T, m *harness.Mount, session string) {
	t.Helper()
	stem := strings.TrimSuffix(session, ".jsonl")
	agent := m.Actor()
	agent.Load(".mount/sessions/" + stem + ".jsonl")
	agent.Add(stem+"-recovery-0123456789abcdef.jsonl", harness.ByRename, foreignTurn)
	agent.Exit()
	waitForEpisodes(t, m, 1)
}

func waitForEpisodes(t *testing.T, m *harness.Mount, n int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(n, " open episodes"), func() bool { return len(m.List(".mount/recovery")) == n })
}

func TestReasonixIsSentAContinuedTurn(t *testing.T) {
	t.Parallel()
	for _, format := range reasonixFormats {
		t.Run(format.name, func(t *testing.T) {
			m := harness.Mounted(t)
			rx := agents.NewReasonix(t, m.Dir)
			session, resume := format.start(t, m.Dir, rx)
			leaveCopy(t, m, session)

			m.MustRun("recover", m.Path(session), "--continue")
			rx.Say("next", resume...)
			require.Equal(t, agents.Request{
				"user: first", "assistant: re: first", "user: foreign", "assistant: foreign answer", "user: next",
			}, rx.Provider.Last())
			require.Empty(t, m.List(".mount/recovery"))
		})
	}
}

func TestReasonixHoldingASessionStopsADecision(t *testing.T) {
	t.Parallel()
	for _, format := range reasonixFormats {
		t.Run(format.name, func(t *testing.T) {
			m := harness.Mounted(t)
			rx := agents.NewReasonix(t, m.Dir)
			session, resume := format.start(t, m.Dir, rx)
			leaveCopy(t, m, session)
			holder := hold(t, rx, resume...)
			pid := strconv.Itoa(holder.Process.Pid)
			require.Contains(t, m.MustRun("status", m.Root), pid)

			const logs = `find . \( -name '*.jsonl' -o -name '*.frames' \) -exec sha256sum {} + | sort`
			require.NoError(t, holder.Process.Signal(syscall.SIGSTOP))
			before := m.Shell(logs)
			refused := m.Run("recover", m.Path(session), "--continue")
			require.Equal(t, 1, refused.Code)
			require.Contains(t, refused.Stderr, pid)
			require.Contains(t, refused.Stderr, "reasonix")
			require.Equal(t, before, m.Shell(logs))
			require.Len(t, m.List(".mount/recovery"), 1)

			require.NoError(t, holder.Process.Signal(syscall.SIGCONT))
			rx.Provider.Release()
			require.NoError(t, holder.Wait())
			m.MustRun("recover", m.Path(session), "--continue")
			rx.Say("next", "--continue")
			require.Equal(t, agents.Request{
				"user: HOLD", "assistant: re: hold", "user: foreign", "assistant: foreign answer", "user: next",
			}, rx.Provider.Last()[len(rx.Provider.Last())-5:])
		})
	}
}

// A subagent's session is the one kind that this release of Reasonix goes on
// saving as an event log with a checkpoint.
func TestReasonixBesideFiveAgentsOnItsCheckpoint(t *testing.T) {
	t.Parallel()
	for _, schema := range []string{"v1", "v2"} {
		t.Run(schema, func(t *testing.T) {
			m := harness.Mounted(t)
			rx := agents.NewReasonix(t, m.Dir)
			rx.EventLog = schema
			rx.Say(`CALL task {"description":"d","prompt":"look"}`)
			log := strings.TrimSpace(m.Shell(`ls projects/*/sessions/subagents/*.events.jsonl`))
			session, _ := reasonix.SessionOfLog(log)
			resumeSubagent := func() {
				ref := strings.TrimSuffix(filepath.Base(session), ".jsonl")
				rx.Say(`CALL task {"description":"d","prompt":"again","continue_from":"`+ref+`"}`, "--continue")
			}

			var others []*harness.Actor
			for range 5 {
				others = append(others, m.Actor())
				others[len(others)-1].Load(session)
			}
			var want agents.Request
			for i, agent := range others {
				agent.Add(session, harness.ByRename, strings.ReplaceAll(foreignTurn, "foreign", fmt.Sprint("agent ", i)))
				want = append(want, fmt.Sprintf("user: agent %d", i), fmt.Sprintf("assistant: agent %d answer", i))
			}
			theirs := regexp.MustCompile(`agent \d`)
			require.Len(t, theirs.FindAllString(m.Read(session), -1), 10)

			resumeSubagent()
			if schema == "v2" { // in schema 1 an append leaves the checkpoint alone
				require.Equal(t, m.Read(".mount/sessions/"+session), m.Read(session), "Reasonix's save lands as it is")
			}
			require.Len(t, theirs.FindAllString(m.Shell(`cat "${1%.jsonl}"-recovery-????????????????.jsonl`, session), -1), 10)

			m.MustRun("recover", m.Path(session), "--continue")
			resumeSubagent()
			requests := rx.Provider.Requests()
			require.Subset(t, requests[len(requests)-2], want)
		})
	}
}

// This release never saves a transcript that it has imported, so nothing displaces
// what other agents add to it.
func TestReasonixIsSentWhatOthersAddedToACheckpoint(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	rx := agents.NewReasonix(t, m.Dir)
	session, resume := startEventLog("")(t, m.Dir, rx)
	rx.Say("in the import only", resume...)
	m.Actor().Append(session, foreignTurn)

	m.MustRun("recover", m.Path(session), "--continue")
	rx.Say("next", "--continue")
	require.Equal(t, agents.Request{
		"user: in the import only", "assistant: re: in the import only", "user: foreign", "assistant: foreign answer", "user: next",
	}, rx.Provider.Last()[2:])
}

func TestReasonixKilledInAToolCallIsRevised(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	rx := agents.NewReasonix(t, m.Dir)
	cmd := rx.Command(waitingTool, "--permission-mode", "danger-full-access")
	require.NoError(t, cmd.Start())
	harness.Eventually(t, "the tool runs", func() bool { return len(rx.Work.List(".")) > 0 })
	kill(t, cmd)
	waitForEpisodes(t, m, 1)
	require.Equal(t, "crash\n", m.Shell(`jq -r .reason .mount/recovery/*`))

	m.MustRun("recover", m.Path(rx.Session()), "--revise", "--note", "do not wait")
	rx.Say("next", "--continue")
	require.Equal(t, agents.Request{"user: " + waitingTool, "user: do not wait", "user: next"}, rx.Provider.Last())
	waitForEpisodes(t, m, 0)
}

func TestASessionInAnUnknownFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	const log = `{"schema_version":3,"type":"log"}` + "\n"
	m := harness.NewMount(t)
	m.Write("s.jsonl", "")
	m.Write("s.events.jsonl", log)
	m.Write("s-recovery-0123456789abcdef.jsonl", foreignTurn)
	m.Start()

	refused := m.Run("recover", m.Path("s.jsonl"), "--continue")
	require.Equal(t, 1, refused.Code)
	require.Contains(t, refused.Stderr, "left alone")
	m.MustRun("check", m.Root, "--repair")
	require.Equal(t, log, m.Read("s.events.jsonl"))
	require.Empty(t, m.Read("s.jsonl"))
	require.Len(t, m.Copies(), 1)
}
