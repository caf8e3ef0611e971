package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/agents"
	"reasonix-mount/integration/harness"
)

func TestPiRunsAndResumes(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	pi := agents.NewPi(t, m.Dir)
	require.Equal(t, "re: first tool", pi.Say("first TOOL"))
	m.Unmount()
	pi.Say("unmounted", "--continue")
	m.Start()

	session := strings.TrimSpace(m.Shell(`ls sessions/*/*.jsonl`))
	m.Shell(`rm "$1"`, session)
	m.MustRun("restore", m.Path(session))
	pi.Say("restored", "--continue")
	got := pi.Provider.Last()
	require.Equal(t, agents.Request{"user: first TOOL", "call: write"}, got[:2])
	require.Equal(t, agents.Request{"assistant: re: first tool", "user: unmounted", "assistant: re: unmounted", "user: restored"}, got[3:])
	require.Empty(t, m.List(".mount/recovery"))
}

func TestPiKilledInAToolCallIsRevised(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	pi := agents.NewPi(t, m.Dir)
	cmd := pi.Command(waitingTool)
	require.NoError(t, cmd.Start())
	harness.Eventually(t, "the tool runs", func() bool { return len(pi.Work.List(".")) > 0 })
	kill(t, cmd)
	waitForEpisodes(t, m, 1)

	session := strings.TrimSpace(m.Shell(`ls sessions/*/*.jsonl`))
	m.MustRun("recover", m.Path(session), "--revise", "--note", "do not wait")
	pi.Say("next", "--continue")
	require.Equal(t, agents.Request{"user: " + waitingTool, "user: do not wait", "user: next"}, pi.Provider.Last())
}
