package conflict_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"reasonix-mount/conflict"
)

func traitsOf(raw string) string {
	line := conflict.ParseLine([]byte(raw))
	var names []string
	for _, trait := range []struct {
		name string
		has  bool
	}{
		{"bom", line.BOM()}, {"blank", line.Blank()}, {"valid", line.Valid()}, {"torn", line.Torn()}, {"role", line.HasRole()},
		{"starts", line.StartsTurn()}, {"continues", line.ContinuesTurn()}, {"terminated", line.Terminated()},
	} {
		if trait.has {
			names = append(names, trait.name)
		}
	}
	return strings.Join(names, " ")
}

func TestLineTraits(t *testing.T) {
	for _, c := range [][2]string{
		{" \r\n", "blank terminated"},
		{conflict.ByteOrderMark + `{"role":"user"}` + "\r\n", "bom valid role starts terminated"},
		{`{"role":"Human"}`, "valid role starts"},
		{`{"role":"user","tool_call_id":null,"content":"x"}`, "valid role starts"},
		{`{"role":"assistant","tool_calls":null}`, "valid role continues"},
		{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}`, "valid role continues"},
		{`{"role":"user","parts":[{"functionResponse":{"name":"ls"}}]}`, "valid role continues"},
		{`{"parentUuid":"p","message":{"role":"assistant"}}`, "valid role"},
		{`{"payload":{"type":"function_call_output","call_id":"c"}}`, "valid role continues"},
		{`{"type":"session","id":"s"}`, "valid"},
		{`{"role":7}`, "valid"},
		{`{"a":NaN,"b":-Infinity,"c":Infinity,"role":"user"}`, "valid role starts"},
		{`{"content":"\"role\":\"user\""}`, "valid"},
		{"{\"a\":\"\xff\\ud800\"}", "valid"},
		{`{"role":"user","content":"cut \`, "torn"},
		{`[1,2e`, "torn"},
		{`{"a":1}{"a":`, ""},
		{"{\"a\":\"\x00\"}", ""},
		{`[INFO] started`, ""},
		{`"open`, ""},
		{strings.Repeat("[", 10<<20), ""},
		{`{"role":"user","content":"` + strings.Repeat(`\\\"`, 3<<20) + `"}`, "valid role starts"},
	} {
		assert.Equal(t, c[1], traitsOf(c[0]), "%.80q", c[0])
	}
}

func TestSumIgnoresOnlyFraming(t *testing.T) {
	sum := func(raw string) conflict.Sum { return conflict.ParseLine([]byte(raw)).Sum }
	assert.Equal(t, sum(`{"a":1}`), sum(conflict.ByteOrderMark+`{"a":1}`+"\r\n"))
	assert.NotEqual(t, sum(`{"a":1}`), sum(`{"a": 1}`))
}

func TestSpellingIsNotContent(t *testing.T) {
	same := func(a, b string) bool {
		return len(conflict.Missing(conflict.ParseLines([]byte(a)), conflict.ParseLines([]byte(b)))) == 0
	}
	assert.True(t, same(`{"a":"中😀/<\n","b":[1,2]}`, ` { "b": [1.0, 2], "a": "\u4E2D\ud83d\ude00\/\u003c\u000a" }`))
	for _, pair := range [][2]string{
		{`[1,2]`, `[2,1]`},
		{`{"a":1,"b":2}`, `{"a":2,"b":1}`},
		{`{"a":"1"}`, `{"a":1}`},
		{`{"a":{}}`, `{"a":[]}`},
		{`[[1],2]`, `[[1,2]]`},
		{`[9007199254740993]`, `[9007199254740992]`},
		{`["\ud800"]`, `["\ud801"]`},
		{`["a b"]`, `["a  b"]`},
		{`a b`, `a  b`},
	} {
		assert.False(t, same(pair[0], pair[1]), pair)
	}
}

func TestDescribeReadsEveryDialect(t *testing.T) {
	for _, d := range dialects {
		s := spelling{d, true, "\r\n"}
		assert.Equal(t, conflict.Message{Role: "user", ID: "q?", Text: "q?"}, conflict.Describe(s.text("q?")), d.name)
		assert.Equal(t, []conflict.ToolCall{{ID: "c1", Name: "bash", Arguments: "{}"}}, conflict.Describe(s.text("call1")).Calls, d.name)
		assert.Equal(t, conflict.Message{Role: "tool", ID: "result1", Results: []conflict.ToolResult{{ID: "c1", Text: "result1"}}},
			conflict.Describe(s.text("result1")), d.name)
	}
	for raw, want := range map[string]conflict.Message{
		"plain text\n": {Text: "plain text"},
		`{"id":7}`:     {ID: "7", Text: `{"id":7}`},
		`{"role":"user","content":[{"type":"image","data":"AAAA"},{"type":"text","text":"what?"}]}`: {Role: "user", Text: "[image]\nwhat?"},
		`{"role":"assistant","content":null,"tool_calls":[{"id":"c","function":{"name":"ls","arguments":"{\"a\":1}"}}]}`: {
			Role: "assistant", Calls: []conflict.ToolCall{{ID: "c", Name: "ls", Arguments: `{"a":1}`}},
		},
		`{"role":"model","parts":[{"text":"hm"},{"functionCall":{"name":"ls","args":{}}}]}`: {
			Role: "assistant", Text: "hm", Calls: []conflict.ToolCall{{ID: "ls", Name: "ls", Arguments: "{}"}},
		},
	} {
		assert.Equal(t, want, conflict.Describe([]byte(raw)))
	}
}

func TestUserMessageFollowsTheDialect(t *testing.T) {
	for _, c := range [][2]string{
		{"", `^{"role":"user","content":"no"}\n$`},
		{`{"id":4,"role":"user","content":"q","images":[1]}` + "\r\n" + `{"id":5,"role":"assistant"}`, `^{"id":6,"role":"user","content":"no"}\r\n$`},
		{
			`{"parentUuid":null,"sessionId":"s","type":"assistant","message":{"role":"assistant","content":"a"},"uuid":"11111111-1111-4111-8111-111111111111"}`,
			`^{"parentUuid":"1{8}-[-148]+","sessionId":"s","type":"user","uuid":"[-0-9a-f]{36}","message":{"role":"user","content":"no"}}\n$`,
		},
		{
			`{"ordinal":3,"payload":{"role":"user","content":"q"}}` + "\n" + `{"ordinal":4,"payload":{"type":"token_count"}}`,
			`^{"ordinal":5,"payload":{"role":"user","content":"no"}}\n$`,
		},
		{
			`{"parentUuid":null,"uuid":"first","role":"user"}` + "\n" + `{"type":"api-request","id":"other"}`,
			`^{"parentUuid":"first","uuid":"[0-9a-f]{8}","role":"user","content":"no"}\n$`,
		},
		{
			string(spelling{dialects[2], true, "\n"}.text("q? call1")),
			`^{"id":"[0-9a-f]{8}","type":"message","parentId":"call1","message":{"role":"user","content":\[{"type":"text","text":"no"}\]}}\n$`,
		},
		{
			string(spelling{dialects[3], false, "\n"}.text("call1")),
			`^{"type":"response_item","payload":{"type":"message","role":"user","content":\[{"type":"input_text","text":"no"}\]}}\n$`,
		},
	} {
		assert.Regexp(t, c[1], string(conflict.UserMessage([]byte(c[0]), "no")))
	}
}

func TestMend(t *testing.T) {
	u, a := `{"role":"user","content":"{\"x\\"}`, `{"role":"assistant"}`
	for name, c := range map[string]struct {
		text, want string
		fragments  []string
	}{
		"fused":                  {u + a + "\r\n", u + "\r\n" + a + "\r\n", nil},
		"torn last line":         {conflict.ByteOrderMark + u + "\n" + a[:9], conflict.ByteOrderMark + u + "\n", []string{a[:9]}},
		"torn, then appended to": {a[:12] + u + a + "\n", u + "\n" + a + "\n", []string{a[:12]}},
		"torn after a colon":     {a[:8] + u + "\n", u + "\n", []string{a[:8]}},
		"torn record":            {`{"n":1{"n":2}` + "\n", `{"n":2}` + "\n", []string{`{"n":1`}},
		"torn around an object":  {`{"message":` + a + "\n", "", []string{`{"message":` + a}},
		"NUL filled":             {u + "\n\x00\x00\x00" + a + "\n\x00\x00", u + "\n" + a + "\n", nil},
		"NUL inside a line":      {u[:5] + "\x00\x00" + u[7:] + "\n" + a, a, []string{u[:5], u[7:]}},
	} {
		mended := conflict.Mend([]byte(c.text))
		assert.Equal(t, c.want, string(mended.Text), name)
		assert.Equal(t, c.fragments, mended.Fragments, name)
		assert.Positive(t, mended.Damaged, name)
	}
	for _, sound := range []string{
		u + "\r\n\nplain text\n" + a, `{"a":undefined}`, "{\n  \"a\": 1\n}\n{\n  \"a\": 2\n}\n", "\xff\xfe{\x00}\x00\n\x00",
		`{"a":1} // a comment`,
	} {
		assert.Equal(t, conflict.Mended{Text: []byte(sound)}, conflict.Mend([]byte(sound)))
	}
}
