package mediator

import (
	"maps"
	"slices"

	"reasonix-mount/conflict"
	"reasonix-mount/store"
	"reasonix-mount/vfs/api"
)

// holdsNoMore reports whether each line of content also stands in what stays.
func (m *Mediator) holdsNoMore(content, stays store.Content) bool {
	if begins, _ := m.store.HasPrefix(stays, content); begins {
		return true
	}
	have, err := m.lines(stays)
	if err != nil {
		return false
	}
	standing := make(map[conflict.Sum]bool, len(have))
	for _, line := range have {
		standing[line.Sum] = true
	}
	lines, err := m.lines(content)
	return err == nil && !slices.ContainsFunc(lines, func(line conflict.Line) bool { return !standing[line.Sum] })
}

// refuseIfRead fails if a process has text open that a purge is to erase. The
// store would have to keep that until it is closed.
func (m *Mediator) refuseIfRead(r remains) error {
	type reading struct {
		content, stays store.Content
		by             api.Writer
	}
	var readings []reading
	m.mu.Lock()
	live := m.histories()
	for _, h := range m.handles {
		f, history := h.face.file, h.face.file.History.ID
		if history == 0 {
			history = f.formerHistory
		}
		if r.has(history) && h.opener != nil {
			var stays store.Content
			if r.histories[history] {
				stays = contentOf(live()[history])
			}
			readings = append(readings, reading{h.face.parts()[0], stays, api.Writer{PID: h.opener.PID, Command: h.opener.Command}})
		}
	}
	m.mu.Unlock()
	for _, open := range readings {
		if !m.holdsNoMore(open.content, open.stays) {
			return api.Errorf(api.ErrBusy, "%s (pid %d) has an old version or a copy of %s open, which keeps that on the disk; close it there and purge again",
				open.by.Command, open.by.PID, r.name)
		}
	}
	return nil
}

// forgetViews ends the views that hold purged text, and the files under .mount
// that are open on it. A writer that loses its views saves blindly, which loses nothing.
func (m *Mediator) forgetViews(r remains) error {
	return m.transact(func(tx *txn) error {
		maps.DeleteFunc(m.vacancies, func(_ entryName, v *vacancy) bool { return r.has(v.was.History.ID) })
		maps.DeleteFunc(m.past.pins, func(p *pin, _ struct{}) bool {
			return r.has(p.node.History.ID) || slices.Contains(r.trashed, p.deleted)
		})
		tx.forgetStories()
		// The kernel may take a while to forget a file that has gone.
		for _, fc := range m.faces {
			if f := fc.file; f.removed() && r.has(f.formerHistory) && !f.isOpen() && !r.histories[f.formerHistory] {
				f.Content = store.Content{}
			}
		}
		for history := range r.histories {
			s := m.stories[history]
			if s == nil {
				continue
			}
			for p, w := range maps.Clone(s.writers) {
				stays, seen := contentOf(s.file), []store.Content{w.appended.Content}
				for _, v := range w.views {
					seen = append(seen, v.Snapshot.Content)
				}
				var tainted bool
				_ = tx.unlocked(func() error {
					tainted = slices.ContainsFunc(seen, func(c store.Content) bool { return !m.holdsNoMore(c, stays) })
					return nil
				})
				if tainted {
					tx.dropViews(s, p)
				}
			}
		}
		return nil
	})
}
