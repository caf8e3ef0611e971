package agents

import (
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

func TestAnAgentSeesOnlyLoopback(t *testing.T) {
	dir := harness.PlainDir(t)
	s := newSandbox(t, dir, "")
	up := dir.Output(s.command(nil, "ip", "-o", "link", "show", "up"))
	require.Regexp(t, `^1: lo: [^\n]*\n$`, up)
}

func TestReasonixTalksToTheProvider(t *testing.T) {
	rx := NewReasonix(t, harness.PlainDir(t))
	require.Equal(t, "re: one", rx.Say("One"))
	require.Equal(t, "re: two tool", rx.Say("two TOOL", "--continue"))
	require.Equal(t, Request{"user: One", "assistant: re: one", "user: two TOOL", "call: write_file"}, rx.Provider.Last()[:4])
	require.Len(t, rx.Work.List("."), 1)
}
