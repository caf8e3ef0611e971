package reasonix

import (
	"cmp"
	"time"
)

// schema1Log is a list of records that replace all messages or append to them.
type schema1Log struct {
	*eventFile
	revision int64
}

type schema1Head struct {
	Schema       int       `json:"schema_version"`
	Type         string    `json:"type"`
	Revision     int64     `json:"revision"`
	BaseRevision int64     `json:"base_revision,omitempty"`
	MessageIndex int       `json:"message_index,omitempty"`
	Writer       string    `json:"writer_id"`
	CreatedAt    time.Time `json:"created_at"`
}

func replaySchema1(f *eventFile) (*Session, error) {
	s, damaged, err := salvageSchema1(f)
	if err = cmp.Or(err, damaged); err != nil {
		return nil, err
	}
	return s, nil
}

// salvageSchema1 replays a log past what is wrong with it, where Reasonix would
// stop and cut the rest off. It reports the first such place.
func salvageSchema1(f *eventFile) (s *Session, damaged, err error) {
	log := &schema1Log{eventFile: f}
	s = &Session{Format: Schema1, log: log}
	for r, err := range f.records(1) {
		if err != nil {
			return nil, nil, err
		}
		messages, ok := r.places(r.fields["messages"])
		switch kind := r.field("type"); {
		case r.fields != nil && kind != "replace" && kind != "append":
			return nil, nil, r.unknownType()
		case r.fields == nil || !ok:
			damaged = cmp.Or(damaged, damagedAt(r.at, "an unreadable line"))
		case kind == "replace":
			s.messages = messages
		default:
			if r.fields["message_index"].Int() != int64(len(s.messages)) {
				damaged = cmp.Or(damaged, damagedAt(r.at, "a record out of sequence"))
			}
			s.messages = append(s.messages, messages...)
		}
		log.revision = max(log.revision, r.fields["revision"].Int())
	}
	return s, damaged, nil
}

// knows has nothing to say: ids play no part in this schema.
func (*schema1Log) knows(string) bool { return false }

func (l *schema1Log) record(s *Session, e edit) ([]Change, error) {
	text, err := l.encode(s, e, e.keep < s.Len())
	return l.appending(text), err
}

// encode returns one record for an edit: an append, or else the whole session.
func (l *schema1Log) encode(s *Session, e edit, whole bool) ([]byte, error) {
	head := schema1Head{1, "append", l.revision + 1, l.revision, e.keep, writerName, now()}
	var messages [][]byte
	if whole {
		head.Type, head.MessageIndex = "replace", 0
		for i := range e.keep {
			text, err := s.Line(i)
			if err != nil {
				return nil, err
			}
			messages = append(messages, text)
		}
	}
	for _, m := range e.add {
		messages = append(messages, m.text)
	}
	return appendRecord(nil, head, "messages", messages...)
}
