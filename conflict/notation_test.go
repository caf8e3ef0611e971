package conflict_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"reasonix-mount/conflict"
)

// Tests write transcripts as words:
//
//	q?  a!  sys   a user, an assistant and a system message
//	m  A  B2      any other word is a whole turn: m? m!
//	call1         a tool call; call12 makes calls 1 and 2
//	result1       the result of call 1
//	-x            a line without a role
//	_             a blank line
//	n'  a!''      edited: the same id with other text (in a turn, the answer)
//	go?/2         the same text as go? under another id
//	a!~           the same message, spelled as another JSON encoder would

// dialect writes messages as one agent does. In its templates $ID is the id
// member, $TEXT the text, $N the number of a call and $CALLS the list of calls.
type dialect struct{ name, idKey, said, calling, call, result string }

var dialects = []dialect{
	{"reasonix", "id",
		`{$ID"role":"$ROLE","content":"$TEXT"}`,
		`{$ID"role":"assistant","content":"$TEXT","tool_calls":[$CALLS]}`,
		`{"id":"c$N","name":"bash","arguments":"{}"}`,
		`{$ID"role":"tool","tool_call_id":"c$N","content":"$TEXT"}`},
	{"claude", "uuid",
		`{$ID"parentUuid":null,"type":"$ROLE","message":{"role":"$ROLE","content":"$TEXT"}}`,
		`{$ID"parentUuid":null,"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"$TEXT"},$CALLS]}}`,
		`{"type":"tool_use","id":"c$N","name":"bash","input":{}}`,
		`{$ID"parentUuid":null,"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c$N","content":"$TEXT"}]}}`},
	{"pi", "id",
		`{$ID"type":"message","parentId":null,"message":{"role":"$ROLE","content":[{"type":"text","text":"$TEXT"}]}}`,
		`{$ID"type":"message","parentId":null,"message":{"role":"assistant","content":[{"type":"text","text":"$TEXT"},$CALLS]}}`,
		`{"type":"toolCall","id":"c$N","name":"bash","arguments":{}}`,
		`{$ID"type":"message","parentId":null,"message":{"role":"toolResult","toolCallId":"c$N","content":[{"type":"text","text":"$TEXT"}]}}`},
	{"codex", "id",
		`{$ID"type":"response_item","payload":{"type":"message","role":"$ROLE","content":[{"type":"input_text","text":"$TEXT"}]}}`,
		`{$ID"type":"response_item","payload":{"type":"function_call","note":"$TEXT",$CALLS}}`,
		`"call_id":"c$N","name":"bash","arguments":"{}"`,
		`{$ID"type":"response_item","payload":{"type":"function_call_output","call_id":"c$N","output":"$TEXT"}}`},
}

// spelling is one way to turn words into a file.
type spelling struct {
	dialect
	ids    bool
	ending string
}

var (
	plain   = spelling{dialects[0], false, "\n"}
	withIDs = spelling{dialects[0], true, "\n"}
)

func (s spelling) String() string { return fmt.Sprintf("%s ids=%t %q", s.name, s.ids, s.ending) }

func spellings() (all []spelling) {
	for _, d := range dialects {
		all = append(all, spelling{d, false, "\n"}, spelling{d, true, "\n"})
	}
	return append(all, spelling{dialects[0], false, "\r\n"})
}

var wordParts = regexp.MustCompile(`^([^'/~]+)('*)(/[\w@]+)?(~?)$`)

type spelledWord struct {
	dialect, ending string
	ids             bool
	word            string
}

// spelled caches lines, which the simulations would otherwise spend their time on.
var spelled = map[spelledWord]string{}

func (s spelling) text(words string) []byte {
	var text []byte
	for word := range strings.FieldsSeq(words) {
		key := spelledWord{s.name, s.ending, s.ids, word}
		if spelled[key] == "" {
			spelled[key] = s.word(word)
		}
		text = append(text, spelled[key]...)
	}
	return text
}

func (s spelling) lines(words string) []conflict.Line { return conflict.ParseLines(s.text(words)) }

