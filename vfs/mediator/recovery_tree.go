package mediator

import (
	"errors"
	"io/fs"
	"time"

	"reasonix-mount/conflict"
	"reasonix-mount/recovery"
	"reasonix-mount/store"
	"reasonix-mount/vfs/proc"
)

// recoveryTree is the mediator as package recovery sees it. Its methods take mu.
type recoveryTree struct{ m *Mediator }

var _ recovery.Tree = recoveryTree{}

func (t recoveryTree) FS() fs.FS { return t.m.sessionFS() }

func (t recoveryTree) Path(at store.Place) (string, bool) {
	t.m.mu.Lock()
	defer t.m.mu.Unlock()
	dir := t.m.files[at.Dir]
	if dir == nil {
		return "", false
	}
	return t.m.pathIn(dir, at.Name), true
}

func (t recoveryTree) Stat(at store.Place) (recovery.File, bool) {
	t.m.mu.Lock()
	defer t.m.mu.Unlock()
	f := t.m.files[at.Dir].child(at.Name)
	if f == nil {
		return recovery.File{}, false
	}
	return recovery.File{
		Content: f.Content, Modified: time.Unix(0, f.Mtime), Unlisted: f.Unlisted,
		Regular: f.IsRegular(), Open: f.isOpen(), Locked: f.lockHolder() != nil,
	}, true
}

func (t recoveryTree) ContentAt(p string) store.Content {
	t.m.mu.Lock()
	defer t.m.mu.Unlock()
	return contentOf(t.m.resolve(p))
}

func contentOf(f *file) store.Content {
	if f == nil {
		return store.Content{}
	}
	return f.Content
}

func (t recoveryTree) Lines(c store.Content) ([]conflict.Line, error) { return t.m.lines(c) }

func (t recoveryTree) Join(runs []conflict.Run, current, submitted store.Content) (store.Content, error) {
	a, errA := t.m.lines(current)
	b, errB := t.m.lines(submitted)
	if err := errors.Join(errA, errB); err != nil {
		return store.Content{}, err
	}
	joined, err := t.m.join(runs, side{current, a}, side{submitted, b})
	return joined.Content, err
}

// tailSize is how much of the end of a transcript is searched for unanswered calls.
const tailSize = 1 << 20

func (t recoveryTree) Tail(at store.Place) ([]conflict.Line, error) {
	var version store.Snapshot
	t.m.mu.Lock()
	if f := t.m.files[at.Dir].child(at.Name); f != nil {
		version = f.Snapshot()
	}
	t.m.mu.Unlock()

	// The tail widens until it holds a whole line.
	for width := int64(tailSize); ; width *= 4 {
		from := max(0, version.Content.Size()-width)
		lines, err := t.m.linesFrom(nil, version, from)
		switch {
		case errors.Is(err, errTooLarge):
			return nil, nil
		case err != nil || from == 0:
			return lines, err
		case len(lines) > 1:
			return lines[1:], nil
		}
	}
}

// processTable answers recovery's questions about writers.
type processTable struct{}

func (processTable) Alive(w store.Writer) bool { return proc.ID{PID: w.PID, Started: w.Start}.Alive() }

func (processTable) HasChildren(w store.Writer) bool { return proc.HasChildren(w.PID) }
