package transcript

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/zeebo/xxh3"
)

// An Author writes one writer's side of a conversation. The same seed and name
// give the same text, and no two lines are equal.
type Author struct {
	// OmitIDs leaves the "id" field out, as older agents do.
	OmitIDs bool

	name   string
	turns  int
	random *rand.Rand
}

// NewAuthor returns an author whose lines are tagged "name/turn.line".
func NewAuthor(seed uint64, name string) *Author {
	return &Author{name: name, random: rand.New(rand.NewPCG(seed, xxh3.HashString(name)))}
}

// Turn returns the lines of the next turn, about 2 KB in all: a question, up
// to two tool calls with their results, and an answer.
func (a *Author) Turn() []string {
	messages := []Message{{Role: "user", Content: a.prose(40 + a.random.IntN(200))}}
	for range a.random.IntN(3) {
		call := ToolCall{ID: "call_" + a.hex(), Name: "read_file", Arguments: `{"path":"` + a.path() + `"}`}
		messages = append(messages,
			Message{Role: "assistant", Content: a.prose(60), ToolCalls: []ToolCall{call}},
			Message{Role: "tool", Content: a.code(100 + a.random.IntN(1400)), ToolCallID: call.ID})
	}
	return a.lines(append(messages, Message{Role: "assistant", Content: a.prose(100 + a.random.IntN(700))}))
}

// TurnText returns the next turn as one string.
func (a *Author) TurnText() string { return strings.Join(a.Turn(), "") }

// Line returns a turn that is one user message of about size bytes.
func (a *Author) Line(size int) string {
	const envelope = 64
	return a.lines([]Message{{Role: "user", Content: a.prose(size - envelope)}})[0]
}

// Session returns whole turns that add up to at least size bytes.
func (a *Author) Session(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(a.TurnText())
	}
	return text.String()
}

// WriteSession streams whole turns that add up to at least size bytes, fast
// enough for gigabytes: it repeats a few megabytes with new ids and tags, so
// that still no two lines are equal.
func (a *Author) WriteSession(w io.Writer, size int64) error {
	const blockSize = 2 << 20
	block := a.Session(int(min(size, blockSize)))
	for size > 0 {
		text, mark := block, a.hex()[:8]
		for _, field := range []string{`{"id":"`, `"tool_call_id":"`, `"content":"`} {
			text = strings.ReplaceAll(text, field, field+mark)
		}
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		size -= int64(len(text))
	}
	return nil
}

func (a *Author) lines(messages []Message) []string {
	a.turns++
	lines := make([]string, len(messages))
	for i, message := range messages {
		message.Content = fmt.Sprintf("%s/%d.%d %s", a.name, a.turns, i+1, message.Content)
		if id := a.hex(); !a.OmitIDs {
			message.ID = id
		}
		lines[i] = message.Line()
	}
	return lines
}

func (a *Author) prose(size int) string {
	var text strings.Builder
	for text.Len() < size {
		switch a.random.IntN(40) {
		case 0:
			text.WriteString("`" + a.path() + "`")
		case 1:
			text.WriteString(a.pick(chinese))
		case 2, 3, 4:
			text.WriteString(a.pick(words) + ".")
		default:
			text.WriteString(a.pick(words))
		}
		text.WriteByte(' ')
	}
	return text.String()
}

func (a *Author) code(size int) string {
	var text strings.Builder
	for number := a.random.IntN(400); text.Len() < size; number++ {
		fmt.Fprintf(&text, "%d\t", number)
		fmt.Fprintf(&text, a.pick(statements), a.pick(names), a.pick(names), a.pick(names))
	}
	return text.String()
}

func (a *Author) path() string {
	return "internal/" + a.pick(names) + "/" + a.pick(names) + ".go"
}

func (a *Author) hex() string { return fmt.Sprintf("%016x", a.random.Uint64()) }

// pick favours the start of a list, as language favours its common words.
func (a *Author) pick(list []string) string {
	return list[a.random.IntN(1+a.random.IntN(len(list)))]
}
