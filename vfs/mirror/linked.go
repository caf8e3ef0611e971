package mirror

import (
	"errors"
	"slices"

	"reasonix-mount/store"
)

// adoptLinked takes in one name of each file, and links the others to it.
func (in *intake) adoptLinked() error {
	// A name that the tree had for the file before goes first, to keep its history.
	slices.SortStableFunc(in.linked, func(a, b *sighting) int { return compareBool(b.sameFile(), a.sameFile()) })
	for _, s := range in.linked {
		s.ours = in.tree.Lookup(s.path)
		var first Entry
		if name, ok := in.firstNames[s.disk.Inode]; ok {
			first = in.tree.Lookup(name)
		}
		change, err := in.judgeLinked(s, first)
		if err != nil {
			return err
		}
		if err := errors.Join(in.adopt(change), in.ctx.Err()); err != nil {
			return err
		}
		if !exists(first.FileState) {
			in.firstNames[s.disk.Inode] = s.path
		}
	}
	return nil
}

func (in *intake) judgeLinked(s *sighting, first Entry) (*Change, error) {
	// What the tree has done to a name that the disk left alone is the tree's to keep.
	if !exists(first.FileState) || in.trusted && s.record.Stamp.Inode == s.disk.Inode && s.ours.Inode != first.Inode {
		return in.judge(s)
	}
	change := &Change{Action: Link, Ours: s.ours, Theirs: Entry{Path: s.path}, LinkTo: first.Path, sighting: s}
	if s.ours.Inode == first.Inode {
		change.Action = Keep
	}
	record, _, err := store.Mirrors.Get(in.st, store.Key(first.Path))
	change.Theirs.FileState = record.File
	return change, err
}

// compareBool sorts false before true.
func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
