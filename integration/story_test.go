package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// storyFile is the transcript that most stories are about.
const storyFile = "s.jsonl"

// Turns for stories: how the session began, and what three writers add.
var (
	opening = transcript.Turn("opening")
	turnA   = transcript.Turn("A")
	turnB   = transcript.Turn("B")
	turnC   = transcript.Turn("C")
)

// story is a mount that holds one transcript, and two writers that have not read it yet.
type story struct {
	*harness.Mount
	a, b *harness.Actor
	t    *testing.T
}

func newStory(t *testing.T, content string) story {
	t.Helper()
	m := harness.Mounted(t)
	m.Write(storyFile, content)
	return story{Mount: m, a: m.Actor(), b: m.Actor(), t: t}
}

// requireOnly checks the transcript's bytes, and that there is no recovery copy.
func (s story) requireOnly(want string) {
	s.t.Helper()
	require.Equal(s.t, want, s.Read(storyFile))
	require.Empty(s.t, s.Copies())
}

// requireWithCopy checks the transcript's bytes, and that one recovery copy holds displaced.
func (s story) requireWithCopy(want, displaced string) {
	s.t.Helper()
	require.Equal(s.t, want, s.Read(storyFile))
	copies := s.Copies()
	require.Len(s.t, copies, 1)
	require.Regexp(s.t, `^s-recovery-[0-9a-f]{16}\.jsonl$`, copies[0])
	require.Contains(s.t, s.Read(copies[0]), displaced)
}

// inEveryStyle runs a test once for each way to save.
func inEveryStyle(t *testing.T, test func(*testing.T, harness.SaveStyle)) {
	t.Parallel()
	for _, style := range harness.SaveStyles {
		t.Run(string(style), func(t *testing.T) { test(t, style) })
	}
}

// requireTurnsOnce checks that content is start followed by exactly the given
// turns: each once, in one piece, and in its writer's order.
func requireTurnsOnce(t *testing.T, content, start string, turnsByWriter [][]string) {
	t.Helper()
	rest, found := strings.CutPrefix(content, start)
	require.True(t, found, "the start of the session changed")
	next := make([]int, len(turnsByWriter))
	for rest != "" {
		before := len(rest)
		for writer, turns := range turnsByWriter {
			if next[writer] < len(turns) && strings.HasPrefix(rest, turns[next[writer]]) {
				rest = rest[len(turns[next[writer]]):]
				next[writer]++
			}
		}
		if len(rest) == before {
			require.FailNow(t, "a turn is torn, doubled or out of order",
				"after %v turns of each writer come %.12q", next, transcript.Tags(rest[:min(len(rest), 8000)]))
		}
	}
	for writer, turns := range turnsByWriter {
		require.Equal(t, len(turns), next[writer], "turns of writer %d", writer)
	}
}

// requireSameBytes compares contents that are too large to print.
func requireSameBytes(t *testing.T, want, got string) {
	t.Helper()
	if want == got {
		return
	}
	at := 0
	for at < min(len(want), len(got)) && want[at] == got[at] {
		at++
	}
	require.FailNow(t, "contents differ", "want %d bytes, got %d; from byte %d want %.80q, got %.80q",
		len(want), len(got), at, want[at:], got[at:])
}
