package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"reasonix-mount/integration/harness"
	"reasonix-mount/integration/transcript"
	"reasonix-mount/vfs/api"
)

// forker is a process that behaves as Reasonix 1.24 does when it misjudges a
// save: it writes all it has to a newly named copy with sidecars, takes that
// copy's lease, and lets go of the last one. Any error of its ends the test.
type forker struct {
	*harness.Actor
	// messages is the conversation as it holds it.
	messages string
	// staleCheckpoint leaves each copy's .jsonl empty, so that only its log has the messages.
	staleCheckpoint bool
	// bare leaves the log empty instead.
	bare bool

	stem  string // of the session that it works in
	depth int
	lease *harness.File
}

func newForker(dir *harness.Dir, stem, messages string) *forker {
	return &forker{Actor: dir.Actor(), stem: stem, messages: messages}
}

func (f *forker) name() string { return f.stem + ".jsonl" }

// fork moves on to a new copy. Names nest three deep, and then stay that long.
func (f *forker) fork() {
	parent := f.stem
	base, _, nested := strings.Cut(parent, "-recovery-")
	digits := fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprint(parent, f.Pid, f.depth)))
	if nested && f.depth <= 3 {
		base += "-" + digits[2:14]
	}
	f.stem = base + "-recovery-" + digits
	f.depth++

	previous := f.lease
	f.lease = f.Open(f.stem+".jsonl.lease.lock", os.O_RDWR|os.O_CREATE)
	f.lease.Flock(syscall.LOCK_EX)
	f.save()
	f.put(".jsonl.meta", fmt.Sprintf(`{"id":%q,"recovered":true,"parent_id":%q,"recovery_reason":"snapshot conflict","recovery_depth":%d}`, f.stem, parent, f.depth))
	for _, sidecar := range []string{".jsonl.lock", ".jsonl.lease.json", ".event-index.json", ".display-index.json", ".recovery.json", ".goal-state.json", ".telemetry.json"} {
		f.put(sidecar, fmt.Sprintf(`{"session":%q,"size":%d}`, f.stem, len(f.messages)))
	}
	if previous != nil {
		previous.Close()
	}
}

// save writes the conversation to the copy that it works in.
func (f *forker) save() {
	messages := strings.ReplaceAll(strings.TrimSuffix(f.messages, "\n"), "\n", ",")
	log := fmt.Sprintf(`{"schema_version":1,"type":"replace","revision":%d,"messages":[%s],"writer_id":%q}`+"\n", f.depth, messages, f.stem)
	checkpoint := f.messages
	if f.bare {
		log = ""
	} else if f.staleCheckpoint {
		checkpoint = ""
	}
	f.put(".events.jsonl", log)
	f.put(".jsonl", checkpoint)
}

func (f *forker) put(ending, content string) {
	f.Memory = content
	f.Save(f.stem+ending, harness.ByRename)
}

// dropCopy writes a bare copy of s.jsonl from a process that holds no lease.
func dropCopy(dir *harness.Dir, number int, content string) (name string) {
	name = fmt.Sprintf("s-recovery-%016x.jsonl", number)
	dir.Shell(`printf %s "$2" > "$1"`, name, content)
	return name
}

func onlyCopy(t *testing.T, m *harness.Mount) (name string) {
	t.Helper()
	harness.Eventually(t, "exactly one listed copy", func() bool {
		copies := m.Copies()
		name = strings.Join(copies, " ")
		return len(copies) == 1
	})
	return name
}

func requireHolds(t *testing.T, content string, wanted ...string) {
	t.Helper()
	has := map[string]bool{}
	for _, line := range transcript.Lines(content) {
		has[line] = true
	}
	for _, line := range transcript.Lines(strings.Join(wanted, "")) {
		require.True(t, has[line], "this message is missing: %.100s", line)
	}
}

// answerOf runs a command with --json and decodes what it prints.
func answerOf[T any](t *testing.T, m *harness.Mount, args ...string) (answer T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(m.MustRun(append(args, "--json")...)), &answer))
	return answer
}

func episodesOf(t *testing.T, m *harness.Mount) []api.Episode {
	t.Helper()
	return answerOf[[]api.Episode](t, m, "recover", m.Root)
}

func onlyEpisode(t *testing.T, m *harness.Mount, reason string) api.Episode {
	t.Helper()
	var episodes []api.Episode
	harness.Eventually(t, "one "+reason+" episode", func() bool {
		episodes = episodesOf(t, m)
		return len(episodes) == 1 && episodes[0].Reason == reason
	})
	return episodes[0]
}

// audited returns "mode outcome" for each line of the audit log.
func audited(t *testing.T, m *harness.Mount) (events []string) {
	t.Helper()
	for _, line := range transcript.Lines(m.Read(".mount/conflicts.jsonl")) {
		var entry struct{ Mode, Outcome string }
		require.NoError(t, json.Unmarshal([]byte(line), &entry))
		events = append(events, entry.Mode+" "+entry.Outcome)
	}
	return events
}
