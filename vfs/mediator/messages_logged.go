package mediator

import (
	"errors"
	"io"
	"slices"
	"sync"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// replayedLog is a version of a Reasonix log whose messages have been found.
// It outlives the chunks that it was read from, so each user lends it its own.
type replayedLog struct {
	store *store.Store
	count int

	mu      sync.Mutex // guards the rest; taken before Mediator.mu
	lent    store.Content
	session *reasonix.Session
	ends    []int64 // of each line, once the log has been read as a transcript
}

func (l *replayedLog) weight() int { return 256 * (l.count + 16) }

func (l *replayedLog) ReadAt(buf []byte, offset int64) (int, error) {
	return l.store.Reader(l.lent).ReadAt(buf, offset)
}

// loggedMessages is a replayed log with content that its user keeps from the collector.
type loggedMessages struct {
	log     *replayedLog
	content store.Content
}

func (m *Mediator) replay(e edition) (loggedMessages, error) {
	log, ok := m.past.logs.Get(e.key())
	if !ok {
		log = &replayedLog{store: m.store, lent: e.whole}
		var err error
		switch log.session, err = reasonix.ReadLog(pastFS{m}, e.session, io.NewSectionReader(log, 0, e.size)); {
		case err == nil:
			log.count = log.session.Len()
		case !errors.Is(err, reasonix.ErrNoLog): // which is a version from before its first record
			return loggedMessages{}, err
		}
		m.past.logs.Put(e.key(), log)
	}
	return loggedMessages{log, e.whole}, nil
}

func (l loggedMessages) Len() int { return l.log.count }

func (l loggedMessages) Line(i int) ([]byte, error) {
	l.log.mu.Lock()
	defer l.log.mu.Unlock()
	l.log.lent = l.content
	return l.log.session.Line(i)
}

// transcriptOf returns a version of a log as one JSON message to a line.
func (m *Mediator) transcriptOf(e edition) (*io.SectionReader, error) {
	messages, err := m.replay(e)
	if err != nil {
		return nil, err
	}
	log := messages.log
	log.mu.Lock()
	ends := log.ends
	log.mu.Unlock()
	if ends == nil {
		ends = make([]int64, 1, log.count+1)
		for i := range log.count {
			line, err := messages.Line(i)
			if err != nil {
				return nil, err
			}
			ends = append(ends, ends[i]+int64(len(line))+1)
		}
		log.mu.Lock()
		log.ends = ends
		log.mu.Unlock()
	}
	return io.NewSectionReader(loggedTranscript{messages, ends}, 0, ends[log.count]), nil
}

// loggedTranscript has message i between ends[i] and ends[i+1].
type loggedTranscript struct {
	messages loggedMessages
	ends     []int64
}

func (t loggedTranscript) ReadAt(buf []byte, offset int64) (n int, err error) {
	next, _ := slices.BinarySearch(t.ends, offset+1)
	for i := next - 1; n < len(buf); i++ {
		if i >= t.messages.Len() {
			return n, io.EOF
		}
		line, err := t.messages.Line(i)
		if err != nil {
			return n, err
		}
		n += copy(buf[n:], append(slices.Clip(line), '\n')[offset+int64(n)-t.ends[i]:])
	}
	return n, nil
}
