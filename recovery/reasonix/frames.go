package reasonix

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The events that change a session's history.
const (
	kindComplete = "message/complete"
	kindUpsert   = "message/upsert"
	kindRetract  = "message/retract"
	kindReplace  = "history/replace"
	kindImport   = "legacy/import"
)

var historyKinds = []string{kindComplete, kindUpsert, kindRetract, kindReplace, kindImport}

// otherKinds are the events that are known to leave the history as it is.
var otherKinds = []string{
	"assistant/attempt", "compaction", "diagnostic", "goal/state", "interaction/created", "interaction/resolved",
	"model/context-replace", "model/image-isolation", "plan/state", "runtime/recovery", "session/config",
	"session/permission-preset", "session/title", "step/end", "step/start", "submission/accepted", "todo/write",
	"tool/call", "tool/result", "tool/start", "turn/end", "turn/start",
}

func (e *event) check() error {
	if !e.Optional && !slices.Contains(historyKinds, e.Kind) && !slices.Contains(otherKinds, e.Kind) {
		return fmt.Errorf("event %.40q: %w", e.Kind, ErrUnknownFormat)
	}
	return nil
}

// frameLog is a replayed events.frames.
type frameLog struct {
	*io.SectionReader
	name       string
	content    contentStore
	generation uint64 // the newest writer's
	next       uint64 // the number of the next event
	good       int64  // where the last whole commit ends
	operations map[string]string

	history []place        // a retracted message leaves a zero place
	index   map[string]int // of every id that there has been; -1 once it is gone

	// The messages of the event read last: one event may hold a whole history.
	openAt int64
	opened []gjson.Result
}

func newFrameLog(fsys fs.FS, session string, log *io.SectionReader) (*frameLog, error) {
	m, err := readManifest(fsys, session)
	return &frameLog{
		SectionReader: log, name: LogOf(session), content: m.content(fsys, session), generation: max(m.Generation, 1),
		next: 1, operations: map[string]string{}, index: map[string]int{},
	}, err
}

func readFrames(fsys fs.FS, session string, log *io.SectionReader) (*Session, error) {
	l, err := newFrameLog(fsys, session, log)
	for err == nil && l.good < log.Size() {
		err = l.replayCommit()
	}
	if err != nil && !errors.Is(err, errTorn) {
		return nil, err
	}
	messages := slices.DeleteFunc(slices.Clone(l.history), func(p place) bool { return p.id == "" })
	return &Session{Format: Frames, log: l, messages: messages}, nil
}

// replayCommit applies the commit after the last good one, if it is whole.
func (l *frameLog) replayCommit() error {
	begin, err := readFrame(l.SectionReader, l.good)
	if err != nil {
		return err
	}
	if earlier, seen := l.operations[begin.Operation]; !begin.opens() || begin.First != l.next || (seen && earlier != begin.Hash) {
		return damagedAt(begin.at, "a commit out of sequence")
	}
	sum, last := newCommitSum(), begin
	var effects []effect
	for i := range begin.Count {
		sum.add(last.raw)
		if last, err = readFrame(l.SectionReader, last.end()); err != nil {
			return err
		}
		if last.Type != recordEvent || last.Event.Seq != begin.First+uint64(i) {
			return damagedAt(last.at, "an event out of sequence")
		}
		effect, err := l.effectOf(last)
		if err != nil {
			return err
		}
		effects = append(effects, effect)
	}
	sum.add(last.raw)
	if last, err = readFrame(l.SectionReader, last.end()); err != nil {
		return err
	}
	if last.Type != recordEnd || last.Commit != begin.Commit || last.Sum != sum.String() {
		return damagedAt(begin.at, "a commit with the wrong checksum")
	}
	for _, effect := range effects {
		if !l.apply(effect) {
			return damagedAt(effect.at, "a second message with one id")
		}
	}
	l.operations[begin.Operation] = begin.Hash
	l.generation, l.next, l.good = max(l.generation, begin.Generation), l.next+uint64(begin.Count), last.end()
	return nil
}

// effect is what an event does to the history.
type effect struct {
	span
	kind string
	ids  []string
}