func (s spelling) word(word string) string {
	parts := wordParts.FindStringSubmatch(word)
	name, edits, variant, respelled := parts[1], parts[2], parts[3], parts[4]
	template, role := s.said, ""
	var calls []string
	switch {
	case name == "_":
		return s.ending
	case strings.HasPrefix(name, "-"):
		template = `{$ID"event":"$TEXT"}`
	case strings.HasSuffix(name, "?"):
		role = "user"
	case strings.HasSuffix(name, "!"):
		role = "assistant"
	case strings.HasPrefix(name, "sys"):
		role = "system"
	case strings.HasPrefix(name, "call"):
		template = s.calling
		for _, n := range strings.TrimPrefix(name, "call") {
			calls = append(calls, strings.ReplaceAll(s.call, "$N", string(n)))
		}
	case strings.HasPrefix(name, "result"):
		template = strings.ReplaceAll(s.result, "$N", strings.TrimPrefix(name, "result"))
	default:
		return s.word(name+"?"+variant+respelled) + s.word(name+"!"+edits+variant+respelled)
	}
	id := ""
	if s.ids {
		id = fmt.Sprintf(`"%s":"%s",`, s.idKey, name+variant)
	}
	line := strings.NewReplacer("$ID", id, "$ROLE", role, "$TEXT", name+edits, "$CALLS", strings.Join(calls, ",")).Replace(template)
	if respelled != "" {
		line = strings.NewReplacer(`":`, `": `, "?", `\u003f`).Replace(line)
	}
	return line + s.ending
}

// textCase is one case of a file in testdata: a "== title" line and the lines below it.
type textCase struct{ title, body string }

func readCases(t *testing.T, pattern string) (cases []textCase) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	require.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, block := range strings.Split("\n"+string(text), "\n== ")[1:] {
			title, body, _ := strings.Cut(block, "\n")
			cases = append(cases, textCase{title, body})
		}
	}
	require.NotEmpty(t, cases)
	return cases
}

// file plays the mediator's part: it stores versions and keeps origins.
type file struct {
	text  []byte
	lines []conflict.Line
	next  uint64
	copy  []byte // what the last save left as a recovery copy
}

type writer struct {
	views []conflict.View
	known []conflict.Line
	doubt bool
}

func (w *writer) read(f *file) { w.views = append(w.views, conflict.View{Lines: f.lines}) }

func (f *file) save(w *writer, text []byte) conflict.Outcome {
	submitted := conflict.ParseLines(text)
	out := conflict.Merge(conflict.Save{
		Current: f.lines, Submitted: submitted, Views: w.views, Known: w.known, Doubt: w.doubt, NextOrigin: f.next,
	})
	for i, origin := range out.Origins {
		submitted[i].Origin = origin
	}
	stored := pick(out.Result, f.lines, submitted)
	f.copy = join(out.Copy, f.text, text)
	f.text, f.next = join(out.Result, f.text, text), out.NextOrigin
	f.lines = conflict.ParseLines(f.text)
	for i := range f.lines {
		f.lines[i].Origin = stored[i].Origin
	}
	w.views = []conflict.View{{Lines: submitted, Submitted: true}}
	return out
}

// edit saves text as a new process that has just read the file.
func (f *file) edit(text []byte) {
	w := &writer{}
	w.read(f)
	f.save(w, text)
}

func pick[T any](result []conflict.Run, current, submitted []T) (picked []T) {
	for _, run := range result {
		picked = append(picked, [][]T{current, submitted}[run.Source][run.From:run.To]...)
	}
	return slices.Clip(picked)
}

// join makes the file that result describes, from inputs held in memory.
func join(result []conflict.Run, current, submitted []byte) []byte {
	inputs := [...][][]byte{
		conflict.FromCurrent:   slices.Collect(bytes.Lines(current)),
		conflict.FromSubmitted: slices.Collect(bytes.Lines(submitted)),
	}
	var text []byte
	for _, run := range result {
		for i, line := range inputs[run.Source][run.From:run.To] {
			if len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, '\n')
			}
			if len(text) > 0 && run.From+i == 0 {
				line = bytes.TrimPrefix(line, []byte(conflict.ByteOrderMark))
			}
			text = append(text, line...)
		}
	}
	return text
}
