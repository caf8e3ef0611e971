package mirror

import (
	"errors"

	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
)

// winner is the side whose log a Reasonix session goes on with. Its other files
// hold digests of that log, so they must come from the same side.
type winner int

const (
	noWinner  winner = iota
	oursWins         // our log extends theirs
	theirWins        // their log extends ours
	diverged         // neither: the disk's set keeps the names
)

func (in *intake) judgeLog(log *sighting) (winner, error) {
	if err := in.settleSighting(log); err != nil {
		return noWinner, err
	}
	if !in.trusted || !isRegular(log.disk.Attr) {
		return noWinner, nil
	}
	if log.untouched() {
		return oursWins, nil
	}
	change, err := in.judge(log)
	switch {
	case err != nil:
		return noWinner, err
	case change.Action == Displace:
		return diverged, nil
	case change.Action == Keep || change.Action == SetAttr:
		return oursWins, nil
	}
	return theirWins, nil
}

// judge reads a plain file and decides what becomes of it in the tree.
func (in *intake) judge(s *sighting) (change *Change, err error) {
	base := s.record.File
	theirs, diskWins := base, !in.trusted || s.winner == diverged
	if !s.untouched() {
		if theirs, err = in.read(s.path, s.disk); err != nil {
			return nil, err
		}
	}
	change = &Change{Ours: s.ours, Base: base.Snapshot, sighting: s}
	k, err := in.relate(base, s.ours.FileState, theirs)
	k.merges = exists(s.ours.FileState) && in.tree.Merges(s.path)
	switch {
	case err != nil && !errors.Is(err, store.ErrCorrupt):
		return nil, err
	case err != nil && !k.theirsUnchanged:
		change.Action = Create // what cannot be read must not outlive a good plain file
	case diskWins:
		change.Action = in.takeTheirs(s, k)
	default:
		change.Action = weigh(s, k)
	}
	if diskWins || change.Action == Create {
		s.record = store.Mirrored{} // so every attribute counts as changed on the disk
	}

	// Bytes that the tree knows already keep the identities of their lines.
	switch {
	case change.Action != Keep && change.Action != SetAttr:
	case k.theirsUnchanged && !diskWins:
		theirs = base
	case k.same:
		theirs = s.ours.FileState
	case k.oursExtendsTheirs:
		theirs.Inode, theirs.Snapshot.Lineage = s.ours.Inode, s.ours.Snapshot.Lineage
	}
	theirs.Attr = s.withDiskChanges(s.ours.Attr)
	if change.Action == Replace || change.Action == Displace {
		theirs.Attr.Mtime = s.disk.Attr.Mtime
	}
	change.Theirs = Entry{Path: s.path, FileState: theirs, Atime: s.disk.atime}
	return change, nil
}

// kinship says how the bytes of the three states compare.
type kinship struct {
	same                                 bool // ours and theirs
	oursUnchanged, theirsUnchanged       bool
	oursExtendsTheirs, theirsExtendsOurs bool
	oursGrew, theirsGrew                 bool // each starts with the base
	merges                               bool // ours is a transcript or a document
}

func (m *Mirror) relate(base, ours, theirs store.FileState) (k kinship, err error) {
	ask := func(compare func(a, b store.FileState) (bool, error), a, b store.FileState) bool {
		answer, compareErr := compare(a, b)
		err = errors.Join(err, compareErr)
		return answer
	}
	k = kinship{
		same:              ask(m.sameBytes, ours, theirs),
		oursUnchanged:     ask(m.sameBytes, ours, base),
		theirsUnchanged:   ask(m.sameBytes, theirs, base),
		oursExtendsTheirs: ask(m.extends, ours, theirs),
		theirsExtendsOurs: ask(m.extends, theirs, ours),
		oursGrew:          !exists(base) || ask(m.extends, ours, base),
		theirsGrew:        !exists(base) || ask(m.extends, theirs, base),
	}
	return k, err
}

// weigh is the three-way decision.
func weigh(s *sighting, k kinship) Action {
	ours, theirs := s.ours.Attr, s.disk.Attr
	switch {
	case theirs.Mode == 0:
		if ours.Mode != 0 && k.oursUnchanged {
			return Remove
		}
		return Keep // an edit beats a delete
	case k.theirsUnchanged && ours.Type() != theirs.Type():
		return Keep
	case ours.Type() != theirs.Type(), s.splitFromLinks() && !k.theirsUnchanged, s.splitFromLinks() && k.same:
		return Create
	case k.theirsUnchanged || k.same:
		return SetAttr
	case !isRegular(theirs):
		return Create
	case k.oursUnchanged, k.theirsExtendsOurs && (k.oursGrew || !k.merges):
		return Replace
	case k.oursExtendsTheirs && (k.theirsGrew || !k.merges):
		return Keep
	case k.merges:
		return Merge
	case s.winner == oursWins:
		return Keep
	case s.winner == theirWins:
		return Create
	}
	return Displace
}

// takeTheirs is the decision where the disk wins whatever the tree has done.
func (in *intake) takeTheirs(s *sighting, k kinship) Action {
	ours, theirs := s.ours.Attr, s.disk.Attr
	switch {
	case theirs.Mode == 0 && (ours.Mode == 0 || s.ours.Unlisted):
		return Keep
	case theirs.Mode == 0:
		return Remove
	case ours.Type() != theirs.Type() || len(s.ours.Links) > 0 && !s.disk.linked:
		return Create
	case k.same:
		return SetAttr
	case s.winner == diverged && reasonix.IsSessionLog(in.rooted(s.path)):
		return Displace
	case isRegular(theirs) && (k.theirsExtendsOurs || k.merges && k.oursUnchanged):
		return Replace
	}
	return Create
}

// splitFromLinks reports whether the disk has put a file of its own under one
// name of a file that has several.
func (s *sighting) splitFromLinks() bool {
	return len(s.ours.Links) > 0 && !s.disk.linked && s.record.Stamp.Inode != s.disk.Inode
}

// withDiskChanges returns attr with those attributes that changed on the disk.
func (s *sighting) withDiskChanges(attr store.FileAttr) store.FileAttr {
	was, now := s.record.Stamp.Attr, s.disk.Attr
	if was.Type() != now.Type() {
		return now
	}
	takeIfChanged(&attr.Mode, was.Mode, now.Mode)
	takeIfChanged(&attr.UID, was.UID, now.UID)
	takeIfChanged(&attr.GID, was.GID, now.GID)
	takeIfChanged(&attr.Mtime, was.Mtime, now.Mtime)
	return attr
}

func takeIfChanged[T comparable](into *T, was, now T) {
	if was != now {
		*into = now
	}
}
