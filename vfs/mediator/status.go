package mediator

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"reasonix-mount/recovery"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/proc"
)

// survey is the listed tree at one moment. Taking it only copies, so that mu is
// held briefly; what the names mean is worked out afterwards.
type survey struct {
	files      int
	bytes      int64
	candidates []sighted
	// writers are under the path of the file that they wrote, holders under that of a lock.
	writers map[string][]proc.Process
	holders map[string]proc.Process
}

// sighted is a file that may be a transcript or a session's log.
type sighted struct {
	path        string
	size, mtime int64
	revision    uint64
}

func (m *Mediator) survey() *survey {
	s := &survey{writers: map[string][]proc.Process{}, holders: map[string]proc.Process{}}
	m.mu.Lock()
	defer m.mu.Unlock()
	s.walk(m, m.root, "")
	for _, h := range m.handles {
		if holder := h.face.file.lockHolder(); holder.known() {
			s.holders[m.pathOf(h.face.file)] = holder.Process
		}
	}
	return s
}

func (s *survey) walk(m *Mediator, dir *file, prefix string) {
	for name, entry := range dir.dir.entries {
		switch f := entry.file; {
		case f.Unlisted:
		case f.IsDir():
			s.walk(m, f, prefix+name+"/")
		default:
			s.files, s.bytes = s.files+1, s.bytes+f.Content.Size()
			if f.IsRegular() && (holdsMessages(name) || strings.HasSuffix(name, ".frames")) {
				s.candidates = append(s.candidates, sighted{prefix + name, f.Content.Size(), f.Mtime, f.History.Revision})
				for _, p := range m.writersOf(f) {
					s.writers[prefix+name] = append(s.writers[prefix+name], p.Process)
				}
			}
		}
	}
}

// writersOf lists those who have written f or are at it, some perhaps twice or ended.
func (m *Mediator) writersOf(f *file) (writers []*process) {
	if f.author != nil {
		writers = append(writers, f.author)
	}
	if s := m.stories[f.History.ID]; s != nil {
		for p, w := range s.writers {
			if w.lastLine != 0 || len(w.views) > 0 && w.views[0].Submitted {
				writers = append(writers, p)
			}
		}
		for _, fc := range s.working {
			writers = append(writers, fc.owner)
		}
	}
	return slices.DeleteFunc(writers, func(p *process) bool { return !p.known() || !p.goneAt.IsZero() })
}

// sessionOf returns the session that a listed file at p stands for, if any.
func (m *Mediator) sessionOf(p string) (session string, isLog, ok bool) {
	rooted := m.rootName + "/" + p
	if reasonix.Archived(rooted) {
		return "", false, false
	}
	if session, ok := reasonix.SessionOfLog(p); ok {
		return session, true, true
	}
	if _, isCopy := reasonix.ParseCopyName(p); isCopy {
		return p, false, true
	}
	return p, false, holdsMessages(p) && !reasonix.Owned(rooted) && !m.setPlain(p, path.Base(p))
}

// sessionsIn returns the sessions of a survey by path, without their writers and episodes.
func (m *Mediator) sessionsIn(s *survey) map[string]sighted {
	sessions := make(map[string]sighted, len(s.candidates))
	for _, file := range s.candidates {
		session, isLog, ok := m.sessionOf(file.path)
		if !ok {
			continue
		}
		// Of a checkpoint and its log, the log has the truth.
		if other, both := sessions[session]; both {
			mtime := max(file.mtime, other.mtime)
			if isLog && file.size == 0 || !isLog && other.size > 0 {
				file = other
			}
			file.mtime = mtime
		}
		sessions[session] = file
	}
	return sessions
}

func (s *survey) activity(session string) []api.Activity {
	found := []api.Activity{}
	add := func(p proc.Process, holds bool) {
		if !slices.ContainsFunc(found, func(a api.Activity) bool { return a.PID == p.PID }) && p.Alive() {
			found = append(found, api.Activity{Writer: api.Writer{PID: p.PID, Command: p.Command}, Path: session, Holds: holds})
		}
	}
	if len(s.holders) > 0 {
		for _, lock := range append(reasonix.LocksOf(session), session) {
			if holder, held := s.holders[lock]; held {
				add(holder, true)
			}
		}
	}
	if len(s.writers) > 0 {
		for _, writer := range slices.Concat(s.writers[session], s.writers[reasonix.LogOf(session)]) {
			add(writer, false)
		}
	}
	slices.SortFunc(found, func(a, b api.Activity) int { return cmp.Compare(a.PID, b.PID) })
	return found
}

// Status implements api.History.
func (m *Mediator) Status(context.Context, api.None) (api.Status, error) {
	m.beforeListing()
	s, census := m.survey(), m.recovery.ledger.Census()
	status := api.Status{
		Daemon: m.options.Daemon, Settings: m.options.Settings, Writers: []api.Activity{},
		Files: s.files, FileBytes: s.bytes, StoreBytes: m.store.DiskUsage(),
		RecoveryCopies: census.Listed, FoldedCopies: census.Folded, OpenEpisodes: census.Episodes,
	}
	for session := range m.sessionsIn(s) {
		if _, isCopy := recovery.CopyOf(path.Base(session)); !isCopy {
			status.Sessions++
		}
		status.Writers = append(status.Writers, s.activity(session)...)
	}
	slices.SortStableFunc(status.Writers, func(a, b api.Activity) int { return cmp.Compare(a.Path, b.Path) })
	m.mu.Lock()
	defer m.mu.Unlock()
	status.Counters, status.TrashEntries = m.recovery.counted, m.past.trash.count
	return status, nil
}

// Changes implements api.History.
func (m *Mediator) Changes(context.Context, api.None) (uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.commits, nil
}

// Sessions implements api.History.
func (m *Mediator) Sessions(_ context.Context, req api.SessionsRequest) (api.List[api.Session], error) {
	m.beforeListing()
	s := m.survey()
	sessions := m.sessionsIn(s)
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(sessions)), func(p string) bool { return !strings.Contains(p, req.Match) })
	slices.SortFunc(paths, func(a, b string) int {
		return cmp.Or(cmp.Compare(sessions[b].mtime, sessions[a].mtime), cmp.Compare(a, b))
	})
	page := api.Paginate(paths, req.Page)
	list := api.List[api.Session]{Items: make([]api.Session, len(page.Items)), Total: page.Total}
	for i, p := range page.Items {
		file := sessions[p]
		m.mu.Lock()
		at, _ := m.sessionPlace(p)
		m.mu.Unlock()
		standing := m.recovery.ledger.Standing(at)
		list.Items[i] = api.Session{
			Path: p, Size: file.size, Modified: timeOf(file.mtime), Revision: file.revision,
			Episodes: standing.Episodes, Writers: s.activity(p),
		}
		if standing.CopyOf != "" {
			list.Items[i].CopyOf = reasonix.Resolve(m.sessionFS(), path.Join(path.Dir(p), standing.CopyOf))
		}
	}
	return list, nil
}
