package mediator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// messageList is the messages of one version, read on demand.
type messageList interface {
	Len() int
	// Line returns a message without its newline.
	Line(i int) ([]byte, error)
}

// maxIndented bounds the documents that are shown one key to a line.
const maxIndented = 16 << 20

func (m *Mediator) messagesOf(e edition) (messageList, error) {
	if e.session != "" {
		return m.replay(e)
	}
	if strings.EqualFold(path.Ext(e.path), ".json") && e.size <= maxIndented {
		text, err := m.store.ReadRange(e.whole, 0, e.size)
		if err != nil {
			return nil, err
		}
		var indented bytes.Buffer
		if json.Indent(&indented, bytes.TrimSpace(bytes.TrimPrefix(text, []byte(conflict.ByteOrderMark))), "", "  ") == nil {
			return documentLines(bytes.Split(indented.Bytes(), []byte{'\n'})), nil
		}
	}
	index, err := m.indexOf(e)
	return storedLines{m.store, e.whole, e.size, index.before(e.size)}, err
}

// documentLines is a document laid out afresh, so that versions compare by key
// however they were indented.
type documentLines [][]byte

func (d documentLines) Len() int                   { return len(d) }
func (d documentLines) Line(i int) ([]byte, error) { return d[i], nil }

// lineIndex says where the messages of a run lie, up to size. A run only grows,
// so one index serves all its versions, and is extended rather than made again.
type lineIndex struct {
	size  int64
	spans []lineSpan
}

type lineSpan struct{ from, to int64 }

func (x lineIndex) weight() int { return 16 * cap(x.spans) }

// before returns the messages that begin before an offset.
func (x lineIndex) before(offset int64) []lineSpan {
	n, _ := slices.BinarySearchFunc(x.spans, offset, func(s lineSpan, at int64) int { return cmp.Compare(s.from, at) })
	return x.spans[:n]
}

func (m *Mediator) indexOf(e edition) (lineIndex, error) {
	key := e.key()
	key.size = 0
	index, _ := m.past.indexes.Get(key)
	if index.size >= e.size {
		return index, nil
	}
	// The last line may have gone on since.
	var start int64
	spans := slices.Clone(index.spans)
	if last := len(spans) - 1; last >= 0 {
		start, spans = spans[last].from, spans[:last]
	}
	blank, buf := true, make([]byte, min(e.size-start, 1<<20))
	for offset := start; offset < e.size; {
		n, err := m.store.ReadAt(e.whole, buf[:min(int64(len(buf)), e.size-offset)], offset)
		if err != nil {
			return lineIndex{}, err
		}
		for part := range bytes.Lines(buf[:n]) {
			text, ends := bytes.CutSuffix(part, []byte{'\n'})
			end := offset + int64(len(text))
			if offset == 0 {
				text = bytes.TrimPrefix(text, []byte(conflict.ByteOrderMark))
			}
			blank, offset = blank && len(bytes.TrimSpace(text)) == 0, offset+int64(len(part))
			if !blank && (ends || offset == e.size) {
				spans = append(spans, lineSpan{start, end})
			}
			if ends {
				blank, start = true, offset
			}
		}
		if len(spans) > maxMergeLines {
			return lineIndex{}, fmt.Errorf("%s has over %d lines, too many to show by message; read it from .mount/history", e.path, maxMergeLines)
		}
	}
	index = lineIndex{e.size, spans}
	m.past.indexes.Put(key, index)
	return index, nil
}

// storedLines is the messages in the first size bytes of some content.
type storedLines struct {
	store   *store.Store
	content store.Content
	size    int64
	spans   []lineSpan
}

func (s storedLines) Len() int { return len(s.spans) }

// Line cuts short a line that is too long to be merged.
func (s storedLines) Line(i int) ([]byte, error) {
	span := s.spans[i]
	return s.store.ReadRange(s.content, span.from, min(span.to, s.size, span.from+maxMergeLineSize))
}

// Messages implements api.History.
func (m *Mediator) Messages(ctx context.Context, req api.MessagesRequest) (list api.List[api.Message], err error) {
	defer m.holdContent()()
	e, err := m.findEdition(req.Version)
	if err != nil {
		return list, err
	}
	messages, err := m.messagesOf(e)
	if err != nil {
		return list, err
	}
	from, to := req.Bounds(messages.Len())
	list = api.List[api.Message]{Items: make([]api.Message, to-from), Total: messages.Len()}
	for i := from; i < to && err == nil; i++ {
		list.Items[i-from], err = describeMessage(messages, i)
		err = cmp.Or(err, ctx.Err())
	}
	return list, err
}

func describeMessage(messages messageList, index int) (api.Message, error) {
	raw, err := messages.Line(index)
	if err != nil {
		return api.Message{}, err
	}
	described := conflict.Describe(raw)
	if _, isDocument := messages.(documentLines); isDocument {
		described = conflict.Message{Text: string(raw)}
	}
	parts := []string{described.Text}
	for _, call := range described.Calls {
		parts = append(parts, fmt.Sprintf("calls %s %s", call.Name, call.Arguments))
	}
	for _, result := range described.Results {
		parts = append(parts, result.Text)
	}
	text := strings.Join(slices.Compact(slices.DeleteFunc(parts, func(part string) bool { return part == "" })), "\n")
	message := api.Message{Index: index, ID: described.ID, Role: described.Role, Text: text, Size: int64(len(raw))}
	if message.Truncated = len(text) > api.MaxText; message.Truncated {
		end := api.MaxText
		for end > api.MaxText-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		message.Text = strings.Clone(text[:end])
	}
	return message, nil
}
