package conflict

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// Message is a line as a person reads it. Its strings are the writer's own
// text: escape them before they go to a terminal or a page.
type Message struct {
	// Role is "user", "assistant", "tool", "system" or the agent's own word
	// for another role. It is empty if the line has none.
	Role string `json:"role,omitempty"`
	ID   string `json:"id,omitempty"`
	// Text is what was said. For a line without a role it is the line itself.
	Text    string       `json:"text"`
	Calls   []ToolCall   `json:"calls,omitempty"`
	Results []ToolResult `json:"results,omitempty"`
}

// ToolCall is a request to run a tool.
type ToolCall struct {
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
}

// ToolResult answers the call with the same ID.
type ToolResult struct {
	ID   string `json:"id,omitempty"`
	Text string `json:"text"`
}

// Describe reads one line in any known dialect.
func Describe(raw []byte) Message {
	text, _ := unframe(string(raw))
	if _, syntax := scan(text); syntax != wellFormed {
		return Message{Text: text}
	}
	e := readEnvelope(text)
	if e.role == "" {
		return Message{ID: e.id, Text: text}
	}
	m := Message{Role: e.role, ID: e.id}
	for _, call := range e.calls {
		m.Calls = append(m.Calls, ToolCall{call.id, call.name, call.body.String()})
	}
	for _, result := range e.results {
		m.Results = append(m.Results, ToolResult{result.id, readable(result.body)})
	}
	// Where the content is the result, it is given once, as the result.
	if len(e.results) != 1 || e.results[0].body.Raw != e.content.Raw {
		m.Text = readable(e.content)
	}
	if len(m.Results) > 0 && m.Text == "" {
		m.Role = roleTool
	}
	return m
}

// readable gives the text of a string or of a list of blocks. Blocks of tool
// use are left out, and others without text, such as images, show their type.
func readable(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var parts []string
	for _, block := range content.ForEach {
		f := readFields(block)
		switch text := cmp.Or(block.Str, block.Get("text").Str); {
		case text != "":
			parts = append(parts, text)
		case f.isCall() || f.isResult() || f.kind == "text":
		case f.kind != "":
			parts = append(parts, "["+f.kind+"]")
		default:
			parts = append(parts, block.Raw)
		}
	}
	return strings.Join(parts, "\n")
}
