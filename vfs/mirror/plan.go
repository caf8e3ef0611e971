package mirror

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"reasonix-mount/store"
)

// op is what write-back does to one path.
type op int

const (
	opNone    op = iota
	opPlace      // rename a staged file or directory to it
	opInPlace    // append what is missing, if anything, and set the attributes
	opRemove
	opPark // move it to .mount/folded
)

// step is the write-back of one path.
type step struct {
	want   Entry // zero but for its path if the listing should not show it
	op     op
	record store.Mirrored
	disk   onDisk
	err    error
}

// pass is one round of write-back.
type pass struct {
	*Mirror
	steps map[string]*step
	// later holds the paths that turn from file to directory or back. This pass
	// removes them, and the next one makes them anew.
	later map[string]bool
	// spread holds the directories whose whole subtree has steps.
	spread map[string]bool
	// sources has, by node, a plain file that holds what the node holds now, so
	// that a link can stand in for a copy.
	sources map[uint64]string
}

func (m *Mirror) newPass() *pass {
	return &pass{Mirror: m, steps: map[string]*step{}, later: map[string]bool{}, spread: map[string]bool{}, sources: map[uint64]string{}}
}

// plan returns the steps that have work to do, parents first.
func (p *pass) plan(changed []Entry) ([]*step, error) {
	slices.SortFunc(changed, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	for _, entry := range changed {
		p.steps[entry.Path] = &step{want: entry}
	}
	for _, entry := range changed {
		if err := p.load(p.steps[entry.Path]); err != nil {
			return nil, err
		}
	}
	wanted := map[uint64]*step{}
	for _, s := range p.steps {
		if exists(listed(s.want)) {
			wanted[s.want.Inode] = s
		}
	}
	for _, s := range p.sorted() {
		p.choose(s, wanted)
	}
	// Changing a directory's entries changes its times, which must be set again.
	for _, s := range p.sorted() {
		if s.op != opNone && (s.op != opInPlace || s.err != nil) && s.want.Path != "." {
			if err := p.touch(path.Dir(s.want.Path), wanted); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(p.sorted(), func(s *step) bool { return s.op == opNone && s.err == nil }), nil
}

func (p *pass) sorted() []*step {
	return slices.SortedFunc(maps.Values(p.steps), func(a, b *step) int {
		return cmp.Or(compareBool(a.want.Path != ".", b.want.Path != "."), strings.Compare(a.want.Path, b.want.Path))
	})
}

// add gives a path a step, unless it has one.
func (p *pass) add(name string, entry func(string) Entry) error {
	if p.steps[name] != nil {
		return nil
	}
	p.steps[name] = &step{want: entry(name)}
	return p.load(p.steps[name])
}

// load reads a step's record, and adds the paths that have changed with it: a
// file's other names, and all below a directory that came or went.
func (p *pass) load(s *step) (err error) {
	name := s.want.Path
	if len(name) > maxPath {
		if exists(s.want.FileState) {
			s.err = errPathTooLong
		}
		return nil
	}
	if s.record, _, err = store.Mirrors.Get(p.st, store.Key(name)); err != nil {
		return err
	}
	below := slices.Clone(s.want.Links)
	replaced := s.record.File.Inode != listed(s.want).Inode || p.vacated[name] || p.within(p.spread, name)
	if replaced && isDir(s.record.File.Attr) && !p.within(p.spread, name) {
		p.spread[name], p.vacated[name] = true, true
		err = store.Mirrors.Scan(p.st, store.Key(name+"/"), func(key store.Key, _ store.Mirrored) error {
			below = append(below, string(key))
			return nil
		})
	}
	if replaced && isDir(s.want.Attr) {
		var children []Entry
		p.tree.List(name, func(child Entry) { children = append(children, child) })
		for _, child := range children {
			err = errors.Join(err, p.add(child.Path, func(string) Entry { return child }))
		}
	}
	for _, other := range below {
		err = errors.Join(err, p.add(other, p.tree.Lookup))
	}
	return err
}

// within reports whether a directory above name is in dirs.
func (p *pass) within(dirs map[string]bool, name string) bool {
	for len(dirs) > 0 && name != "." {
		if name = path.Dir(name); dirs[name] {
			return true
		}
	}
	return false
}

func (p *pass) touch(dir string, wanted map[uint64]*step) error {
	if p.steps[dir] == nil {
		// Should it have moved since the changes were listed, the next pass sees to that.
		record, _, err := store.Mirrors.Get(p.st, store.Key(dir))
		if err != nil {
			return err
		}
		s := &step{record: record, want: p.tree.Lookup(dir)}
		if exists(record.File) && s.want.Inode != record.File.Inode {
			s.want = Entry{Path: dir, FileState: record.File, Atime: record.File.Attr.Mtime}
		}
		p.steps[dir] = s
		p.choose(s, wanted)
	}
	if s := p.steps[dir]; s.op == opNone && s.err == nil && isDir(s.record.File.Attr) {
		s.op = opInPlace
		s.err = p.inspect(s)
	}
	return nil
}

// choose sets a step's op, and its error if the plain file is not ours to change.
func (p *pass) choose(s *step, wanted map[uint64]*step) {
	base, want := s.record.File, listed(s.want)
	if exists(want) && (exists(base) && isDir(base.Attr) != isDir(want.Attr) || p.within(p.later, s.want.Path)) {
		p.later[s.want.Path], want = true, store.FileState{}
	}
	other := wanted[base.Inode]
	reusable := other != nil && !isDir(base.Attr) && other.want.Snapshot.Content == base.Snapshot.Content
	if s.err != nil || base == want && s.record.Intent == nil && len(s.want.Links) == 0 {
		return
	}
	if s.err = p.inspect(s); s.err != nil {
		return
	}
	if reusable {
		p.sources[base.Inode] = s.want.Path
	}
	switch {
	case base == want:
	case !exists(want) && s.want.Unlisted && !isDir(base.Attr):
		s.op = opPark
	case !exists(want):
		s.op = opRemove
	case isDir(base.Attr), reusable && base.Inode == want.Inode:
		s.op = opInPlace
	default:
		s.op = opPlace
		// Bytes may be added in place only if no other name would get them too.
		alone := !s.disk.linked && len(s.want.Links) == 0 && (base.Inode == want.Inode || wanted[base.Inode] == nil)
		if grew, _ := p.extends(want, base); grew && alone && sizeOf(base) > 0 { // what cannot be compared is staged
			s.op = opInPlace
		}
	}
}

// inspect returns errChanged unless the plain file is as its record has it.
func (p *pass) inspect(s *step) (err error) {
	name, was := s.want.Path, s.record.Stamp
	if s.disk, err = p.stat(name); err != nil {
		return err
	}
	changed := &fs.PathError{Op: "write back", Path: name, Err: errChanged}
	if s.record.Intent != nil || !looksLike(s.disk.Stamp, was) {
		return changed
	}
	if s.disk.Stamp == was {
		return nil
	}
	found, err := p.read(name, s.disk)
	if err != nil {
		return err
	}
	if same, _ := p.sameBytes(found, s.record.File); !same { // a damaged base is for taking in to judge
		return changed
	}
	s.record.Stamp = s.disk.Stamp
	return nil
}
