package conflict

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// UserMessage returns a line, with its line ending, in which the user says
// text. It is written in the dialect of like, the transcript that it will be
// appended to; the last turn of that is enough. Where the dialect has them, it
// gets a new id and the last message as its parent.
func UserMessage(like []byte, text string) []byte {
	n := note{text: quote(text), seed: xxh3.Hash128(append([]byte(text), like...))}
	model, ending := `{"role":"user","content":""}`, "\n"
	var modelLine Line
	for _, raw := range slices.Backward(slices.Collect(bytes.Lines(like))) {
		line := ParseLine(raw)
		body, _ := unframe(string(raw))
		if record := gjson.Parse(body); line.Valid() {
			n.ordinal = max(n.ordinal, record.Get("ordinal").Int()+1)
			// Records about the session have ids too, but are nobody's parent.
			linked := record.Get("parentUuid").Exists() || record.Get("parentId").Exists()
			if line.id != 0 && !n.last.Exists() && (linked || line.HasRole()) {
				n.last = record
			}
		}
		if line.is(endsInCR) {
			ending = "\r\n"
		}
		if line.StartsTurn() || line.HasRole() && !modelLine.HasRole() {
			model, modelLine = body, line
		}
		if line.StartsTurn() {
			break
		}
	}
	return []byte(n.imitate(gjson.Parse(model), readEnvelope(model).wrapper) + ending)
}

// note is a user message in the making.
type note struct {
	text string       // as a JSON string
	last gjson.Result // the last message that has an id
	seed xxh3.Uint128 // for the new id
	// ordinal is the next number of a line. Codex will not resume a file whose last has none.
	ordinal int64
}

// imitate rebuilds a message with the note's content. It keeps only the fields
// that place a message in its session. wrapper names the member that holds the
// role, or is empty if the model holds it itself.
func (n note) imitate(model gjson.Result, wrapper string) string {
	var members []string
	add := func(key, value string) { members = append(members, quote(key)+":"+value) }
	content := "content"
	for key, value := range model.ForEach {
		switch key.Str {
		case "id", "uuid":
			add(key.Str, n.newID(value, n.last.Get(key.Str)))
		case "parentUuid":
			add(key.Str, cmp.Or(n.last.Get("uuid").Raw, "null"))
		case "parentId":
			add(key.Str, cmp.Or(n.last.Get("id").Raw, "null"))
		case "ordinal":
			add(key.Str, strconv.FormatInt(n.ordinal, 10))
		case "type":
			add(key.Str, quote(userType(value.Str, wrapper)))
		case "timestamp":
			add(key.Str, sameKindOr(n.last.Get(key.Str), value).Raw)
		case "sessionId", "cwd", "version", "gitBranch", "userType", "isSidechain":
			add(key.Str, value.Raw)
		case "parts":
			content = key.Str
		}
	}
	if wrapper != "" {
		add(wrapper, n.imitate(model.Get(wrapper), ""))
	} else {
		add("role", quote(roleUser))
		add(content, n.content(model, content))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func userType(kind, wrapper string) string {
	switch {
	case kind == roleAssistant || kind == "system" || kind == "tool_result":
		return roleUser
	case wrapper == "" && kind != roleUser:
		return "message"
	default:
		return kind
	}
}

func sameKindOr(value, fallback gjson.Result) gjson.Result {
	if value.Exists() && value.Type == fallback.Type {
		return value
	}
	return fallback
}

func (n note) content(model gjson.Result, key string) string {
	switch blocks := model.Get(key); {
	case key == "parts":
		return `[{"text":` + n.text + `}]`
	case strings.HasSuffix(blocks.Get("0.type").Str, "put_text"), model.Get("call_id").Exists():
		return `[{"type":"input_text","text":` + n.text + `}]`
	case blocks.IsArray():
		return `[{"type":"text","text":` + n.text + `}]`
	default:
		return n.text
	}
}

// newID makes an id of the same form as the model's: a number, a UUID or hex digits.
func (n note) newID(model, last gjson.Result) string {
	digits := fmt.Sprintf("%016x%016x", n.seed.Hi, n.seed.Lo)
	switch {
	case model.Type == gjson.Number:
		return strconv.FormatInt(max(model.Int(), last.Int())+1, 10)
	case len(model.Str) == 36:
		return quote(digits[:8] + "-" + digits[8:12] + "-4" + digits[13:16] + "-8" + digits[17:20] + "-" + digits[20:])
	default:
		return quote(digits[:min(max(len(model.Str), 8), len(digits))])
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
