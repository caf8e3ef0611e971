package mirror

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"

	"reasonix-mount/store"
)

// fakeTree is a tree of regular files and directories in a map. It merges by
// adding what follows the base.
type fakeTree struct {
	t       require.TestingT
	st      *store.Store
	entries map[string]Entry
	changed map[string]bool
	inodes  uint64
	actions []Action // all that altered a file
}

func (f *fakeTree) Hold() func() { return func() {} }
func (f *fakeTree) Adopted()     {}
func (f *fakeTree) SetFull(bool) {}

func (f *fakeTree) Merges(name string) bool { return strings.HasSuffix(name, ".jsonl") }

func (f *fakeTree) Lookup(name string) Entry {
	entry := f.entries[name]
	entry.Path = name
	return entry
}

func (f *fakeTree) Changed(also []string) (entries []Entry) {
	for _, name := range also {
		f.changed[name] = true
	}
	for name := range f.changed {
		entries = append(entries, f.Lookup(name))
	}
	clear(f.changed)
	return entries
}

func (f *fakeTree) List(dir string, visit func(Entry)) {
	for name := range f.entries {
		if name != "." && path.Dir(name) == dir {
			visit(f.Lookup(name))
		}
	}
}

func (f *fakeTree) Adopt(changes []*Change, record func(*store.Tx, *Change, store.FileState)) error {
	var tx store.Tx
	for _, change := range changes {
		name, state := change.Theirs.Path, change.Theirs.FileState
		entry := f.Lookup(name)
		switch change.Action {
		case Keep:
		case Remove:
			if len(f.below(name)) == 1 {
				delete(f.entries, name)
			}
		case SetAttr:
			entry.Attr = state.Attr
			f.entries[name] = entry
		case Merge:
			state.Inode = entry.Inode
			f.write(name, f.read(name)+f.text(state.Snapshot)[change.Base.Content.Size():])
		default:
			f.remove(name)
			state.Inode = f.put(name, state)
		}
		if change.Action != Keep && change.Action != SetAttr {
			f.actions = append(f.actions, change.Action)
		}
		record(&tx, change, state)
	}
	return f.st.Commit(&tx)
}

func (f *fakeTree) put(name string, state store.FileState) uint64 {
	f.inodes++
	state.Inode = f.inodes
	f.entries[name], f.changed[name] = Entry{FileState: state}, true
	return f.inodes
}

func (f *fakeTree) attr(mode uint32) store.FileAttr {
	return store.FileAttr{Mode: mode, UID: uint32(os.Getuid()), GID: uint32(os.Getgid()), Mtime: int64(f.inodes)}
}

func (f *fakeTree) mkdir(name string) {
	f.put(name, store.FileState{Attr: f.attr(syscall.S_IFDIR | 0o755)})
}

func (f *fakeTree) write(name, text string) {
	content, err := f.st.Put([]byte(text))
	require.NoError(f.t, err)
	entry, found := f.entries[name]
	if !found {
		f.put(name, store.FileState{Attr: f.attr(syscall.S_IFREG | 0o644)})
		entry = f.entries[name]
	}
	entry.Snapshot.Content = content
	f.entries[name], f.changed[name] = entry, true
}

func (f *fakeTree) text(snapshot store.Snapshot) string {
	data, err := f.st.ReadAll(snapshot.Content)
	require.NoError(f.t, err)
	return string(data)
}

func (f *fakeTree) read(name string) string { return f.text(f.entries[name].Snapshot) }

// below lists name and all that it holds.
func (f *fakeTree) below(name string) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(f.entries)), func(other string) bool {
		return other != name && !strings.HasPrefix(other, name+"/")
	})
}

func (f *fakeTree) remove(name string) {
	for _, other := range f.below(name) {
		delete(f.entries, other)
	}
	f.changed[name] = true
}

func (f *fakeTree) rename(from, to string) {
	f.remove(to)
	for _, other := range f.below(from) {
		f.entries[to+other[len(from):]] = f.entries[other]
	}
	for other := range maps.Clone(f.changed) {
		if strings.HasPrefix(other, from+"/") {
			f.changed[to+other[len(from):]] = true
		}
	}
	f.remove(from)
}

// contents maps each path to its text, or to "/" for a directory.
func (f *fakeTree) contents() map[string]string {
	all := map[string]string{}
	for name, entry := range f.entries {
		if all[name] = f.read(name); isDir(entry.Attr) {
			all[name] = "/"
		}
	}
	return all
}

func diskContents(t require.TestingT, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ownDir:
			return fs.SkipDir
		case entry.IsDir():
			all[name] = "/"
			return nil
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		all[name] = string(data)
		return err
	}))
	return all
}
