package recovery

import (
	"slices"
	"sync"
	"time"

	"reasonix-mount/store"
)

// answerGrace is how long another process may take to answer the tool call of
// one that has gone, as short-lived appenders do.
const answerGrace = 5 * time.Second

// Processes tells what has become of writers.
type Processes interface {
	Alive(store.Writer) bool
	HasChildren(store.Writer) bool
}

// Stall is a rewrite or half a line that a live writer has left unfinished.
type Stall struct {
	Place  store.Place
	Writer store.Writer
	// Since is the time of its last write.
	Since time.Time
}

// Origins is the range of identities that the lines of one write were given.
type Origins struct{ From, To uint64 }

// Watch remembers who wrote to which session, until a tick has seen that
// nothing of theirs is pending. Noting a write reads nothing, and its lock is a leaf.
type Watch struct {
	mu     sync.Mutex
	recent map[work]*activity
	// stalled holds the stalls that have been reported. Ledger.mu guards it.
	stalled map[Stall]bool
}

// work is one writer's part in one session.
type work struct {
	session store.Place
	writer  store.Writer
}

type activity struct {
	last time.Time
	// wrote holds its latest writes to a transcript. inLog says that it wrote to
	// a log of Reasonix's instead, where all lines are the one writer's.
	wrote []Origins
	inLog bool
	stage stage
}

// stage is how far ticks have come with an activity. Each write starts over.
type stage uint8

const (
	fresh   stage = iota
	seen          // it has closed what it could
	pending       // it has left a call unanswered
	hung          // and that has been reported
)

// maxWrites is how far back a writer's last turn is followed.
const maxWrites = 64

// Wrote notes a write to a transcript.
func (w *Watch) Wrote(session store.Place, writer store.Writer, origins Origins) {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.renew(work{session, writer})
	if n := len(a.wrote); n > 0 && a.wrote[n-1].To == origins.From {
		a.wrote[n-1].To = origins.To
	} else {
		a.wrote = append(a.wrote[max(0, n-maxWrites):], origins)
	}
}

// WroteLog notes a write to the log of a session.
func (w *Watch) WroteLog(session store.Place, writer store.Writer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.renew(work{session, writer}).inLog = true
}

func (w *Watch) renew(key work) *activity {
	// A copy is a snapshot, often from mid-turn, and has its episode already.
	if _, isCopy := CopyOf(key.session.Name); isCopy {
		return &activity{}
	}
	a := w.recent[key]
	if a == nil {
		if w.recent == nil {
			w.recent = map[work]*activity{}
		}
		a = &activity{}
		w.recent[key] = a
	}
	a.last, a.stage = time.Now(), fresh
	return a
}

// due returns the activity that is fresh, or has been quiet for the given time.
func (w *Watch) due(quiet time.Duration) map[work]activity {
	w.mu.Lock()
	defer w.mu.Unlock()
	due, now := map[work]activity{}, time.Now()
	for key, a := range w.recent {
		if a.stage == fresh || now.Sub(a.last) >= quiet {
			due[key] = activity{a.last, slices.Clone(a.wrote), a.inLog, a.stage}
			a.stage = max(a.stage, seen)
		}
	}
	return due
}

// update replaces an activity, or with nil ends it, unless its writer has gone on since.
func (w *Watch) update(key work, a *activity) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch current := w.recent[key]; {
	case current == nil || current.stage == fresh:
	case a == nil:
		delete(w.recent, key)
	default:
		current.last, current.stage = a.last, max(a.stage, seen)
	}
}