func (l *frameLog) effectOf(f frame) (effect, error) {
	e := effect{span: f.span, kind: f.Event.Kind}
	if !slices.Contains(historyKinds, e.kind) {
		return e, f.Event.check()
	}
	items, err := l.itemsOf(f)
	for i, item := range items {
		if e.kind != kindRetract {
			item = item.Get("id")
		}
		id := strings.Clone(item.Str)
		if id == "" && (e.kind == kindComplete || e.kind == kindUpsert) {
			return e, damagedAt(f.at, "a message without an id")
		} else if id == "" {
			id = fmt.Sprintf("\x00%d/%d", f.at, i) // a whole history may lack ids
		}
		e.ids = append(e.ids, id)
	}
	return e, err
}

// itemsOf returns the messages of an event, or the ids that it retracts.
func (l *frameLog) itemsOf(f frame) ([]gjson.Result, error) {
	payload, err := l.content.payload(f.Event)
	if err != nil {
		return nil, err
	}
	if !json.Valid(payload) {
		return nil, damagedAt(f.at, "an unreadable payload")
	}
	switch f.Event.Kind {
	case kindComplete, kindUpsert:
		return []gjson.Result{gjson.GetBytes(payload, "message")}, nil
	case kindRetract:
		return gjson.GetBytes(payload, "messageIds").Array(), nil
	}
	return gjson.GetBytes(payload, "messages").Array(), nil
}

// apply fails, as Reasonix does, for a new message whose id is in the history.
func (l *frameLog) apply(e effect) bool {
	if e.kind == kindReplace || e.kind == kindImport {
		for _, p := range l.history {
			l.index[p.id] = -1
		}
		l.history = nil
	}
	for nth, id := range e.ids {
		at, known := l.index[id]
		switch present := known && at >= 0; {
		case e.kind == kindRetract:
			if present {
				l.history[at], l.index[id] = place{}, -1
			}
		case present && e.kind == kindComplete:
			return false
		case present && e.kind == kindUpsert:
			l.history[at] = place{e.span, nth, id}
		default:
			l.index[id] = len(l.history)
			l.history = append(l.history, place{e.span, nth, id})
		}
	}
	return true
}

func (l *frameLog) message(p place) ([]byte, error) {
	if l.opened == nil || l.openAt != p.at {
		f, err := readFrame(l.SectionReader, p.at)
		if err == nil && f.Event != nil {
			l.openAt = p.at
			l.opened, err = l.itemsOf(f)
		}
		if err != nil {
			return nil, err
		}
	}
	if l.openAt != p.at || p.nth >= len(l.opened) {
		return nil, damagedAt(p.at, "a frame that changed while it was read")
	}
	var text bytes.Buffer
	err := json.Compact(&text, []byte(l.opened[p.nth].Raw))
	return text.Bytes(), err
}

func (l *frameLog) knows(id string) bool {
	_, known := l.index[id]
	return known
}

func (l *frameLog) record(s *Session, e edit) ([]Change, error) {
	var events []event
	if e.keep < s.Len() {
		var ids []string
		for _, p := range s.messages[e.keep:] {
			if strings.HasPrefix(p.id, "\x00") {
				return nil, fmt.Errorf("a message without an id cannot be taken out: %w", ErrUnknownFormat)
			}
			ids = append(ids, p.id)
		}
		payload, err := json.Marshal(map[string][]string{"messageIds": slices.Compact(slices.Sorted(slices.Values(ids)))})
		if err != nil {
			return nil, err
		}
		events = append(events, event{Kind: kindRetract, Payload: payload})
	}
	for _, m := range e.add {
		events = append(events, event{Kind: kindComplete, Payload: fmt.Appendf(nil, `{"message":%s}`, m.text)})
	}

	// Objects go first: a log must never name one that is not there.
	var changes []Change
	sum := newCommitSum()
	for i := range events {
		events[i].ID = randomID()
		sum.add(events[i].Payload)
		objects, err := l.content.spill(&events[i])
		if err != nil {
			return nil, err
		}
		changes = append(changes, objects...)
	}
	id := randomID()
	commit, err := appendCommit(nil, frameRecord{
		Commit: id, Operation: writerName + ":" + id, Hash: sum.String(), First: l.next, Generation: l.generation, CreatedAt: now(),
	}, events)
	return append(changes, writing(l.name, l.good, commit)), err
}

func randomID() string { return hexSum([]byte(rand.Text()))[:32] }
