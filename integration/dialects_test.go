package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

// agentDialect is how one agent writes a turn. In each line, @ stands for the turn's name.
type agentDialect struct{ name, header, user, call, result, answer string }

var agentDialects = []agentDialect{
	{
		name:   "results on user lines",
		header: `{"type":"summary","summary":"earlier work","leafUuid":"x"}`,
		user:   `{"parentUuid":null,"type":"user","message":{"role":"user","content":"continue"},"uuid":"@1"}`,
		call:   `{"parentUuid":"@1","type":"assistant","message":{"id":"msg","role":"assistant","content":[{"type":"tool_use","id":"t@","name":"Bash","input":{}}]},"uuid":"@2"}`,
		result: `{"parentUuid":"@2","type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"t@","content":"ok"}]},"uuid":"@3"}`,
		answer: `{"parentUuid":"@3","type":"assistant","message":{"id":"msg","role":"assistant","content":[{"type":"text","text":"done"}]},"uuid":"@4"}`,
	},
	{
		name:   "call_id",
		header: `{"type":"session_meta","payload":{"id":"s","cwd":"/"}}`,
		user:   `{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"continue"}]}}`,
		call:   `{"type":"response_item","payload":{"type":"function_call","name":"shell","arguments":"{}","call_id":"t@"}}` + "\n" + `{"type":"event_msg","payload":{"type":"token_count"}}`,
		result: `{"type":"response_item","payload":{"type":"function_call_output","call_id":"t@","output":"ok"}}`,
		answer: `{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}}`,
	},
	{
		name:   "toolCallId",
		header: `{"type":"session","version":3,"id":"s","cwd":"/"}`,
		user:   `{"type":"message","id":"@1","parentId":null,"message":{"role":"user","content":[{"type":"text","text":"continue"}]}}`,
		call:   `{"type":"message","id":"@2","parentId":"@1","message":{"role":"assistant","content":[{"type":"toolCall","id":"t@","name":"bash","arguments":{}}]}}`,
		result: `{"type":"message","id":"@3","parentId":"@2","message":{"role":"toolResult","toolCallId":"t@","content":[{"type":"text","text":"ok"}]}}`,
		answer: `{"type":"message","id":"@4","parentId":"@3","message":{"role":"assistant","content":[{"type":"text","text":"done"}]}}`,
	},
	{
		name:   "repeated ids",
		header: `{"id":0,"role":"system","content":"be brief"}`,
		user:   `{"id":1,"role":"user","content":"task @"}`,
		call:   `{"id":2,"role":"assistant","content":"working on @","tool_calls":[{"id":"call_0","function":{"name":"bash","arguments":"{}"}}]}`,
		result: `{"id":3,"role":"tool","tool_call_id":"call_0","content":"ok @"}`,
		answer: `{"id":4,"role":"assistant","content":"done with @"}`,
	},
}

// halves returns a turn up to its tool call, and the rest of it.
func (d agentDialect) halves(name string) (open, rest string) {
	return strings.ReplaceAll(d.user+"\n"+d.call+"\n", "@", name), strings.ReplaceAll(d.result+"\n"+d.answer+"\n", "@", name)
}

func (d agentDialect) turn(name string) string {
	open, rest := d.halves(name)
	return open + rest
}

func inEveryDialect(t *testing.T, test func(*testing.T, agentDialect)) {
	t.Parallel()
	for _, d := range agentDialects {
		t.Run(d.name, func(t *testing.T) { test(t, d) })
	}
}

func TestDialectsKeepTurnsWholeWhenSavedMidTurn(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, d agentDialect) {
		want := d.header + "\n" + d.turn("first")
		s := newStory(t, want)
		s.a.Load(storyFile)
		s.b.Load(storyFile)
		for round := range 3 {
			openA, restA := d.halves(fmt.Sprint("a", round))
			openB, restB := d.halves(fmt.Sprint("b", round))
			s.a.Add(storyFile, harness.ByRename, openA)
			s.b.Add(storyFile, harness.ByTruncate, openB)
			s.a.Peek(storyFile)
			s.a.Add(storyFile, harness.ByRename, restA)
			s.b.Add(storyFile, harness.ByTruncate, restB)
			want += openA + restA + openB + restB
		}
		s.requireOnly(want)
	})
}

func TestDialectsBringACallBackForItsResult(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, d agentDialect) {
		start := d.header + "\n" + d.turn("first")
		open, rest := d.halves("second")
		s := newStory(t, start+open)
		s.a.Load(storyFile)
		s.b.Load(storyFile)
		s.b.Memory = start
		s.b.Save(storyFile, harness.ByRename)
		s.a.Add(storyFile, harness.ByRename, rest)
		s.requireOnly(start + open + rest)
	})
}

func TestDialectsKeepTheLosingResultInACopy(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, d agentDialect) {
		open, rest := d.halves("first")
		failed := strings.ReplaceAll(rest, `"ok`, `"failed`)
		s := newStory(t, open)
		s.a.Load(storyFile)
		s.b.Load(storyFile)
		s.a.Add(storyFile, harness.ByRename, failed)
		s.b.Add(storyFile, harness.ByRename, rest)
		s.requireWithCopy(open+rest, open+failed)
	})
}

func TestStaleWriterWithItsOwnJSONEncoderDoesNotUndoARedaction(t *testing.T) {
	t.Parallel()
	const (
		secret    = `{"role":"user","content":"the key is é1"}` + "\n"
		question  = `{"role":"user","content":"é?"}` + "\n"
		respelled = `{"content": "\u00e9?", "role": "user"}` + "\n"
	)
	s := newStory(t, secret+question)
	s.Shell(`python3 - <<'PYTHON'
import json, subprocess
messages = [json.loads(line) for line in open("s.jsonl")]
subprocess.run(["sed", "-i", "/key/d", "s.jsonl"], check=True)
with open("s.jsonl", "w") as file:
    file.writelines(json.dumps(m, sort_keys=True) + "\n" for m in messages)
PYTHON`)
	s.requireOnly(respelled)
}

func TestRepeatedTurnAfterAPeekIsKeptInACopy(t *testing.T) {
	t.Parallel()
	const again = `{"role":"user","content":"continue"}` + "\n" + `{"role":"assistant","content":"ok"}` + "\n"
	s := newStory(t, again)
	s.a.Load(storyFile)
	s.b.Append(storyFile, again)
	s.a.Peek(storyFile)
	s.a.Add(storyFile, harness.ByRename, again)
	s.requireWithCopy(again+again, again+again+again)
}

func TestEveryTranscriptExtensionMergesAndRecovers(t *testing.T) {
	t.Parallel()
	m := harness.Mounted(t)
	for _, name := range []string{"a.ndjson", "b.JSONL"} {
		m.Write(name, opening)
		a, b := m.Actor(), m.Actor()
		a.Load(name)
		b.Load(name)
		a.Add(name, harness.ByRename, turnA)
		b.Add(name, harness.ByTruncate, turnB)
		require.Equal(t, opening+turnA+turnB, m.Read(name))

		m.Actor().Add(name, harness.ByTruncate, turnC)
		require.Len(t, m.Copies(), 1)
		m.MustRun("recover", m.Path(name), "--continue")
		require.Equal(t, turnC+opening+turnA+turnB, m.Read(name))
	}
}
