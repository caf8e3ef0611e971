package conflict_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/conflict"
)

func TestDocumentCases(t *testing.T) {
	separator := regexp.MustCompile(`(?m)^--.*\n`)
	for _, c := range readCases(t, "documents/*.txt") {
		t.Run(c.title, func(t *testing.T) {
			for _, save := range []func(string) string{
				func(text string) string { return text + "\n" },
				func(text string) string { return text },
				func(text string) string { return conflict.ByteOrderMark + strings.ReplaceAll(text+"\n", "\n", "\r\n") },
			} {
				var versions [][]byte
				for _, text := range separator.Split(c.body, -1) {
					versions = append(versions, []byte(save(strings.TrimSpace(text))))
				}
				require.Len(t, versions, 4)
				out := conflict.MergeDocument(versions[0], versions[1], versions[2])
				assert.Equal(t, string(versions[3]), string(out.Merged))
				assert.Equal(t, strings.Contains(c.body, "-- clash"), out.Clash)
			}
		})
	}
}

func TestDocumentSavedOnTheCurrentVersionIsVerbatim(t *testing.T) {
	for submitted, parses := range map[string]bool{"{ \"b\":1,\n\"a\":1 }": true, "{half": false, "": false} {
		out := conflict.MergeDocument([]byte(`{"a":1}`), []byte(`{"a":1}`), []byte(submitted))
		assert.Equal(t, conflict.DocumentOutcome{Merged: []byte(submitted), Parsed: parses}, out)
	}
}

func TestDocumentKeepsTheFilesLineEndings(t *testing.T) {
	out := conflict.MergeDocument([]byte("{\r\n \"a\": 1\r\n}"), []byte("{\r\n \"a\": 2\r\n}"), []byte("{\n \"a\": 1,\n \"b\": [\n  1\n ]\n}\n"))
	assert.Equal(t, "{\r\n \"a\": 2,\r\n \"b\": [\r\n  1\r\n ]\r\n}", string(out.Merged))
}

func TestDeepDocumentsKeepBothSides(t *testing.T) {
	nest := func(depth int, inner string) []byte {
		return []byte(strings.Repeat(`{"k":`, depth) + inner + strings.Repeat("}", depth))
	}
	for depth, parsed := range map[int]bool{32: true, conflict.MaxDepth: false, 1 << 20: false} {
		out := conflict.MergeDocument(nest(depth, `{}`), nest(depth, `{"a":1}`), nest(depth, `{"b":1}`))
		assert.Equal(t, conflict.DocumentOutcome{Merged: nest(depth, `{"b":1}`), Clash: true, Parsed: parsed}, out, depth)
	}
	out := conflict.MergeDocument(nest(31, `{}`), nest(31, `{"a":1}`), nest(31, `{"b":1}`))
	assert.Equal(t, string(nest(31, `{"a":1,"b":1}`)), string(out.Merged))
}

func TestDerivesFrom(t *testing.T) {
	own, other := `{"a":1,"b":1,"l":[{"x":1}]}`, `{"a":2,"b":1,"l":[{"x":1},{"x":1}]}`
	for submitted, want := range map[string]bool{
		`{"a":1,"b":2,"l":[{"x":1}]}`:                 false,
		`{"a":3,"b":1,"l":[{"x":1}]}`:                 false,
		`{"a":2,"b":2,"l":[{"x":1},{"x":1}]}`:         true,
		`{"a":3,"b":1,"l":[{"x":1},{"x":1},{"y":1}]}`: true,
		`not JSON`: false,
	} {
		assert.Equal(t, want, conflict.DerivesFrom([]byte(submitted), []byte(other), []byte(own)), submitted)
	}
}
