package reasonix

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

const mainHead = "main"

// schema2Log is a graph: each message names its parent, and a head points at
// the last message of one conversation. Markers move heads and overlay messages.
type schema2Log struct {
	*eventFile
	nodes    map[string]*node
	parents  map[string]bool // some have been rotated out of the log
	heads    map[string]*head
	order    []*head
	selected string
	redacted map[string]span
}

type node struct {
	span
	parent string
}

type head struct {
	name, leaf string
	system     *place // stands in for the system message
	active     time.Time
	activeAt   int64 // the offset of the record that set active
	retired    bool
}

type schema2Head struct {
	Schema int       `json:"schema_version"`
	Type   string    `json:"type"`
	ID     string    `json:"id,omitempty"`
	Head   string    `json:"head"`
	Writer string    `json:"writer"`
	At     time.Time `json:"at"`
	Parent string    `json:"parent,omitempty"`
	To     string    `json:"to,omitempty"`
}

func replaySchema2(f *eventFile) (*Session, error) {
	l := &schema2Log{
		eventFile: f, nodes: map[string]*node{}, parents: map[string]bool{}, heads: map[string]*head{}, redacted: map[string]span{},
	}
	l.head(mainHead)
	for r, err := range f.records(2) {
		if err == nil && r.fields != nil { // Reasonix too reads on past a torn line
			err = l.apply(r)
		}
		if err != nil {
			return nil, err
		}
	}
	messages, err := l.conversation(l.current())
	return &Session{Format: Schema2, log: l, messages: messages}, err
}

func (l *schema2Log) apply(r eventRecord) error {
	ok := true
	one := func(array gjson.Result) span {
		found, whole := r.places(array)
		if ok = ok && whole && len(found) == 1; !ok {
			return span{}
		}
		return found[0].span
	}
	switch r.field("type") {
	case "message":
		id, message := r.field("id"), one(r.fields["msgs"])
		if ok = ok && id != ""; l.nodes[id] == nil {
			l.nodes[id] = &node{message, r.field("parent")}
			l.parents[l.nodes[id].parent] = true
			l.head(r.field("head")).move(id, r)
		}
	case "patch":
		if target := l.nodes[r.field("target")]; target != nil {
			target.span = one(r.fields["msgs"])
		}
	case "redact":
		r.fields["targets"].ForEach(func(id, array gjson.Result) bool {
			l.redacted[id.Str] = one(array)
			return ok
		})
	case "system":
		l.head(r.field("head")).system = &place{span: one(r.fields["msgs"])}
	case "fork":
		name := r.field("new_head")
		if ok = name != ""; l.heads[name] == nil {
			system := l.head(r.field("head")).system
			l.head(name).system = system
			l.head(name).move(r.field("from"), r)
		}
	case "rewind":
		l.head(r.field("head")).move(r.field("to"), r)
	case "select":
		l.selected = r.field("head")
	case "retire":
		l.head(r.field("head")).retired = true
	case "log", "writer", "rename", "turn_begin", "turn_end", "compaction", "checkpoint":
	default:
		return r.unknownType()
	}
	if !ok {
		return damagedAt(r.at, "an incomplete record")
	}
	return nil
}

func (l *schema2Log) head(name string) *head {
	name = cmp.Or(name, mainHead)
	if l.heads[name] == nil {
		l.heads[name] = &head{name: name}
		l.order = append(l.order, l.heads[name])
	}
	return l.heads[name]
}

func (h *head) move(leaf string, r eventRecord) {
	h.leaf, h.active, h.activeAt = leaf, r.fields["at"].Time(), r.at
}

// current returns the head that Reasonix opens: the selected one while it
// lives, else the one that moved last, a retired one only for want of another.
func (l *schema2Log) current() *head {
	if h := l.heads[l.selected]; h != nil && !h.retired {
		return h
	}
	candidates := slices.DeleteFunc(slices.Clone(l.order), func(h *head) bool { return h.retired })
	if len(candidates) == 0 {
		candidates = l.order
	}
	return slices.MaxFunc(candidates, func(a, b *head) int {
		return cmp.Or(a.active.Compare(b.active), cmp.Compare(a.activeAt, b.activeAt))
	})
}

func (l *schema2Log) conversation(h *head) ([]place, error) {
	var chain []place
	seen := map[string]bool{}
	for id := h.leaf; l.nodes[id] != nil && !seen[id]; id = l.nodes[id].parent {
		seen[id] = true
		chain = append(chain, place{span: cmp.Or(l.redacted[id], l.nodes[id].span), id: id})
	}
	slices.Reverse(chain)
	if h.system == nil {
		return chain, nil
	}
	if len(chain) > 0 {
		first, err := l.message(chain[0])
		if err != nil {
			return nil, err
		}
		if gjson.GetBytes(first, "role").Str == roleSystem {
			chain[0].span = h.system.span
			return chain, nil
		}
	}
	return slices.Insert(chain, 0, *h.system), nil
}

func (l *schema2Log) knows(id string) bool { return l.nodes[id] != nil || l.parents[id] }

func (l *schema2Log) record(s *Session, e edit) ([]Change, error) {
	h := l.current()
	record := schema2Head{Schema: 2, Head: h.name, Writer: writerName, At: now()}
	// Under a clock that went back, the head must still be the one that moved last.
	if record.At.Before(h.active) {
		record.At = h.active
	}
	var out []byte
	var parent string
	var err error
	if e.keep > 0 {
		parent = s.messages[e.keep-1].id
	}
	if e.keep < s.Len() {
		rewind := record
		rewind.Type, rewind.To = "rewind", parent
		out, err = appendRecord(out, rewind, "")
	}
	if err == nil && e.keep == 0 && h.system != nil && len(e.add) > 0 && gjson.GetBytes(e.add[0].text, "role").Str == roleSystem {
		record.Type = "system" // or the old stand-in would hide the new message
		out, err = appendRecord(out, record, "msgs", e.add[0].text)
	}
	for i := 0; i < len(e.add) && err == nil; i++ {
		record.Type, record.ID, record.Parent = "message", e.add[i].id, parent
		out, err = appendRecord(out, record, "msgs", e.add[i].text)
		parent = record.ID
	}
	return l.appending(out), err
}
