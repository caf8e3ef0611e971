package reasonix

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// writerName is how the records that the mount writes name their writer.
const writerName = "reasonix-mount"

// eventFile is what event logs of both schemas share.
type eventFile struct {
	*io.SectionReader
	name    string
	good    int64 // where the last readable record ends
	unended bool  // that record lacks its newline
}

// schemaOf returns the schema of an event log, or 0 for a file that is empty or
// some other program's, which Reasonix ignores.
func schemaOf(log *io.SectionReader) (int64, error) {
	schema := func(text []byte) int64 { return max(0, gjson.GetBytes(text, "schema_version").Int()) }
	// Reasonix writes the field first, and its first line may be the whole session.
	for _, r := range []*io.SectionReader{io.NewSectionReader(log, 0, min(log.Size(), 4<<10)), log} {
		for l, err := range linesOf(r, 0) {
			if n := schema(l.text); err != nil || n != 0 {
				return n, err
			}
			if !l.blank() {
				break
			}
		}
	}
	return 0, nil
}

func readEvents(transcript string, log *io.SectionReader) (s *Session, err error) {
	schema, err := schemaOf(log)
	if err != nil {
		return nil, err
	}
	f := &eventFile{SectionReader: log, name: EventLogOf(transcript)}
	switch schema {
	case 0:
		return nil, ErrNoLog
	case 1:
		s, err = replaySchema1(f)
	case 2:
		s, err = replaySchema2(f)
	default:
		return nil, fmt.Errorf("schema %d: %w", schema, ErrUnknownFormat)
	}
	if err == nil && f.good == 0 {
		return nil, ErrNoLog // its first record is torn: Reasonix loads the checkpoint
	}
	return s, err
}

// eventRecord is a line of an event log. Its fields are nil if it is not JSON.
type eventRecord struct {
	line
	fields map[string]gjson.Result
}

// records reads the lines of the log, less blank ones and a torn last one.
func (f *eventFile) records(schema int64) iter.Seq2[eventRecord, error] {
	return func(yield func(eventRecord, error) bool) {
		for l, err := range linesOf(f.SectionReader, 0) {
			r := eventRecord{line: l}
			switch {
			case err != nil:
			case l.blank():
				continue
			case isObject(trimLine(l.text)):
				r.fields = fieldsOf(l.text)
				f.good, f.unended = l.end(), !l.whole
				if got := r.fields["schema_version"]; got.Int() != schema {
					err = fmt.Errorf("a record of schema %.20q at byte %d: %w", got.Raw, l.at, ErrUnknownFormat)
				}
			case !l.whole:
				return
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// isObject checks with encoding/json, which gives up on absurd nesting.
func isObject(text []byte) bool { return bytes.HasPrefix(text, []byte("{")) && json.Valid(text) }

// fieldsOf splits an object. Each field's Index is its offset in text.
func fieldsOf(text []byte) map[string]gjson.Result {
	start := bytes.IndexByte(text, '{')
	fields := map[string]gjson.Result{}
	gjson.Result{Type: gjson.JSON, Raw: string(text[start:]), Index: start}.ForEach(func(key, value gjson.Result) bool {
		fields[key.Str] = value
		return true
	})
	return fields
}

// field returns a string field as Reasonix reads it, with bad bytes replaced.
// It is a copy, which does not keep the line alive.
func (r eventRecord) field(name string) string { return string([]rune(r.fields[name].Str)) }

// places locates the messages of an array in the record. It fails if one is no object.
func (r eventRecord) places(array gjson.Result) (found []place, ok bool) {
	if ok = array.IsArray(); !ok {
		return nil, array.Type == gjson.Null
	}
	array.ForEach(func(_, m gjson.Result) bool {
		found = append(found, place{span: span{r.at + int64(m.Index), int64(len(m.Raw))}, id: strings.Clone(m.Get("id").Str)})
		ok = m.IsObject()
		return ok
	})
	return found, ok
}

func (r eventRecord) unknownType() error {
	return fmt.Errorf("a record of type %.40q at byte %d: %w", r.field("type"), r.at, ErrUnknownFormat)
}

func (f *eventFile) message(p place) ([]byte, error) { return p.read(f) }

// appending returns the change that adds records after the last readable one.
func (f *eventFile) appending(records []byte) []Change {
	if f.unended {
		records = append([]byte("\n"), records...)
	}
	return []Change{writing(f.name, f.good, records)}
}

// appendRecord adds a line to out: the fields of head, and then messages under
// key. They are spliced in, as encoding them again would change their bytes.
func appendRecord(out []byte, head any, key string, messages ...[]byte) ([]byte, error) {
	text, err := json.Marshal(head)
	if err != nil || key == "" {
		return append(append(out, text...), '\n'), err
	}
	return fmt.Appendf(out, "%s,%s:[%s]}\n", text[:len(text)-1], strconv.Quote(key), bytes.Join(messages, []byte(","))), nil
}

func now() time.Time { return time.Now().UTC() }
