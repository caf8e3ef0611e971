package transcript

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Message is one line of a transcript, in Reasonix's dialect.
type Message struct {
	ID         string     `json:"id,omitempty"`
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

// ToolCall is an assistant's request to run a tool.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Line returns the message as JSON with its newline.
func (m Message) Line() string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(m); err != nil {
		panic(err) // a struct of strings always encodes
	}
	return line.String()
}

// User returns a user's line with no id.
func User(text string) string { return Message{Role: "user", Content: text}.Line() }

// Assistant returns an assistant's line with no id.
func Assistant(text string) string { return Message{Role: "assistant", Content: text}.Line() }

// Call returns an assistant's line that calls a tool.
func Call(id string) string {
	call := ToolCall{ID: id, Name: "bash", Arguments: `{"command":"make"}`}
	return Message{Role: "assistant", ToolCalls: []ToolCall{call}}.Line()
}

// Result returns the line that answers [Call].
func Result(id, text string) string {
	return Message{Role: "tool", Content: text, ToolCallID: id}.Line()
}

// Turn returns a short finished turn: a question and its answer.
func Turn(topic string) string { return User(topic+"?") + Assistant(topic+".") }

// Lines splits text after each newline.
func Lines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, line)
	}
	return lines
}

// Whole reports whether text is nothing but complete JSON lines.
func Whole(text string) bool {
	for line := range strings.Lines(text) {
		if !strings.HasSuffix(line, "}\n") || !gjson.Valid(line) {
			return false
		}
	}
	return true
}

// Tags returns the first word of each line's content. An [Author] names its
// lines there, so two transcripts can be compared in a readable form.
func Tags(text string) []string {
	var tags []string
	for line := range strings.Lines(text) {
		tag, _, _ := strings.Cut(gjson.Get(line, "content").Str, " ")
		tags = append(tags, tag)
	}
	return tags
}
