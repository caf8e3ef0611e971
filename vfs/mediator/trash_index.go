package mediator

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"reasonix-mount/store"
)

// trashed is an entry of the trash.
type trashed struct {
	store.Trashed
	key store.Key
}

// trashDir is a directory of the trash. Its methods take paths below it, and
// those that only look accept nil.
type trashDir struct {
	dirs  map[string]*trashDir
	files map[string][]*trashed // oldest first
	count int                   // of all entries below it
	// changed is when an entry below it last came or went. An emptied directory
	// stays a while, so that rm -r can go on to remove it.
	changed time.Time
}

func newTrashDir() *trashDir {
	return &trashDir{dirs: map[string]*trashDir{}, files: map[string][]*trashed{}}
}

func components(p string) iter.Seq[string] {
	return strings.FieldsFuncSeq(p, func(r rune) bool { return r == '/' })
}

func (d *trashDir) dir(p string) *trashDir {
	for name := range components(p) {
		if d != nil && name != "." {
			d = d.dirs[name]
		}
	}
	return d
}

// tally counts an entry in or out on the way to its directory, which it returns.
func (d *trashDir) tally(p string, change int) (parent *trashDir, name string) {
	dir, name := path.Split(p)
	d.count, d.changed = d.count+change, time.Now()
	for name := range components(dir) {
		if d.dirs[name] == nil {
			d.dirs[name] = newTrashDir()
		}
		d = d.dirs[name]
		d.count, d.changed = d.count+change, time.Now()
	}
	return d, name
}

func (d *trashDir) add(e *trashed) {
	parent, name := d.tally(e.Path, +1)
	parent.files[name] = append(parent.files[name], e)
}

func (d *trashDir) remove(e *trashed) {
	parent, name := d.tally(e.Path, -1)
	if parent.files[name] = without(parent.files[name], e); len(parent.files[name]) == 0 {
		delete(parent.files, name)
	}
}

// entriesOf returns the entries that were deleted at p, oldest first.
func (d *trashDir) entriesOf(p string) []*trashed {
	if d = d.dir(path.Dir(p)); d == nil {
		return nil
	}
	return d.files[path.Base(p)]
}

func (d *trashDir) holds(e *trashed) bool { return slices.Contains(d.entriesOf(e.Path), e) }

// find returns the entry with this name, or nil. Every entry answers to its
// ordinal, also after later ones have gone and it is listed without it.
func (d *trashDir) find(name string) *trashed {
	if entries := d.entriesOf(name); len(entries) > 0 {
		return entries[len(entries)-1]
	}
	ext := path.Ext(name)
	for _, e := range d.entriesOf(strings.TrimSuffix(name, ext)) {
		if ext == ".~"+strconv.Itoa(e.Ordinal)+"~" {
			return e
		}
	}
	return nil
}

// nameOf returns the name under which e is listed.
func (d *trashDir) nameOf(e *trashed) string {
	if hiding := d.dir(e.Path); d.find(e.Path) == e && (hiding == nil || hiding.count == 0) {
		return e.Path
	}
	return fmt.Sprintf("%s.~%d~", e.Path, e.Ordinal)
}

// appendAll adds every entry below d to list.
func (d *trashDir) appendAll(list []*trashed) []*trashed {
	if d == nil {
		return list
	}
	for _, entries := range d.files {
		list = append(list, entries...)
	}
	for _, sub := range d.dirs {
		list = sub.appendAll(list)
	}
	return list
}

// prune forgets the directories that have been empty since the given time.
func (d *trashDir) prune(since time.Time) {
	for name, sub := range d.dirs {
		if sub.count == 0 && sub.changed.Before(since) {
			delete(d.dirs, name)
		} else {
			sub.prune(since)
		}
	}
}
