package mirror

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"reasonix-mount/store"
	"reasonix-mount/vfs/mirror/plain"
)

// applyAll adds before it removes, so that a moved file is never without a name.
func (p *pass) applyAll(steps []*step) {
	for _, s := range steps {
		switch {
		case s.op == opPlace:
			s.err = p.ifUnchanged(s, func(name string) error { return p.disk.Rename(s.record.Intent.Staged, name) })
		case s.op == opInPlace && !isDir(s.want.Attr):
			s.err = p.ifUnchanged(s, func(string) error { return p.extend(s) })
		}
	}
	for _, s := range slices.Backward(steps) {
		switch {
		case s.err != nil:
		case s.op == opRemove:
			s.err = p.ifUnchanged(s, p.disk.Remove)
		case s.op == opPark:
			s.err = p.ifUnchanged(s, p.park)
		case isDir(s.want.Attr):
			s.err = p.setAttr(s.want.Path, s.want.Attr, s.want.Atime)
		}
	}
}

// ifUnchanged looks at a plain file once more, for staging may have taken long.
func (p *pass) ifUnchanged(s *step, change func(name string) error) error {
	name := s.want.Path
	now, err := p.stat(name)
	if err != nil {
		return err
	}
	// Setting the attributes of one link has set those of the others.
	ours := now.linked && now.Inode == s.disk.Inode && now.Size == s.disk.Size && now.Attr == s.want.Attr
	if ours || looksLike(now.Stamp, s.disk.Stamp) || isDir(now.Attr) && isDir(s.disk.Attr) {
		err = change(name)
		if !errors.Is(err, syscall.ENOTEMPTY) && !plain.Absent(err) {
			return err
		}
		if p.failedAround(name) {
			return errHeldBack
		}
	}
	return &fs.PathError{Op: "write back", Path: name, Err: errChanged}
}

// failedAround reports whether the step of name's directory, or of one of its entries, has failed.
func (p *pass) failedAround(name string) bool {
	if parent := p.steps[path.Dir(name)]; parent != nil && parent.err != nil {
		return true
	}
	for other, s := range p.steps {
		if s.err != nil && path.Dir(other) == name {
			return true
		}
	}
	return false
}

func (p *pass) extend(s *step) error {
	if from := sizeOf(s.record.File); from < sizeOf(s.want.FileState) {
		if err := p.appendContent(s.want.Path, 0, s.want.Snapshot.Content, from); err != nil {
			return err
		}
	}
	return p.setAttr(s.want.Path, s.want.Attr, s.want.Atime)
}

// conclude replaces a step's intent by what the disk has now.
func (p *pass) conclude(s *step) (err error) {
	intent := s.record.Intent
	now, err := p.stat(s.want.Path)
	switch {
	case err != nil:
	case s.err == nil && !exists(intent.File):
		s.record = store.Mirrored{}
	case s.err == nil && isAsWritten(now, intent):
		s.record = store.Mirrored{File: intent.File, Stamp: now.Stamp}
	default:
		s.record, err = p.settle(s.want.Path, s.record)
	}
	return err
}

// isAsWritten reports whether no other program has got at a file since its step.
func isAsWritten(now onDisk, intent *store.Intent) bool {
	switch attr := intent.File.Attr; {
	case isDir(attr):
		return isDir(now.Attr)
	case intent.Staged != "":
		return looksLike(now.Stamp, intent.Stamp)
	default:
		return now.Attr.Type() == attr.Type() && (!isRegular(attr) || now.Size == sizeOf(intent.File)) && now.Attr.Mtime == attr.Mtime
	}
}
