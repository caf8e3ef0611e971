package mediator

import (
	"context"
	"io"
	"io/fs"
	"path"
	"strings"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

var _ api.History = (*Mediator)(nil)

// subject is a file whose versions are asked for, as of one moment. Its user
// must be inside holdContent.
type subject struct {
	path    string
	node    store.Node
	deleted *trashed // nil for a live file
	// session is set if the file is read as the log of that session.
	session string
}

// trashPrefix names an entry of the trash even if a file has taken its name.
const trashPrefix = StateDir + "/trash/"

// fileAt returns the regular file at p, or else the trash entry of that name.
func (m *Mediator) fileAt(p string) (subject, bool) {
	if f := m.resolve(p); f != nil && f.IsRegular() {
		return subject{path: p, node: f.Node}, true
	}
	if e := m.past.trash.find(strings.TrimPrefix(p, trashPrefix)); e != nil {
		return subject{path: p, node: e.Node, deleted: e}, true
	}
	return subject{}, false
}

// findFile is fileAt for use without mu.
func (m *Mediator) findFile(p string) (subject, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fileAt(p)
}

// pastFS is sessionFS with deleted files, so that a deleted session can be read.
type pastFS struct{ m *Mediator }

func (t pastFS) Open(name string) (fs.File, error) {
	if s, ok := t.m.findFile(name); ok {
		return treeFile{t.m.store.Reader(s.node.Content), treeInfo{path.Base(name), s.node}}, nil
	}
	return t.m.sessionFS().Open(strings.TrimPrefix(name, trashPrefix))
}

func cleanPath(p string) string { return path.Clean("/" + p)[1:] }

// subjectOf returns what a user's path stands for. Where Reasonix keeps a log
// of a session, the versions of the session are those of the log.
func (m *Mediator) subjectOf(given string) (subject, error) {
	p := cleanPath(given)
	for _, name := range []string{p, p + ".jsonl"} {
		session := reasonix.Resolve(pastFS{m}, name)
		file, found := m.findFile(name)
		log, logged := m.findFile(reasonix.LogOf(session))
		outlived := found && file.deleted == nil && log.deleted != nil
		if logged && !outlived && reasonix.HasLog(pastFS{m}, session) {
			log.session = session
			return log, nil
		}
		if found {
			return file, nil
		}
	}
	return subject{}, api.Errorf(api.ErrNotFound, "%q is no file or session here, nor in the trash (.mount/trash)", given)
}

// name is what the user knows the subject as.
func (s subject) name() string {
	if s.session != "" {
		return s.session
	}
	return s.path
}

// edition is one version of a subject: the first size bytes of its run.
type edition struct {
	subject
	revision, run uint64
	whole         store.Content // the last state of the run
	size          int64
}

// editionKey names the bytes of an edition for good, whatever chunks hold them.
type editionKey struct {
	history, run uint64
	size         int64
	content      store.Content // of a file without history
	logged       bool
}

func (e edition) key() editionKey {
	if e.node.History.ID == 0 {
		return editionKey{content: e.whole, logged: e.session != ""}
	}
	return editionKey{history: e.node.History.ID, run: e.run, size: e.size, logged: e.session != ""}
}

func (s subject) current() edition {
	head := s.node.History
	return edition{s, head.Revision, head.Run, s.node.Content, s.node.Content.Size()}
}

func (m *Mediator) bytesOf(e edition) *io.SectionReader {
	return io.NewSectionReader(m.store.Reader(e.whole), 0, e.size)
}

// editionOf returns a revision of s, or the current one for 0.
func (m *Mediator) editionOf(s subject, revision uint64) (edition, error) {
	head := s.node.History
	if revision == 0 || revision == head.Revision {
		return s.current(), nil
	}
	if revision > head.Revision {
		return edition{}, api.Errorf(api.ErrNotFound, "%s has no revision %d; `reasonix-mount log` lists those that are kept", s.name(), revision)
	}
	key := store.KeyOf(head.ID, revision)
	v, found, err := store.Versions.Get(m.store, key)
	if err != nil {
		return edition{}, err
	}
	var run store.Snapshot
	if found {
		if run, err = m.store.RunOf(head, s.node.Snapshot(), v.Run); err != nil {
			_, found, _ = store.Versions.Get(m.store, key) // it may have expired in between
		}
	}
	if !found {
		return edition{}, api.Errorf(api.ErrNotFound, "revision %d of %s is no longer kept; `reasonix-mount log` lists those that are", revision, s.name())
	}
	return edition{s, revision, v.Run, run.Content, v.Size}, err
}

func (m *Mediator) findEdition(v api.Version) (edition, error) {
	s, err := m.subjectOf(v.Path)
	if err != nil {
		return edition{}, err
	}
	return m.editionOf(s, v.Revision)
}

// predecessorOf returns the version before e, which is empty before the first.
func (m *Mediator) predecessorOf(e edition) (edition, error) {
	if e.revision < 2 {
		return edition{}, nil
	}
	return m.editionOf(e.subject, e.revision-1)
}

// firstKept returns the oldest kept revision. Versions go oldest first, so the
// later ones are kept too.
func (m *Mediator) firstKept(head store.History) (first uint64, err error) {
	first = head.Revision + 1
	err = store.Versions.Scan(m.store, store.KeyOf(head.ID), func(key store.Key, _ store.Version) error {
		first = min(first, key.Number(1))
		return store.ErrStop
	})
	return first, err
}

// countBudget bounds the bytes that one call of Log compares to count messages.
const countBudget = 32 << 20

// Log implements api.History.
func (m *Mediator) Log(ctx context.Context, req api.LogRequest) (list api.List[api.Revision], err error) {
	defer m.holdContent()()
	s, err := m.subjectOf(req.Path)
	if err != nil {
		return list, err
	}
	head := s.node.History
	if head.ID == 0 {
		return list, api.Errorf(api.ErrNotFound, "%s has no history; transcripts, JSON documents and Reasonix's sessions have", s.path)
	}
	first, err := m.firstKept(head)
	if err != nil {
		return list, err
	}
	list = api.List[api.Revision]{Items: []api.Revision{}, Total: int(head.Revision + 1 - first)}
	from, to := req.Bounds(list.Total)
	budget := int64(countBudget)
	for i := from; i < to && ctx.Err() == nil; i++ {
		revision := head.Revision - uint64(i)
		v, found, err := store.Versions.Get(m.store, store.KeyOf(head.ID, revision))
		if err != nil {
			return list, err
		}
		if !found {
			continue
		}
		r := api.Revision{
			Revision: revision, At: timeOf(v.At), Writer: api.Writer{PID: v.PID, Command: v.Command},
			Added: v.Added, Removed: v.Removed, Size: v.Size, How: string(v.How), Merged: v.Merged, Conflict: v.Conflict,
		}
		// A save counts only where that costs it nothing.
		if revision == 1 || v.Added+v.Removed == 0 {
			r.Added, r.Removed, err = m.countChanges(s, revision, &budget)
			r.Uncounted = err != nil
		}
		list.Items = append(list.Items, r)
	}
	return list, ctx.Err()
}

func (m *Mediator) countChanges(s subject, revision uint64, budget *int64) (added, removed int, err error) {
	after, err := m.editionOf(s, revision)
	if err != nil {
		return 0, 0, err
	}
	if revision == 1 && s.session == "" {
		messages, err := m.messagesOf(after)
		if err != nil {
			return 0, 0, err
		}
		return messages.Len(), 0, nil
	}
	before, err := m.predecessorOf(after)
	if err != nil {
		return 0, 0, err
	}
	var c comparison
	var known bool
	if c.differences, known = m.past.diffs.Get([2]editionKey{before.key(), after.key()}); !known {
		if *budget -= before.size + after.size; *budget < 0 {
			return 0, 0, errTooLarge
		}
		c, err = m.compare(before, after)
	}
	added, removed = c.count()
	return added, removed, err
}

// ReadVersion implements api.History. A session that has a log reads as a
// transcript, unless the log itself is named.
func (m *Mediator) ReadVersion(_ context.Context, req api.ReadRequest) (result api.ReadResult, err error) {
	defer m.holdContent()()
	e, err := m.findEdition(req.Version)
	if err != nil {
		return result, err
	}
	if req.Offset < 0 {
		return result, api.Errorf(api.ErrInvalid, "the offset must not be negative")
	}
	text := m.bytesOf(e)
	if e.session != "" && cleanPath(req.Path) != e.path {
		if text, err = m.transcriptOf(e); err != nil {
			return result, err
		}
	}
	result = api.ReadResult{Revision: e.revision, Size: text.Size(), Data: make([]byte, min(api.MaxRead, max(0, text.Size()-req.Offset)))}
	_, err = io.ReadFull(io.NewSectionReader(text, req.Offset, api.MaxRead), result.Data)
	return result, err
}
