package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/agents"
	"reasonix-mount/integration/harness"
	"reasonix-mount/recovery/reasonix"
)

// reasonixFormat is a way to have the real CLI write a session.
type reasonixFormat struct {
	name string
	// start returns a session with the turn "first", and the flags that resume it.
	start func(*testing.T, *harness.Dir, *agents.Reasonix) (session string, resume []string)
}

var reasonixFormats = []reasonixFormat{
	{"schema 1", startEventLog("v1")},
	{"schema 2", startEventLog("")},
	{"sessions-v4", func(_ *testing.T, _ *harness.Dir, rx *agents.Reasonix) (string, []string) {
		rx.Say("first")
		return rx.Session(), []string{"--continue"}
	}},
}

// startEventLog has Reasonix copy a bare transcript, which it saves with an event log.
func startEventLog(schema string) func(*testing.T, *harness.Dir, *agents.Reasonix) (string, []string) {
	return func(t *testing.T, dir *harness.Dir, rx *agents.Reasonix) (string, []string) {
		dir.Write("sessions/seed.jsonl", `{"role":"system","content":"Test agent."}
{"role":"user","content":"first"}
{"role":"assistant","content":"re: first"}
`)
		rx.EventLog = schema
		rx.Say("in a session of its own", "--resume", dir.Path("sessions/seed.jsonl"), "--copy")
		logs, err := filepath.Glob(dir.Path("sessions/*.events.jsonl"))
		require.NoError(t, err)
		require.Len(t, logs, 1)
		session := "sessions/" + strings.Replace(filepath.Base(logs[0]), ".events", "", 1)
		return session, []string{"--resume", dir.Path(session)}
	}
}

// Every kind of record that a plan can hold is put to the real CLI, with no mount between.
func TestReasonixLoadsWhatThePlansWrite(t *testing.T) {
	t.Parallel()
	for _, format := range reasonixFormats {
		t.Run(format.name, func(t *testing.T) {
			dir := harness.PlainDir(t)
			rx := agents.NewReasonix(t, dir)
			session, resume := format.start(t, dir, rx)

			editSession(t, dir, session, func(lines []string) []string {
				return append(lines,
					`{"role": "user", "content": "`+strings.Repeat("long ", 20_000)+`\nforeign", "unknown_field": 1}`,
					`{"uuid":"1","message":{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"ls","input":{}}]}}`,
					`{"uuid":"2","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"a.txt"}]}}`,
					`{"role":"assistant","content":"done"}`)
			})
			rx.Say("second", resume...)
			require.Equal(t, agents.Request{
				"user: first", "assistant: re: first", "user: foreign", "call: ls", "tool: a.txt", "assistant: done", "user: second",
			}, rx.Provider.Last())

			editSession(t, dir, session, func(lines []string) []string {
				at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "re: first") })
				return slices.Replace(lines, at, at+1, `{"role":"assistant","content":"edited"}`)
			})
			rx.Say("third", resume...)
			require.Equal(t, agents.Request{
				"user: first", "assistant: edited", "user: foreign", "call: ls", "tool: a.txt", "assistant: done",
			}, rx.Provider.Last()[:6])
		})
	}
}

func editSession(t *testing.T, dir *harness.Dir, session string, edit func([]string) []string) {
	t.Helper()
	files := os.DirFS(dir.Root)
	s, err := reasonix.Read(files, session)
	require.NoError(t, err)
	defer s.Close()
	var text strings.Builder
	_, err = s.WriteTo(&text)
	require.NoError(t, err)
	var want [][]byte
	for _, line := range edit(slices.Collect(strings.Lines(text.String()))) {
		want = append(want, []byte(line))
	}
	plan, err := reasonix.PlanMessages(files, session, want)
	require.NoError(t, err)
	for _, change := range plan.Changes {
		if change.Tail == nil {
			require.NoError(t, os.RemoveAll(dir.Path(change.Path)))
			continue
		}
		var content strings.Builder
		if change.Keep > 0 {
			content.WriteString(dir.Read(change.Path)[:change.Keep])
		}
		require.NoError(t, change.Tail(&content))
		dir.Write(change.Path, content.String())
	}
}
