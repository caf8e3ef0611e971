package mirror

import (
	"errors"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"reasonix-mount/vfs/mirror/plain"
)

type parking struct {
	since time.Time
	// known says that the tree has had it as a folded copy, so that its absence
	// there means that it was deleted, perhaps with its directory.
	known bool
}

// park takes a folded copy out of the plain listing without destroying it.
func (m *Mirror) park(name string) error {
	parked := path.Join(foldedDir, name)
	if err := m.disk.MkdirAll(path.Dir(parked)); err != nil {
		return err
	}
	if err := m.disk.Rename(name, parked); err != nil {
		return err
	}
	m.parked[name] = parking{time.Now(), true}
	return nil
}

// findParked notes the files below dir in .mount/folded. The rename that put
// each there set its change time.
func (m *Mirror) findParked(dir string) error {
	var subdirs []string
	err := m.disk.List(path.Join(foldedDir, dir), func(base string, stat *unix.Stat_t) {
		if name := path.Join(dir, base); isDir(stampOf(stat).Attr) {
			subdirs = append(subdirs, name)
		} else {
			m.parked[name] = parking{time.Unix(stat.Ctim.Unix()), m.tree.Lookup(name).Unlisted}
		}
	})
	if plain.Absent(err) {
		return nil
	}
	for _, subdir := range subdirs {
		err = errors.Join(err, m.findParked(subdir))
	}
	return err
}

// expireParked removes the parked copies that the tree no longer keeps folded:
// at once where it has just let go of one, and else after the retention time.
func (m *Mirror) expireParked(changed func(name string) bool) error {
	for name, p := range m.parked {
		due := p.known || changed(name) || time.Since(p.since) >= m.options.Retention
		if !due || m.pending[name] || m.tree.Lookup(name).Unlisted {
			continue
		}
		parked := path.Join(foldedDir, name)
		if err := m.disk.Remove(parked); err != nil && !plain.Absent(err) {
			return err
		}
		delete(m.parked, name)
		for dir := path.Dir(parked); dir != ownDir && m.disk.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	return nil
}
