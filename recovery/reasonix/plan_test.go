package reasonix

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAnyEditOnlyGrowsTheLog(t *testing.T) {
	for _, session := range everyFormat {
		t.Run(session, rapid.MakeCheck(func(rt *rapid.T) {
			files := filesOf(LogOf(one), `{"schema_version":1,"type":"replace"}`, LogOf(two), `{"schema_version":2,"type":"log"}`, frames, "")
			for step := range 4 {
				before := files[LogOf(session)].Data
				want := linesIn(t, files, session)
				from := rapid.IntRange(0, len(want)).Draw(rt, "from")
				to := rapid.IntRange(from, len(want)).Draw(rt, "to")
				texts := rapid.SliceOfN(rapid.SampledFrom([]string{"go", "好"}), 0, 3).Draw(rt, "texts")
				var added [][]byte
				for i := range texts {
					texts[i] += strings.Repeat("!", step)
					added = append(added, []byte(said("user", texts[i])))
				}
				texts = slices.Replace(contents(t, files, session), from, to, texts...)
				plan, err := PlanMessages(files, session, slices.Replace(want, from, to, added...))
				require.NoError(rt, err)
				carryOut(t, files, plan)
				require.Equal(rt, strings.Join(texts, " "), strings.Join(contents(t, files, session), " "))
				require.True(rt, bytes.HasPrefix(files[LogOf(session)].Data, before))
			}
		}))
	}
}

func TestAnEditDropsCachesAndATornTail(t *testing.T) {
	for _, session := range everyFormat {
		files := samples(t)
		before := contents(t, files, session)
		assert.Empty(t, become(t, files, session, len(before)).Changes)

		log := files[LogOf(session)]
		log.Data = append(log.Data, log.Data[:30]...)
		large := strings.Repeat("x", 2*contentBlock)
		plan := become(t, files, session, len(before), said("user", large))
		assert.Equal(t, append(before, large), contents(t, files, session))
		assert.Equal(t, LocksOf(session), plan.Locks)
		assert.False(t, exists(files, CachesOf(session)[0]))
	}
}

func TestOtherDialectsAreTranslatedOnce(t *testing.T) {
	const call = `{"role":"assistant","tool_calls":[{"id":"c","name":"ls","arguments":"{}"}]}`
	for name, turn := range map[string][]string{
		"OpenAI": {
			`{"role":"user","content":[{"type":"text","text":"q"}]}`,
			`{"role":"assistant","content":null,"tool_calls":[{"id":"c","type":"function","function":{"name":"ls","arguments":"{}"}}]}`,
			`{"role":"tool","call_id":"c","content":"out"}`,
		},
		"Anthropic": {
			`{"uuid":"1","message":{"role":"user","content":"q"}}`,
			`{"uuid":"2","message":{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"ls","input":{}}]}}`,
			`{"uuid":"3","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"text","text":"out"}]}]}}`,
		},
		"pi": {
			`{"id":"1","message":{"role":"user","content":[{"type":"text","text":"q"}]}}`,
			`{"id":"2","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"ls","arguments":{}}]}}`,
			`{"id":"3","message":{"role":"toolResult","toolCallId":"c","content":[{"type":"text","text":"out"}]}}`,
		},
	} {
		for _, session := range everyFormat {
			files := samples(t)
			had := len(linesIn(t, files, session))
			become(t, files, session, had, turn...)
			assert.Empty(t, become(t, files, session, had+3, turn...).Changes, "%s: offered again", name)

			added := linesIn(t, files, session)[had:]
			require.Len(t, added, 3)
			for i, text := range []string{said("user", "q"), call, `{"role":"tool","tool_call_id":"c","content":"out"}`} {
				want, _ := native([]byte(text))
				got, ok := native(added[i])
				got.ID = ""
				assert.True(t, ok)
				assert.Equal(t, want, got, name)
			}
		}
	}
}

func TestAnEventLogKeepsTheBytesOfALine(t *testing.T) {
	const spaced = `{"role": "user", "content": "<\u597d>", "agent": 7}`
	for _, session := range []string{one, two} {
		files := samples(t)
		become(t, files, session, 3, spaced+"\r\n")
		assert.Equal(t, spaced, string(linesIn(t, files, session)[3]))
	}
}

func TestALineThatIsNoMessageIsRefused(t *testing.T) {
	for _, text := range []string{"text", `{"type":"session"}`, `{"role":"user","content":[{"type":"audio"}]}`} {
		_, err := PlanMessages(samples(t), one, [][]byte{[]byte(text)})
		assert.ErrorIs(t, err, ErrNotMessage, text)
	}
}

func TestNewMessagesReachTheLatestImport(t *testing.T) {
	files := samples(t)
	maps.Copy(files, filesOf("sessions-v4/old/events.frames", "", "sessions-v4/migration-map.json", `{"entries":[
		{"sourcePath":"/state/sessions/one.jsonl","targetId":"id","createdAt":"2026-02-01T00:00:00Z"},
		{"sourcePath":"/state/sessions/one.jsonl","targetId":"old","createdAt":"2026-01-01T00:00:00Z"}]}`))
	before := contents(t, files, four)
	become(t, files, one, 3, said("user", "for another session"))
	assert.Equal(t, before, contents(t, files, four), "the import of another file with that name")

	become(t, files, four, 0, said("user", "你好 <&>"))
	before = contents(t, files, four)
	plan := become(t, files, one, 3, said("user", "foreign"))
	assert.Equal(t, append(before, "foreign"), contents(t, files, four))
	assert.Equal(t, append(LocksOf(one), LocksOf(four)...), plan.Locks)
	assert.Empty(t, contents(t, files, "sessions-v4/old"))
}

func TestRestore(t *testing.T) {
	for _, session := range everyFormat {
		files := samples(t)
		old, before := files[LogOf(session)].Data, contents(t, files, session)
		become(t, files, session, 1, said("user", "later"))
		delete(files, session)
		plan, err := PlanRestore(files, session, section(old))
		require.NoError(t, err)
		carryOut(t, files, plan)
		assert.Equal(t, before, contents(t, files, session))
		if session != four {
			assert.Equal(t, samples(t)[session].Data, files[session].Data)
		}
	}
}
