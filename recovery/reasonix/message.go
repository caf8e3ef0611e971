package reasonix

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	roleSystem    = "system"
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "tool"
)

// message has the fields that every Reasonix knows. A sessions-v4 log with one
// field more in one message no longer opens.
type message struct {
	Role      string     `json:"role"`
	ID        string     `json:"id,omitempty"`
	Content   string     `json:"content,omitempty"`
	Images    []string   `json:"images,omitempty"`
	Reasoning string     `json:"reasoning_content,omitempty"`
	Calls     []toolCall `json:"tool_calls,omitempty"`
	Answers   string     `json:"tool_call_id,omitempty"`
	Name      string     `json:"name,omitempty"`
	Origin    string     `json:"origin,omitempty"`
	LocalOnly bool       `json:"local_only,omitempty"` // never sent to the model
	CreatedAt int64      `json:"createdAt,omitempty"`
}

type toolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// native returns the message of a line that an event log can take as it is.
func native(text []byte) (m message, ok bool) {
	if json.Unmarshal(text, &m) != nil || !slices.Contains([]string{roleSystem, roleUser, roleAssistant, roleTool}, m.Role) {
		return m, false
	}
	unnamed := slices.ContainsFunc(m.Calls, func(c toolCall) bool { return c.Name == "" })
	return m, !unnamed && (m.Role != roleTool || m.Answers != "")
}

// bodyOf returns the object of a line that holds its role.
func bodyOf(text []byte) gjson.Result {
	top := gjson.ParseBytes(text)
	for _, body := range []gjson.Result{top, top.Get("message"), top.Get("payload")} {
		if body.Get("role").Str != "" {
			return body
		}
	}
	return top
}

// translate returns what a line of any agent's says, in Reasonix's terms. Tool
// results on a user's line become messages of their own.
func translate(text []byte) ([]message, error) {
	if m, ok := native(text); ok {
		return []message{m}, nil
	}
	if !isObject(text) {
		return nil, fmt.Errorf("%w: it is no JSON object", ErrNotMessage)
	}
	body := bodyOf(text)
	m := message{
		Role: body.Get("role").Str, Name: first(body, "name", "toolName").Str, Reasoning: body.Get("reasoning_content").Str,
		Answers: first(body, "tool_call_id", "toolCallId", "call_id").Str,
	}
	switch m.Role {
	case roleSystem, roleUser, roleAssistant, roleTool:
	case "developer":
		m.Role = roleSystem
	case "toolResult":
		m.Role = roleTool
	default:
		return nil, fmt.Errorf("%w: its role is %.20q", ErrNotMessage, m.Role)
	}
	for _, call := range body.Get("tool_calls").Array() {
		m.Calls = append(m.Calls, callOf(call))
	}
	results, err := m.fill(body.Get("content"))
	if err != nil || (len(results) > 0 && m.Content == "" && len(m.Calls)+len(m.Images) == 0) {
		return results, err
	}
	return append(results, m), nil
}

// fill takes a content that is a string or a list of blocks.
func (m *message) fill(content gjson.Result) (results []message, err error) {
	var texts []string
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; {
		case !block.IsObject():
			texts = append(texts, block.String())
		case block.Get("text").Exists():
			texts = append(texts, block.Get("text").String())
		case kind == "thinking":
			m.Reasoning += block.Get("thinking").Str
		case kind == "tool_use" || kind == "toolCall":
			m.Calls = append(m.Calls, callOf(block))
		case kind == "image_url":
			m.Images = append(m.Images, first(block, "image_url.url", "image_url").Str)
		case kind == "tool_result" && m.Role != roleTool:
			result := message{Role: roleTool, Answers: block.Get("tool_use_id").Str}
			if _, err := result.fill(block.Get("content")); err != nil {
				return nil, err
			}
			results = append(results, result)
		default:
			return nil, fmt.Errorf("%w: it holds a block of type %.20q", ErrNotMessage, kind)
		}
	}
	m.Content = strings.Join(texts, "\n")
	return results, nil
}

func callOf(call gjson.Result) toolCall {
	return toolCall{
		ID:        first(call, "id", "call_id").Str,
		Name:      first(call, "name", "function.name").Str,
		Arguments: cmp.Or(first(call, "arguments", "function.arguments", "input").String(), "{}"),
	}
}

func first(object gjson.Result, paths ...string) gjson.Result {
	for _, p := range paths {
		if value := object.Get(p); value.Exists() {
			return value
		}
	}
	return gjson.Result{}
}
