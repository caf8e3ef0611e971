package mirror

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// sighting is the three states of one path.
type sighting struct {
	path   string
	ours   Entry
	disk   onDisk
	record store.Mirrored
	// settled is set if the record had an intent, and must be stored without it.
	settled bool
	// winner is set for the files of a Reasonix session that changed on both sides.
	winner winner
}

// sameFile reports whether neither side has put another file under the name.
func (s *sighting) sameFile() bool {
	return s.record.Stamp.Inode == s.disk.Inode && s.record.File.Inode == s.ours.Inode
}

// untouched reports whether the disk is as the record has it.
func (s *sighting) untouched() bool { return s.disk.Stamp == s.record.Stamp && s.record.Intent == nil }

// writtenBack reports whether the tree is as the record has it.
func (s *sighting) writtenBack() bool { return listed(s.ours) == s.record.File }

// listed returns what the plain listing should show of an entry.
func listed(e Entry) store.FileState {
	if e.Unlisted {
		return store.FileState{}
	}
	return e.FileState
}

// visit queues a path, with all below it, unless the disk has nothing new there.
func (in *intake) visit(s *sighting) (err error) {
	if len(s.path) > maxPath && s.disk != (onDisk{}) {
		return errPathTooLong
	}
	if err := in.settleSighting(s); err != nil {
		return err
	}
	if isDir(s.record.File.Attr) && s.record.File.Inode != s.ours.Inode {
		in.vacated[s.path] = true
	}
	// A directory is made before what it holds, and removed after.
	if !isDir(s.disk.Attr) && isDir(s.ours.Attr) {
		err = in.walk(s)
	}
	switch {
	case err != nil:
	case s.untouched() && !s.settled && s.winner != diverged && (in.trusted || s.writtenBack()):
		if !s.writtenBack() {
			in.pending[s.path] = true
		}
	case s.disk.linked:
		in.linked = append(in.linked, s)
	default:
		err = in.enqueue(s)
	}
	if err == nil && isDir(s.disk.Attr) {
		err = in.walk(s)
	}
	return err
}

func (in *intake) settleSighting(s *sighting) (err error) {
	if s.record.Intent == nil {
		return nil
	}
	if s.settled = true; !in.trusted {
		s.record.Intent, s.record.Stamp.Ctime = nil, 0
		return nil
	}
	if s.record, err = in.settle(s.path, s.record); err == nil {
		s.disk, err = in.stat(s.path)
	}
	return err
}

// listing is the three states of what a directory holds, by name. Most names
// agree in all three, and are dropped before they cost a sighting.
type listing struct {
	dir     string
	disk    map[string]onDisk
	records map[string]*store.Mirrored
	ours    map[string]*Entry
}

func (l *listing) sighting(base string) *sighting {
	s := &sighting{path: path.Join(l.dir, base), disk: l.disk[base]}
	if record := l.records[base]; record != nil {
		s.record = *record
	}
	if s.ours.Path = s.path; l.ours[base] != nil {
		s.ours = *l.ours[base]
	}
	return s
}

func (in *intake) list(dir *sighting) (*listing, error) {
	prefix := dir.path + "/"
	if dir.path == "." {
		prefix = ""
	}
	l := &listing{dir: dir.path, disk: in.listings[dir.path], records: in.records[prefix], ours: map[string]*Entry{}}
	delete(in.listings, dir.path)
	delete(in.records, prefix)
	agreed := 0
	in.tree.List(dir.path, func(ours Entry) {
		base := ours.Path[len(prefix):]
		disk, record := l.disk[base], l.records[base]
		if record == nil || record.Intent != nil || isDir(disk.Attr) || disk.Stamp != record.Stamp || listed(ours) != record.File {
			l.ours[base] = new(ours)
			return
		}
		if disk.linked {
			in.firstNames[disk.Inode] = ours.Path
		}
		delete(l.disk, base)
		delete(l.records, base)
		agreed++
	})
	in.count(agreed)
	return l, in.ctx.Err()
}

func (in *intake) walk(dir *sighting) error {
	l, err := in.list(dir)
	if err != nil {
		return err
	}
	names := slices.AppendSeq(slices.AppendSeq(slices.Collect(maps.Keys(l.disk)), maps.Keys(l.records)), maps.Keys(l.ours))
	slices.Sort(names)
	names = slices.Compact(names)

	// A session's log decides for its other files. It is taken in after them, so
	// that a run that is cut short comes to the same decision next time.
	var logs []*sighting
	winners := map[string]winner{}
	names = slices.DeleteFunc(names, func(base string) bool {
		if l.ours[base] == nil || !reasonix.IsSessionLog(in.rooted(path.Join(l.dir, base))) {
			return false
		}
		logs = append(logs, l.sighting(base))
		return true
	})
	for _, log := range logs {
		if log.winner, err = in.judgeLog(log); err != nil {
			return err
		}
		winners[in.sessionOf(log.path)] = log.winner
	}
	for _, base := range names {
		s := l.sighting(base)
		if len(winners) > 0 && !isDir(s.disk.Attr) && !isDir(s.ours.Attr) {
			s.winner = cmp.Or(winners[in.sessionOf(s.path)], winners[in.rooted(l.dir)])
		}
		if err := in.visit(s); err != nil {
			return err
		}
	}
	for _, log := range logs {
		if err := in.visit(log); err != nil {
			return err
		}
	}
	return nil
}

// rooted puts the directory's own name before a path, for it may be one of Reasonix's.
func (m *Mirror) rooted(name string) string { return path.Join(path.Base(m.dir), name) }

// sessionOf returns a key that the files of one session share.
func (m *Mirror) sessionOf(name string) string {
	name = m.rooted(name)
	if session, ok := reasonix.SessionOfLog(name); ok {
		return session
	}
	if session, ok := reasonix.SessionOf(name); ok {
		return session
	}
	return name
}
