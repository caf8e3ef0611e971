package conflict_test

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/conflict"
)

// TestMergeCases runs testdata/merge in every dialect, with and without ids.
// A case follows one writer, a step a line:
//
//	only ids | no-ids | DIALECT   limits the spellings
//	base WORDS        the file, which the writer has read
//	current WORDS     another process reads the file and saves this
//	read [locked | borrowed]      the writer reads the file
//	blind             the writer loses its views
//	known             the writer starts from the file without having read it
//	doubt             the caller doubts the next save
//	submitted WORDS   the writer saves
//	result WORDS      the file after that
//	copy WORDS        its recovery copy; without this step there must be none
//	rule NAME         the rule that chose the base
func TestMergeCases(t *testing.T) {
	for _, c := range readCases(t, "merge/*.txt") {
		t.Run(c.title, func(t *testing.T) {
			for _, s := range spellings() {
				runMergeCase(t, s, c.body)
			}
		})
	}
}

func runMergeCase(t *testing.T, s spelling, steps string) {
	t.Helper()
	f, w := &file{}, &writer{}
	var out conflict.Outcome
	for step := range strings.Lines(steps) {
		verb, words, _ := strings.Cut(strings.TrimSpace(step), " ")
		words = strings.TrimSpace(words)
		switch verb {
		case "", "#":
		case "only":
			if words != s.name && words != map[bool]string{true: "ids", false: "no-ids"}[s.ids] {
				return
			}
		case "base":
			f.edit(s.text(words))
			w.read(f)
		case "current":
			f.edit(s.text(words))
		case "read":
			w.views = append(w.views, conflict.View{Lines: f.lines, Locked: words == "locked", Borrowed: words == "borrowed"})
		case "blind":
			w.views = nil
		case "known":
			w.views, w.known = nil, f.lines
		case "doubt":
			w.doubt = true
		case "submitted":
			require.Empty(t, string(f.copy), "unexpected copy, %s", s)
			before := string(f.text)
			out = f.save(w, s.text(words))
			require.Equal(t, before == string(f.text), out.Unchanged, s)
		case "result":
			require.Equal(t, string(s.text(words)), string(f.text), s)
		case "copy":
			require.Equal(t, string(s.text(words)), string(f.copy), s)
			f.copy = nil
		case "rule":
			require.Equal(t, words, out.Rule.String(), s)
		default:
			require.Fail(t, "unknown step", step)
		}
	}
	require.Empty(t, string(f.copy), "unexpected copy, %s", s)
}

func TestOutcomeCountsAndOrigins(t *testing.T) {
	f, w := &file{}, &writer{}
	f.edit(withIDs.text("m n"))
	w.read(f)
	f.edit(withIDs.text("m n A"))
	old, next := f.lines, f.next

	out := f.save(w, withIDs.text("n' _ B"))
	assert.Equal(t, 3, out.Added, "the edit and turn B")
	assert.Equal(t, 3, out.Removed, "the edit and turn m")
	assert.Equal(t, 0, out.Base)
	assert.False(t, out.Verbatim)
	question := uint64(len(withIDs.word("B?")))
	assert.Equal(t, []uint64{old[2].Origin, old[3].Origin, next, next + 1, next + 1 + question}, out.Origins)
	assert.Equal(t, next+uint64(len(withIDs.text("_ B"))), out.NextOrigin)
}

func TestDroppingWhatWasOnlyReadIsReported(t *testing.T) {
	f, w := &file{}, &writer{}
	f.save(w, plain.text("m"))
	f.edit(plain.text("m A"))
	w.read(f)
	out := f.save(w, plain.text("m"))
	assert.True(t, out.Unchanged)
	assert.Equal(t, 2, out.Withheld)
}

func TestMergeCarriesBytesThrough(t *testing.T) {
	const bom = conflict.ByteOrderMark
	m, a, b := plain.word("m"), plain.word("A"), plain.word("B")
	odd := "not json \xff\n\n" + `{"role":"user","content":"` + "\u2028" + `\ud800"}` + "\r\n"
	bare := func(text string) string { return strings.TrimSuffix(text, "\n") }
	for name, c := range map[string]struct{ base, current, submitted, want string }{
		"no last newline":         {bare(m), bare(m + a), bare(m + b), bare(m + a + b)},
		"BOM":                     {bom + m, bom + m + a, bom + m + b, bom + m + a + b},
		"BOM on one side":         {bom + m, bom + m + a, m + b, bom + m + a + b},
		"BOM stays out of middle": {"", bom + a, bom + b, bom + a + b},
		"odd lines":               {m + odd, m + odd + a, m + odd + b + odd, m + odd + a + b + odd},
		"other line endings":      {m, m + a, strings.ReplaceAll(m, "\n", "\r\n") + b, m + a + b},
	} {
		f, w := &file{}, &writer{}
		f.edit([]byte(c.base))
		w.read(f)
		f.edit([]byte(c.current))
		f.save(w, []byte(c.submitted))
		assert.Equal(t, c.want, string(f.text), name)
		assert.Empty(t, f.copy, name)
	}
}

func TestLineStaysSmall(t *testing.T) {
	assert.EqualValues(t, 64, unsafe.Sizeof(conflict.Line{}))
}

func TestWritersThatCountTheirMessagesKeepBoth(t *testing.T) {
	first, theirs, mine := `{"id":1,"role":"user"}`+"\n", `{"id":2,"role":"user","content":"a"}`+"\n", `{"id":2,"role":"user","content":"b"}`+"\n"
	f, w := &file{}, &writer{}
	f.save(w, []byte(first))
	f.edit([]byte(first + theirs))
	w.read(f)
	f.save(w, []byte(first+mine))
	assert.Equal(t, first+theirs+mine, string(f.text))
	assert.Empty(t, f.copy)
}
