package reasonix

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

// Plan is a change to a session, to be made all at once.
type Plan struct {
	// Locks are the files to flock, from before the plan is made until it has
	// been carried out. Whoever finds one missing from those it held plans again.
	Locks []string
	// Changes is empty if there is nothing to do.
	Changes []Change
	// Damage says what is wrong, in a plan that repairs.
	Damage string
}

// Change is a change to one file.
type Change struct {
	Path string
	// Keep is how many of the file's bytes stay, and Tail writes what follows
	// them. The file and its directories are created if need be.
	Keep int64
	// Tail is nil to remove the file, or the directory with all in it.
	Tail func(io.Writer) error
}

func writing(name string, keep int64, data []byte) Change {
	return Change{name, keep, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

// change adds changes to a session's log, with the caches that they outdate.
func (p *Plan) change(fsys fs.FS, session string, changes ...Change) {
	p.Locks = append(p.Locks, LocksOf(session)...)
	p.Changes = append(p.Changes, changes...)
	for _, cache := range CachesOf(session) {
		if len(changes) > 0 && exists(fsys, cache) {
			p.Changes = append(p.Changes, Change{Path: cache})
		}
	}
}

// PlanMessages makes a session hold the given messages, one JSON line each: its
// own with others added to continue it, or without a pending call to revise it.
// The log only grows. Lines in another agent's dialect are translated.
//
// Reasonix 1.38 resumes a transcript by importing it into sessions-v4 and going
// on there, so the new messages are added to its latest import too. For a bare
// transcript, which the caller writes, that is the whole plan.
func PlanMessages(fsys fs.FS, session string, lines [][]byte) (Plan, error) {
	session = Resolve(fsys, session)
	s, err := Read(fsys, session)
	if err != nil {
		return Plan{}, err
	}
	defer s.Close()
	var want [][]byte
	for _, text := range lines {
		if text = trimLine(text); len(text) > 0 {
			want = append(want, text)
		}
	}
	keep, own, err := s.difference(want)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	if s.Format != Bare {
		if err := plan.edit(fsys, session, s.editor(keep, own), want[keep:]); err != nil {
			return Plan{}, err
		}
	}
	added := slices.DeleteFunc(want[keep:], func(text []byte) bool { return own[digestOf(text)] })
	if err := plan.extendImport(fsys, session, s, added); err != nil {
		return Plan{}, err
	}
	if plan.Locks == nil {
		return Plan{}, ErrNoLog
	}
	return plan, nil
}

func (p *Plan) edit(fsys fs.FS, session string, e *editor, lines [][]byte) error {
	if err := e.addLines(lines); err != nil {
		return err
	}
	var changes []Change
	if e.keep < e.Len() || len(e.add) > 0 {
		var err error
		if changes, err = e.log.record(e.Session, e.edit); err != nil {
			return err
		}
	}
	p.change(fsys, session, changes...)
	return nil
}

// PlanRestore gives a session an earlier revision of its log, whether or not it
// still has one. A checkpoint is written to match.
func PlanRestore(fsys fs.FS, session string, log *io.SectionReader) (Plan, error) {
	session = Resolve(fsys, session)
	s, err := ReadLog(fsys, session, log)
	if err != nil {
		return Plan{}, fmt.Errorf("that revision cannot be restored: %w", err)
	}
	copyOf := func(from io.WriterTo) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := from.WriteTo(w)
			return err
		}
	}
	changes := []Change{{Path: LogOf(session), Tail: copyOf(bufio.NewReader(io.NewSectionReader(log, 0, log.Size())))}}
	if s.Format != Frames {
		changes = append(changes, Change{Path: session, Tail: copyOf(s)})
	}
	var plan Plan
	plan.change(fsys, session, changes...)
	return plan, nil
}

// PayloadsOf lists the files outside a sessions-v4 directory that hold its text:
// those that its log names, and those that may repeat its large messages.
// They are shared between sessions, and an undeleted one needs them back.
func PayloadsOf(fsys fs.FS, session string, log *io.SectionReader) []string {
	l, err := newFrameLog(fsys, session, log)
	var names []string
	add := func(digest string) {
		if object, index, err := l.content.files(digest); err == nil {
			names = append(names, object, index)
		}
	}
	for at := int64(0); err == nil; {
		var f frame
		if f, err = readFrame(log, at); err == nil && f.Event != nil && f.Event.Object != nil {
			add(f.Event.Object.Digest)
			messages, _ := l.itemsOf(f) // a lost payload has none
			for _, message := range messages {
				add(fmt.Sprintf("%x", sha256.Sum256([]byte(message.Raw))))
			}
		}
		at = f.end()
	}
	return names
}
