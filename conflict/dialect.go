package conflict

import (
	"cmp"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "tool"
)

// envelope is a message with the differences between agents taken out. This
// file knows how they spell roles, ids and tool use.
type envelope struct {
	id, role       string
	linked         bool   // it has a field that names its parent
	wrapper        string // the key that holds the role, or "" at the top
	content        gjson.Result
	calls, results []toolUse
}

// toolUse is one tool call or one result.
type toolUse struct {
	id, name string
	body     gjson.Result // the arguments or the output
}

// fields are the members of one JSON object that some dialect gives a meaning.
type fields struct {
	id, uuid, role, kind, name, callID string
	linked                             bool
	content, toolCalls, body           gjson.Result
	message, payload                   gjson.Result
	call, response                     gjson.Result
}

func readFields(object gjson.Result) (f fields) {
	if !object.IsObject() {
		return f
	}
	for key, value := range object.ForEach {
		switch key.Str {
		case "id":
			f.id = identifier(value)
		case "uuid":
			f.uuid = identifier(value)
		case "role":
			f.role = value.Str
		case "type":
			f.kind = value.Str
		case "name", "toolName":
			f.name = value.Str
		case "tool_call_id", "tool_use_id", "toolCallId", "call_id":
			f.callID = cmp.Or(identifier(value), f.callID)
		case "parentUuid", "parentId":
			f.linked = true
		case "content", "parts":
			f.content = value
		case "tool_calls", "toolCalls":
			f.toolCalls = value
		case "arguments", "input", "args", "output", "result", "response":
			f.body = value
		case "message":
			f.message = value
		case "payload":
			f.payload = value
		case "function", "functionCall":
			f.call = value
		case "functionResponse":
			f.response = value
		}
	}
	return f
}

// identifier keeps a number as written: as a float, long ids would collide.
func identifier(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

// readEnvelope reads a well-formed JSON value.
func readEnvelope(text string) envelope {
	f := readFields(gjson.Parse(text))
	e := envelope{id: cmp.Or(f.uuid, f.id), linked: f.linked}
	switch {
	case f.role != "":
	case f.message.IsObject():
		f, e.wrapper = readFields(f.message), "message"
	case f.payload.IsObject():
		f, e.wrapper = readFields(f.payload), "payload"
	}
	e.role, e.content = commonRole(f.role), f.content
	switch {
	case e.role == "":
		e.readItem(f)
	case e.role != roleAssistant && f.callID != "":
		e.results = append(e.results, f.asResult())
	default:
		e.readBlocks(f)
	}
	return e
}

func commonRole(role string) string {
	switch role = strings.ToLower(role); role {
	case "human":
		return roleUser
	case "model", "ai":
		return roleAssistant
	case "toolresult", "function":
		return roleTool
	default:
		return role
	}
}

// readItem reads the items of OpenAI's Responses API, which have a type in
// place of a role.
func (e *envelope) readItem(f fields) {
	switch {
	case f.callID != "" && strings.HasSuffix(f.kind, "_call"):
		e.role, e.calls = roleAssistant, []toolUse{{f.callID, f.name, f.body}}
	case f.callID != "" && strings.HasSuffix(f.kind, "_call_output"):
		e.role, e.results = roleTool, []toolUse{f.asResult()}
	case f.kind == "reasoning" && e.wrapper == "payload":
		e.role = roleAssistant
	}
}

// readBlocks finds tool use in a list of calls and among the blocks of the content.
func (e *envelope) readBlocks(f fields) {
	for _, call := range elements(f.toolCalls) {
		e.calls = append(e.calls, readFields(call).asCall())
	}
	for _, block := range elements(f.content) {
		switch b := readFields(block); {
		case b.isCall():
			e.calls = append(e.calls, b.asCall())
		case b.isResult():
			e.results = append(e.results, b.asResult())
		}
	}
	if e.role == roleTool && len(e.results) == 0 {
		e.results = append(e.results, f.asResult())
	}
}

func (f fields) isCall() bool {
	return f.kind == "tool_use" || f.kind == "toolCall" || f.kind == "tool-call" || f.call.IsObject()
}

func (f fields) isResult() bool {
	return f.kind == "tool_result" || f.kind == "tool-result" || f.response.IsObject()
}

// asCall falls back on the tool's name where a dialect gives calls no ids.
func (f fields) asCall() toolUse {
	id := cmp.Or(f.callID, f.id)
	if f.call.IsObject() {
		f = readFields(f.call)
	}
	return toolUse{cmp.Or(id, f.id, f.name), f.name, f.body}
}

func (f fields) asResult() toolUse {
	id := cmp.Or(f.callID, f.name)
	if f.response.IsObject() {
		f = readFields(f.response)
		id = cmp.Or(f.id, f.name)
	}
	if f.content.Exists() {
		return toolUse{id, f.name, f.content}
	}
	return toolUse{id, f.name, f.body}
}

// elements iterates over an array, and over nothing for any other value.
func elements(value gjson.Result) iter.Seq2[gjson.Result, gjson.Result] {
	if !value.IsArray() {
		value = gjson.Result{}
	}
	return value.ForEach
}
