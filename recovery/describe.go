package recovery

import (
	"cmp"
	"slices"
	"time"

	"reasonix-mount/store"
)

// maxFragment is how much of a fragment an [Episode] shows. The trash gets all of it.
const maxFragment = 1 << 20

// Episode is an open episode, as a person is shown it.
type Episode struct {
	ID string
	// Session and Copy are paths from the root.
	Session, Copy string
	Reason        store.Reason
	OpenedAt      time.Time
	Writer        store.Writer
	Note          string
	// Unique counts the messages of its copies that the session lacks.
	Unique   int
	Fragment string
}

// Scope selects families: the one that File belongs to, as its source or as a
// copy, or else all whose source Contains accepts.
type Scope struct {
	File     *store.Place
	Contains func(path string) bool
}

func (l *Ledger) sourcesIn(scope Scope) []store.Place {
	if scope.File != nil {
		if source := l.sourceOf(*scope.File); source != *scope.File {
			return []store.Place{source, *scope.File} // a client may crash in its copy
		}
		return []store.Place{*scope.File}
	}
	return slices.DeleteFunc(l.sources(), func(source store.Place) bool {
		p, ok := l.tree.Path(source)
		return !ok || !scope.Contains(p)
	})
}

// selects reports whether an episode of a source in scope is itself in scope:
// a copy stands for its own episode, not for all of its family's.
func (l *Ledger) selects(scope Scope, source store.Place, e *store.Episode) bool {
	return scope.File == nil || *scope.File == source || l.copies[*scope.File].Episode == e.ID
}

// EpisodeIDs returns the open episodes in scope, oldest first.
func (l *Ledger) EpisodeIDs(scope Scope) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var episodes []*store.Episode
	for _, source := range l.sourcesIn(scope) {
		for _, e := range l.families[source].Episodes {
			if l.selects(scope, source, e) {
				episodes = append(episodes, e)
			}
		}
	}
	slices.SortStableFunc(episodes, func(a, b *store.Episode) int { return cmp.Compare(a.OpenedAt.UnixNano(), b.OpenedAt.UnixNano()) })
	ids := make([]string, len(episodes))
	for i, e := range episodes {
		ids[i] = e.ID
	}
	return ids
}

// Describe returns an open episode. It reads the session and the copy to compare them.
func (l *Ledger) Describe(id string) (Episode, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.draft(l.episodes[id])
	e := d.episode(id)
	if e == nil {
		return Episode{}, ErrNoEpisode
	}
	episode := Episode{
		ID: id, Session: d.sessionPath(), Reason: e.Reason, OpenedAt: e.OpenedAt, Writer: e.Writer, Note: e.Note,
		Fragment: string(d.read(e.Fragment, 0, min(e.Fragment.Size(), maxFragment))),
	}
	for i, name := range e.Copies {
		episode.Unique += d.countUnique(name, e.Copies[:i])
	}
	if len(e.Copies) > 0 {
		episode.Copy = d.path(keeperOf(e))
	}
	return episode, d.err
}

// countUnique counts the messages of a listed copy that stand neither in the
// source nor in other copies. A copy that is no transcript is one message.
func (d *draft) countUnique(name string, others []string) int {
	c, _ := d.record(name)
	if !isTranscript(name) {
		source, _ := d.stat(d.Family.Source.Name)
		if merged, _ := d.mergeWhole(source.Content, c.File); merged == source.Content {
			return 0
		}
		return 1
	}
	elsewhere := []text{d.session()}
	for _, name := range others {
		other, _ := d.record(name)
		if s := d.sight(name); !s.hasLog && other.Unreadable == "" {
			other.Messages = s.file.Content // its log may have been deleted
		}
		elsewhere = append(elsewhere, d.text(other.Messages))
	}
	if c.Unreadable != "" {
		lines, _ := d.tree.Lines(c.File) // as far as can be told
		return len(uniqueTo(text{lines: lines}, elsewhere...))
	}
	return len(uniqueTo(d.text(c.Messages), elsewhere...))
}
