package conflict_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"reasonix-mount/conflict"
)

func addLineSeeds(f *testing.F) {
	f.Helper()
	for _, s := range spellings() {
		f.Add(s.text("m u?~ call1 result1"))
	}
	for _, seed := range []string{`{"a":"\ud83d\ude00\ud800\/"}`, `[1.0,-2e3,true,nul`, "{\"a\":1}\x00\x00{\"a\":", `{"role":"us{"role":"user"}`} {
		f.Add([]byte(seed))
	}
}

func FuzzLine(f *testing.F) {
	addLineSeeds(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		for raw := range bytes.Lines(text) {
			line := conflict.ParseLine(raw)
			require.EqualValues(t, len(raw), line.Len)
			conflict.Describe(raw)
			body := bytes.TrimSpace(raw)
			if !json.Valid(raw) || len(raw) > conflict.MaxDepth {
				continue
			}
			require.True(t, line.Valid())
			var indented bytes.Buffer
			require.NoError(t, json.Indent(&indented, body, "", " "))
			respelled := conflict.ParseLine(bytes.ReplaceAll(indented.Bytes(), []byte("\n"), nil))
			require.Empty(t, conflict.Missing([]conflict.Line{respelled}, []conflict.Line{line}))
			for cut := 1; cut < len(body) && (body[0] == '{' || body[0] == '['); cut++ {
				require.True(t, conflict.ParseLine(body[:cut]).Torn(), "%q", body[:cut])
			}
		}
		note := conflict.UserMessage(text, "a \"note\"\n")
		require.True(t, conflict.ParseLine(note).StartsTurn(), "%s", note)
		require.Equal(t, "a \"note\"\n", conflict.Describe(note).Text)
	})
}

func FuzzMend(f *testing.F) {
	addLineSeeds(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		mended := conflict.Mend(text)
		require.Equal(t, mended.Damaged == 0, bytes.Equal(text, mended.Text))
		require.Zero(t, conflict.Mend(mended.Text).Damaged)
		whole := slices.DeleteFunc(conflict.ParseLines(text), func(l conflict.Line) bool { return !l.Valid() })
		require.Empty(t, conflict.Missing(conflict.ParseLines(mended.Text), whole))
	})
}

// vocabulary lets a fuzzer spell transcripts, a byte a word. Calls come with their results.
var vocabulary = []string{
	"m", "n", "n'", "n~", "go?", "go?/2", "u?", "ok!", "a!", "a!'", "sys", "-x", "-y", "_",
	"call1", "call1 result1", "call1 result1'", "call1/2 result1/2", "call2 result2", "call2 -x result2",
}

func spell(code []byte) string {
	var words []string
	for _, b := range code {
		words = append(words, vocabulary[int(b)%len(vocabulary)])
	}
	return strings.Join(words, " ")
}

func requireCallsBeforeResults(t *testing.T, text []byte) {
	t.Helper()
	var open []conflict.ToolCall
	for raw := range bytes.Lines(text) {
		m := conflict.Describe(raw)
		for _, result := range m.Results {
			require.True(t, slices.ContainsFunc(open, func(c conflict.ToolCall) bool { return c.ID == result.ID }), "a result is parted from its call:\n%s", text)
		}
		if m.Role == "user" || m.Role == "assistant" {
			open = m.Calls
		}
	}
}

func FuzzMerge(f *testing.F) {
	f.Add([]byte{0, 6, 14}, []byte{0, 6, 15}, []byte{0, 6, 16, 8}, false, false)
	f.Add([]byte{0, 1, 4}, []byte{1, 0, 4, 7}, []byte{10, 2, 5}, true, true)
	f.Fuzz(checkMerge)
}

// TestRandomMerges tries many small inputs, where odd combinations are densest.
func TestRandomMerges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	change := func(code []byte) []byte {
		code = slices.Clone(code)
		for range random.IntN(5) {
			at := random.IntN(len(code) + 1)
			code = slices.Replace(code, at, min(at+random.IntN(3), len(code)), []byte{byte(random.Uint32()), byte(random.Uint32())}[:random.IntN(3)]...)
		}
		return code
	}
	for range 200 * *seeds {
		base := change(change(nil))
		checkMerge(t, base, change(base), change(base), random.IntN(2) == 0, random.IntN(3) == 0)
	}
}

