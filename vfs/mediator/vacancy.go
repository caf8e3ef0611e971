package mediator

import (
	"maps"
	"time"

	"reasonix-mount/store"
)

// recreateWindow is how soon a process must create again a name that it has
// removed for that to be a save, as vim makes one.
const recreateWindow = 2 * time.Second

// vacancy is a versioned name that has just been unlinked or renamed away.
type vacancy struct {
	file *file
	was  store.Node // with the history, which an unlinked file no longer has
	by   *process
	at   time.Time
}

func (tx *txn) vacate(at entryName, f *file, by *process) {
	if f.History.ID != 0 && by.known() && len(f.Links) == 1 {
		tx.m.vacancies[at] = &vacancy{file: f, was: f.Node, by: by, at: time.Now()}
	}
}

// keepVacant notes that a process changes a file that it has renamed away. That
// is no backup made for a save, so a new file under the old name starts afresh.
func (m *Mediator) keepVacant(f *file, by *process) {
	if f.History.ID != 0 {
		maps.DeleteFunc(m.vacancies, func(_ entryName, v *vacancy) bool { return v.file == f && v.by == by })
	}
}

// vacancy returns what the process has just taken from this name, or nil.
func (m *Mediator) vacancy(at entryName, by *process) *vacancy {
	v := m.vacancies[at]
	if v == nil || v.by != by || time.Since(v.at) > recreateWindow || m.kindOf(v.file).versioned() {
		return nil
	}
	if v.file.History.ID != v.was.History.ID && !m.mayReturn(at, v.was.History.ID) {
		return nil
	}
	return v
}

// vacated returns the file of that vacancy, or nil.
func (m *Mediator) vacated(at entryName, by *process) *file {
	if v := m.vacancy(at, by); v != nil {
		return v.file
	}
	return nil
}

// standIn returns a file with the content and history that the name had.
func (v *vacancy) standIn() *file {
	if v.file.History.ID != 0 {
		return v.file
	}
	return &file{Node: v.was, inode: v.file.inode}
}

// refill hands a vacated name's content and history to the file that takes it.
func (tx *txn) refill(at entryName, heir *file, by *process) {
	v := tx.m.vacancies[at]
	delete(tx.m.vacancies, at)
	tx.dropHistory(tx.endHistory(heir))
	if v.file.History.ID == 0 {
		tx.undiscard(at, v.was.History.ID)
		if v.file.Content != v.was.Content {
			// Someone who had it open has written while it had no name.
			tx.keepDisplaced(at.dir, at.name, nil, v.file.Content)
		}
	}
	tx.passHistory(v.standIn(), heir, by)
}
