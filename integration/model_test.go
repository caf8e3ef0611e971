package integration

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
)

// Several processes take random steps on transcripts, a document and plain
// files, one step at a time so that a seed replays. The model does not predict
// merges: it knows what each file owes its writers, and checks the promises
// after every step.
func TestModelKeepsThePromises(t *testing.T) {
	t.Parallel()
	for run := range harness.Scale[uint64](4, 200) {
		seed := harness.Seed(t) + run
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for range harness.Scale(150, 400) {
				step := pick(w.random, modelSteps)
				step(w, pick(w.random, w.agents), pick(w.random, w.sessions))
				w.checkPromises()
			}
			w.unmountAndCompare(nil, nil)
		})
	}
}

const (
	modelDocument  = "index.json"
	withoutIDs     = "bare.jsonl"
	modelMaxCopies = 2
)

// world is the mount and all that the model knows about it.
type world struct {
	*harness.Mount
	t        *testing.T
	random   *rand.Rand
	flags    []string
	author   *transcript.Author
	agents   []*agent
	sessions []*modelSession
	settings map[string]int    // the document's keys, each set by one agent
	plain    map[string]string // plain files by name
	steps    []string
}

// modelSession is what one transcript owes.
type modelSession struct {
	name string
	// written holds every line that anyone has submitted.
	written map[string]bool
	// owed holds the lines that were acknowledged, and that no writer who held them has removed.
	owed map[string]bool
	// bygone holds the lines without ids of files that were deleted. When two
	// writers bring one back from memory, it is two messages.
	bygone map[string]bool
}

// agent is a process and the sessions that it holds in memory.
type agent struct {
	*harness.Actor
	name   string
	memory map[*modelSession][]string
	toCome map[*modelSession][]string // the rest of an unfinished turn
	// unknown marks the sessions whose file was replaced since the agent read or saved it.
	unknown  map[*modelSession]bool
	settings map[string]int
	rewrite  *openRewrite
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), author: transcript.NewAuthor(seed, "m"),
		flags:    []string{"--max-copies", fmt.Sprint(modelMaxCopies), "--throttle-window", []string{"1h", "1ms"}[seed%2]},
		settings: map[string]int{}, plain: map[string]string{},
	}
	w.Mount = harness.Mounted(t, w.flags...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the steps:\n" + strings.Join(w.steps, "\n"))
		}
	})
	w.Write(modelDocument, "{}\n")
	for _, name := range []string{"ids.jsonl", withoutIDs} {
		s := &modelSession{name: name, written: map[string]bool{}, owed: map[string]bool{}}
		w.sessions = append(w.sessions, s)
		w.create(s)
	}
	for _, name := range []string{"A", "B", "C", "D"} {
		a := &agent{name: name}
		w.agents = append(w.agents, a)
		w.launch(a)
	}
	return w
}

func (w *world) create(s *modelSession) {
	lines := slices.Concat(w.turn(s), w.turn(s))
	w.Write(s.name, strings.Join(lines, ""))
	s.acknowledge(lines)
	w.note("create %s with %s", s.name, tagsOf(lines))
}

// launch gives an agent a new process, which loads everything.
func (w *world) launch(a *agent) {
	*a = agent{
		Actor: w.Actor(), name: a.name,
		memory: map[*modelSession][]string{}, toCome: map[*modelSession][]string{}, unknown: map[*modelSession]bool{},
	}
	w.loadSettings(a, nil)
	for _, s := range w.sessions {
		w.reload(a, s)
	}
}

func (w *world) turn(s *modelSession) []string {
	w.author.OmitIDs = s.name == withoutIDs
	return w.author.Turn()
}

func (w *world) note(format string, args ...any) {
	w.steps = append(w.steps, fmt.Sprintf(format, args...))
}

func tagsOf(lines []string) []string { return transcript.Tags(strings.Join(lines, "")) }

// acknowledge records lines that a finished call has written. A line that was
// known before is owed no more than it was: a stale save revives nothing.
func (s *modelSession) acknowledge(lines []string) {
	for _, line := range lines {
		if !s.written[line] {
			s.written[line], s.owed[line] = true, true
		}
	}
}

// forgive records lines that were removed on purpose.
func (s *modelSession) forgive(lines []string) {
	for _, line := range lines {
		delete(s.owed, line)
	}
}

func (w *world) copiesOf(s *modelSession) []string {
	stem := strings.TrimSuffix(s.name, ".jsonl")
	return slices.DeleteFunc(w.Copies(), func(name string) bool { return !strings.HasPrefix(name, stem+"-") })
}

func (w *world) checkPromises() {
	for _, s := range w.sessions {
		lines := w.wholeLines(s, s.name)
		w.checkToolResults(s, lines)
		distinct := slices.DeleteFunc(slices.Sorted(slices.Values(lines)), func(line string) bool { return s.bygone[line] })
		if count := len(distinct); len(slices.Compact(distinct)) < count {
			require.FailNow(w.t, "a message is doubled", "%s holds %s", s.name, tagsOf(lines))
		}

		copies := w.copiesOf(s)
		require.LessOrEqual(w.t, len(copies), modelMaxCopies, "copies of %s", s.name)
		listed := slices.Clone(lines)
		for _, name := range copies {
			listed = append(listed, w.wholeLines(s, name)...)
		}
		for line := range s.owed {
			if !slices.Contains(listed, line) {
				require.FailNow(w.t, "a message is lost", "%s is not in %s or %s; it holds %s", transcript.Tags(line), s.name, copies, tagsOf(lines))
			}
		}
	}

	var settings map[string]int
	require.NoError(w.t, json.Unmarshal([]byte(w.Read(modelDocument)), &settings))
	require.Equal(w.t, w.settings, settings)
	for name, content := range w.plain {
		require.Equal(w.t, content, w.Read(name), name)
	}
}

// wholeLines reads a file as a bystander, who must see only lines that were written.
func (w *world) wholeLines(s *modelSession, name string) []string {
	lines := transcript.Lines(w.Read(name))
	for _, line := range lines {
		if !s.written[line] && !w.inOpenRewrite(line) {
			require.FailNow(w.t, "a reader sees what nobody wrote", "%s holds %.200q", name, line)
		}
	}
	return lines
}

// checkToolResults checks that each result stands right after its call.
func (w *world) checkToolResults(s *modelSession, lines []string) {
	var previous transcript.Message
	for _, line := range lines {
		message := decodeMessage(w.t, line)
		if id := message.ToolCallID; id != "" && (len(previous.ToolCalls) == 0 || previous.ToolCalls[0].ID != id) {
			require.FailNow(w.t, "a result is parted from its call", "%s in %s: %s", transcript.Tags(line), s.name, tagsOf(lines))
		}
		previous = message
	}
}

func decodeMessage(t *testing.T, line string) transcript.Message {
	var message transcript.Message
	require.NoError(t, json.Unmarshal([]byte(line), &message))
	return message
}

// snapshot returns every listed file with its checksum.
func (w *world) snapshot() string {
	w.finishRewrites()
	return w.Shell("cksum -- *")
}

func (w *world) crashAndCompare(*agent, *modelSession) {
	want := w.snapshot()
	w.note("kill the daemon")
	w.Crash()
	require.Equal(w.t, want, w.snapshot(), "after kill -9")
}

func (w *world) unmountAndCompare(*agent, *modelSession) {
	want := w.snapshot()
	w.note("unmount and mount")
	w.Unmount()
	require.Equal(w.t, want, w.snapshot(), "unmounted")
	w.Start(w.flags...)
	require.Equal(w.t, want, w.snapshot(), "mounted again")
}
