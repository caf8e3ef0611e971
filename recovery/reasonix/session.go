package reasonix

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
)

// Format says where a session keeps its truth.
type Format string

// The formats that [Read] knows.
const (
	Bare    Format = "transcript"
	Schema1 Format = "event log, schema 1"
	Schema2 Format = "event log, schema 2"
	Frames  Format = "sessions-v4"
)

// Session is the messages of a session at one moment. It remembers where each
// one lies and reads it on demand. It is not safe for concurrent use.
//
// The messages are the history that Reasonix shows: the selected head with its
// patches and redactions, less what was rewound or retracted. Compaction only
// narrows what the model is sent, so it takes nothing from them.
type Session struct {
	Format Format

	messages []place
	log      sessionLog
	close    func()
}

// place is where a message lies: at a span of a text file, or as the nth message
// of the event whose frame is at the span.
type place struct {
	span
	nth int
	id  string
}

// sessionLog is what differs between the formats once a log has been replayed.
type sessionLog interface {
	// message returns the JSON of a message.
	message(place) ([]byte, error)
	// knows reports whether the log has ever given this id to a message.
	knows(id string) bool
	// record returns the changes that put an edit on record.
	record(s *Session, e edit) ([]Change, error)
}

// Resolve returns the session that p stands for: p itself, the session whose log
// it is, or the sessions-v4 directory whose name it has with ".jsonl" added.
func Resolve(fsys fs.FS, p string) string {
	if session, ok := SessionOfLog(p); ok {
		return session
	}
	if dir, ok := cutSuffix(p, transcriptExt); ok && exists(fsys, path.Join(dir, framesName)) && !exists(fsys, p) {
		return dir
	}
	return p
}

// HasLog reports whether the truth of a session is in a log of Reasonix's, even
// one that cannot be read.
func HasLog(fsys fs.FS, session string) bool {
	session = Resolve(fsys, session)
	log, err := open(fsys, LogOf(session))
	if err != nil {
		return false
	}
	defer log.close()
	if !isTranscript(session) {
		return true
	}
	schema, err := schemaOf(log.SectionReader)
	return schema != 0 || err != nil
}

// Read returns the messages of a session in any format. The files of fsys must
// implement [io.ReaderAt].
func Read(fsys fs.FS, session string) (*Session, error) {
	session = Resolve(fsys, session)
	s, err := readFile(fsys, LogOf(session), func(log *io.SectionReader) (*Session, error) {
		return ReadLog(fsys, session, log)
	})
	if (errors.Is(err, ErrNoLog) || errors.Is(err, fs.ErrNotExist)) && isTranscript(session) {
		return readFile(fsys, session, readBare)
	}
	return s, err
}

// ReadLog returns the messages that a session has when its log is the one given,
// such as an earlier revision. An event log that is empty, or is not Reasonix's,
// gives [ErrNoLog].
func ReadLog(fsys fs.FS, session string, log *io.SectionReader) (s *Session, err error) {
	if session = Resolve(fsys, session); isTranscript(session) {
		s, err = readEvents(session, log)
	} else {
		s, err = readFrames(fsys, session, log)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", LogOf(session), err)
	}
	return s, nil
}

func readFile(fsys fs.FS, name string, read func(*io.SectionReader) (*Session, error)) (*Session, error) {
	f, err := open(fsys, name)
	if err != nil {
		return nil, err
	}
	s, err := read(f.SectionReader)
	if err != nil {
		f.close()
		return nil, err
	}
	s.close = f.close
	return s, nil
}

// Close releases the file that [Read] opened.
func (s *Session) Close() {
	if s.close != nil {
		s.close()
	}
}

// Len returns the number of messages.
func (s *Session) Len() int { return len(s.messages) }

// Line returns the ith message as a line of JSON, without a newline.
func (s *Session) Line(i int) ([]byte, error) { return s.log.message(s.messages[i]) }

// Lines yields each message in turn, and stops at the first error.
func (s *Session) Lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for i := range s.messages {
			if text, err := s.Line(i); !yield(text, err) || err != nil {
				return
			}
		}
	}
}

// WriteTo writes the messages as a transcript.
func (s *Session) WriteTo(w io.Writer) (written int64, err error) {
	for text, err := range s.Lines() {
		if err != nil {
			return written, err
		}
		n, err := w.Write(append(text, '\n'))
		if written += int64(n); err != nil {
			return written, err
		}
	}
	return written, nil
}

// bareLog is a transcript that is its own truth.
type bareLog struct{ *io.SectionReader }

func readBare(r *io.SectionReader) (*Session, error) {
	s := &Session{Format: Bare, log: bareLog{r}}
	for l, err := range linesOf(r, 0) {
		if err != nil {
			return nil, err
		}
		if !l.blank() {
			s.messages = append(s.messages, place{span: span{l.at, int64(len(l.text))}})
		}
	}
	return s, nil
}

func (b bareLog) message(p place) ([]byte, error)       { return p.read(b) }
func (bareLog) knows(string) bool                       { return false }
func (bareLog) record(*Session, edit) ([]Change, error) { return nil, nil }

// trimLine strips what an editor may have put around a line of JSON.
func trimLine(text []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
}
