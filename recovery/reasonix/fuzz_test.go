package reasonix

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// checkLog holds any log to this: it is refused or, mended if need be, it reads
// as JSON lines and takes one more message.
func checkLog(t *testing.T, files fstest.MapFS, session string) {
	plan, err := PlanRepair(files, LogOf(session))
	if err != nil {
		return
	}
	carryOut(t, files, plan)
	if s, err := Read(files, session); plan.Changes == nil && (err != nil || s.Format == Bare) {
		return
	}
	before := linesIn(t, files, session)
	for _, text := range before {
		require.True(t, json.Valid(text), "%q", text)
		require.NotContains(t, string(text), "\n")
	}
	become(t, files, session, len(before), said("user", "one more"))
	after := contents(t, files, session)
	require.Len(t, after, len(before)+1)
	require.Equal(t, "one more", after[len(before)])
}

func FuzzEventLog(f *testing.F) {
	files := samples(f)
	f.Add(files[LogOf(one)].Data)
	f.Add(files[LogOf(two)].Data)
	f.Add([]byte(`{"schema_version":2,"type":"fork","new_head":"f","from":"a"}
{"schema_version":2,"type":"message","id":"a","parent":"a","msgs":[{}]}
{"schema_version":2,"type":"system","msgs":[{}]}
{"schema_version":2,"type":"redact","targets":{"a":[{}]}}`))
	f.Fuzz(func(t *testing.T, log []byte) { checkLog(t, filesOf(LogOf(one), string(log)), one) })
}

func FuzzFrames(f *testing.F) {
	f.Add(append(commitOf(f, 1, 1, "", "a", "b"), commitOf(f, 2, 1, "", "c")...))
	f.Fuzz(func(t *testing.T, log []byte) { checkLog(t, frameFiles(log), four) })
}

// FuzzPayloads reaches what the checksums keep FuzzFrames from.
func FuzzPayloads(f *testing.F) {
	f.Add(uint8(0), []byte(`{"message":{"id":"a"}}`))
	f.Add(uint8(2), []byte(`{"messageIds":["a"]}`))
	f.Add(uint8(3), []byte(`{"messages":[{"id":"a"},{"id":"a"},{}]}`))
	f.Fuzz(func(t *testing.T, kind uint8, payload []byte) {
		e := event{ID: "e", Kind: historyKinds[int(kind)%len(historyKinds)], Payload: payload}
		checkLog(t, frameFiles(commitOf(t, 1, 1, "", "a"), commitWith(t, 1, 2, "", e)), four)
	})
}

func FuzzTranscriptRepair(f *testing.F) {
	f.Add(said("user", "a") + "\n\x00" + said("user", "b")[:9] + said("user", "c"))
	f.Fuzz(func(t *testing.T, text string) {
		files := filesOf(one, text)
		repair(t, files, one)
		for l := range strings.SplitSeq(text, "\n") {
			if json.Valid([]byte(l)) {
				require.Contains(t, string(files[one].Data), l)
			}
		}
	})
}

func FuzzTranslate(f *testing.F) {
	f.Add([]byte(`{"message":{"role":"user","content":[{"type":"tool_result","content":"x"},{"text":"y"}]}}`))
	f.Add([]byte(`{"role":"assistant","id":"a","tool_calls":[{"function":{"name":"n"}}],"extra":1}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		files := frameFiles()
		plan, err := PlanMessages(files, four, [][]byte{text})
		if err != nil {
			require.ErrorIs(t, err, ErrNotMessage)
			return
		}
		carryOut(t, files, plan)
		for _, added := range linesIn(t, files, four) {
			strict := json.NewDecoder(bytes.NewReader(added))
			strict.DisallowUnknownFields()
			require.NoError(t, strict.Decode(&message{}))
		}
	})
}

func FuzzCopyName(f *testing.F) {
	f.Add("d/s-0123456789ab-recovery-0123456789abcdef.jsonl", `{"parent_id":"s"}`)
	f.Fuzz(func(t *testing.T, name, meta string) {
		if source, ok := SourceOf(filesOf(MetaOf(name), meta), name); ok {
			require.NotEqual(t, name, source)
			require.True(t, isTranscript(source))
		}
	})
}
