package mediator

import (
	"slices"
	"strings"
	"syscall"
	"time"

	"reasonix-mount/store"
)

// These change the tree and nothing else: they check no permissions, merge
// nothing, and call no hooks. The name that they add must be free.

// create adds a file. Times that node leaves at zero are now. If its name is
// versioned and it brings no history, its content becomes revision 1.
func (tx *txn) create(dir *file, name string, node store.Node) *file {
	if node.Mtime == 0 && node.Ctime == 0 {
		now := time.Now().UnixNano()
		node.Atime, node.Mtime, node.Ctime = now, now, now
	}
	node.Links = nil
	f := tx.m.register(tx.newNumber(), node)
	tx.link(dir, name, f)
	tx.ensureHistory(f, version{How: store.HowImport})
	return f
}

// nodeLike returns a node of the given type and permissions, owned as other is.
func nodeLike(other *file, mode uint32) store.Node {
	return store.Node{Mode: mode, UID: other.UID, GID: other.GID}
}

// makeDirs returns the directory at a slash path, and makes those that are missing.
func (tx *txn) makeDirs(p string) (*file, error) {
	dir := tx.m.root
	for name := range strings.SplitSeq(p, "/") {
		if name == "" || name == "." {
			continue
		}
		next := dir.child(name)
		if next == nil {
			next = tx.create(dir, name, nodeLike(dir, dir.Mode))
		} else if !next.IsDir() {
			return nil, syscall.ENOTDIR
		}
		dir = next
	}
	return dir, nil
}

// link gives f one more name. It sets the times of dir, but not those of f.
func (tx *txn) link(dir *file, name string, f *file) {
	f.Links = append(slices.Clip(f.Links), store.Link{Parent: dir.inode, Name: name})
	tx.m.files[f.inode] = f
	tx.m.enter(dir, name, f)
	tx.touch(f)
	tx.entriesChanged(dir)
	tx.m.nameChanged(dir, name)
}

// unlink takes a name away. A file that has no other is gone once it is closed;
// its history is the caller's to keep (discard) or to drop (dropHistory).
func (tx *txn) unlink(dir *file, name string) {
	f := dir.child(name)
	delete(dir.dir.entries, name)
	dir.dir.version++
	if f.IsDir() {
		dir.dir.subdirs--
	}
	f.Links = slices.DeleteFunc(slices.Clone(f.Links), func(l store.Link) bool { return l.Parent == dir.inode && l.Name == name })
	if f.removed() {
		delete(tx.m.files, f.inode)
	}
	tx.touch(f)
	tx.entriesChanged(dir)
	tx.m.nameChanged(dir, name)
	if !tx.byKernel {
		tx.forgetName(dir, name)
	}
}

// move gives the file under one name another.
func (tx *txn) move(from, to entryName) {
	f := from.dir.child(from.name)
	tx.unlink(from.dir, from.name)
	tx.link(to.dir, to.name, f)
}

func (tx *txn) entriesChanged(dir *file) {
	dir.Mtime = time.Now().UnixNano()
	dir.Ctime = dir.Mtime
	tx.touch(dir)
	if !tx.byKernel {
		tx.attrsChanged(dir)
	}
}

// setListed puts f into listings or takes it out. Either way it opens by name.
func (tx *txn) setListed(f *file, listed bool) {
	if f.Unlisted != listed {
		return
	}
	f.Unlisted = !listed
	tx.touch(f)
	for _, link := range f.Links {
		dir := tx.m.files[link.Parent]
		dir.dir.version++
		tx.touch(dir)
	}
}

// erase removes a name and all below it, leaving neither trash nor history.
func (tx *txn) erase(dir *file, name string) {
	f := dir.child(name)
	if f.IsDir() {
		for child := range f.dir.entries {
			tx.erase(f, child)
		}
	}
	if tx.unlink(dir, name); f.removed() {
		tx.letFall(f.Node)
		tx.endHistory(f)
	}
}

// remove takes a name away as rm does: a last name goes to the trash if it is
// worth keeping. It returns the record as it was. A directory must be empty.
func (tx *txn) remove(dir *file, name string) store.Node {
	f := dir.child(name)
	was := f.Node
	if tx.unlink(dir, name); f.removed() {
		tx.endHistory(f)
		tx.discard(dir, name, was)
	}
	return was
}