func checkMerge(t *testing.T, base, current, submitted []byte, ids, peek bool) {
	t.Helper()
	s := spelling{dialects[0], ids, "\n"}
	file, w := &file{}, &writer{}
	file.edit(s.text(spell(base)))
	w.read(file)
	old := file.lines
	file.edit(s.text(spell(current)))
	if peek {
		w.read(file)
	}
	before, mine := file.lines, s.lines(spell(submitted))
	file.save(w, s.text(spell(submitted)))
	defer func() {
		if t.Failed() {
			t.Logf("%s | %s | %s, ids %t, peek %t", spell(base), spell(current), spell(submitted), ids, peek)
		}
	}()

	origins := map[uint64]bool{}
	for _, line := range file.lines {
		require.False(t, origins[line.Origin], "an origin stands twice")
		origins[line.Origin] = true
	}
	kept := slices.Concat(file.lines, conflict.ParseLines(file.copy), old)
	require.Empty(t, conflict.Missing(slices.Concat(file.lines, old), mine), "the writer's news is lost")
	if !peek {
		require.Empty(t, conflict.Missing(kept, before), "an unseen message is lost")
	}
	requireCallsBeforeResults(t, file.text)

	merged := string(file.text)
	file.save(w, s.text(spell(submitted)))
	if merged != "" {
		require.Equal(t, merged, string(file.text), "saving again changed the file")
	}
}

func FuzzUnion(f *testing.F) {
	f.Add([]byte{0, 6, 15}, []byte{0, 6, 16, 8}, true)
	f.Add([]byte{4, 7, 1}, []byte{1, 4, 8}, false)
	f.Fuzz(func(t *testing.T, a, b []byte, ids bool) {
		s := spelling{dialects[0], ids, "\n"}
		into, from := s.lines(spell(a)), s.lines(spell(b))
		t.Logf("%s | %s", spell(a), spell(b))
		text := join(conflict.Union(into, from), s.text(spell(a)), s.text(spell(b)))
		both := conflict.ParseLines(text)
		require.Empty(t, conflict.Missing(both, into))
		require.Empty(t, conflict.Missing(both, from))
		requireCallsBeforeResults(t, text)

		var olds, news int
		for _, change := range conflict.Diff(into, from) {
			if change.Op != conflict.Add {
				require.Equal(t, olds, change.Old)
				olds++
			}
			if change.Op != conflict.Remove {
				require.Equal(t, news, change.New)
				news++
			}
		}
		require.Equal(t, []int{len(into), len(from)}, []int{olds, news})
	})
}

func FuzzDocument(f *testing.F) {
	f.Add(`{"a":1,"l":[{"id":1}]}`, "{\r\n \"a\": 2,\r\n \"l\": [{\"id\":1,\"x\":[]}]\r\n}", `{"b":{},"l":[{"id":1,"y":2},{}]}`)
	f.Add(`[{"role":"user"}]`, `[ {"role":"user"} , {"role":"tool"} ]`, `[]`)
	f.Add(`{"a":NaN}`, `{"a":NaN,"b":1}`, `{"a":-Infinity}`)
	f.Add(``, `{"a":1,"a":2}`, `{"a":[{}]}`)
	f.Fuzz(func(t *testing.T, base, current, submitted string) {
		out := conflict.MergeDocument([]byte(base), []byte(current), []byte(submitted))
		if !out.Parsed {
			require.Equal(t, submitted, string(out.Merged))
			return
		}
		if json.Valid([]byte(current)) && json.Valid([]byte(submitted)) && utf8.ValidString(current+submitted) {
			require.True(t, json.Valid(out.Merged), "%s", out.Merged)
		}
		if current != "" && base != current {
			stale := conflict.MergeDocument([]byte(submitted), out.Merged, []byte(submitted))
			require.Equal(t, string(out.Merged), string(stale.Merged), "saving again changed the file")
			require.False(t, stale.Clash)
		}
	})
}
