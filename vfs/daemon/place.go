package daemon

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"

	"reasonix-mount/vfs/api"
	"reasonix-mount/vfs/mirror"
)

// dirRecord is the file in a store that names the directory it last served.
const dirRecord = "directory"

// Place is a directory and its store, as absolute paths without symbolic links.
type Place struct {
	Dir, Store string
}

// Target is a path within a place.
type Target struct {
	Place
	// Path is relative to Dir, as package api takes it.
	Path string
	// Known is false for a directory that has never been taken in.
	Known bool
}

// PlaceOf returns the place whose root is dir. Unless store is given, it keeps
// the store that dir has had.
func PlaceOf(dir, store string) (Place, error) {
	dir, err := Resolve(dir)
	if err != nil {
		return Place{}, err
	}
	if store == "" {
		store, _ = markedStore(dir)
	}
	if store == "" {
		if store, err = defaultStore(dir); err != nil {
			return Place{}, err
		}
	}
	if store, err = Resolve(store); err != nil {
		return Place{}, err
	}
	if within(dir, store) || within(store, dir) {
		return Place{}, api.Errorf(api.ErrInvalid, "the store %s and the directory %s may not lie inside one another; choose another place with --store", store, dir)
	}
	return Place{Dir: dir, Store: store}, nil
}

// Locate finds the place that path lies in. If there is none, path itself is
// the root of a target that is not Known.
func Locate(path, store string) (Target, error) {
	path, err := Resolve(path)
	if err != nil {
		return Target{}, err
	}
	m, err := mountOver(path)
	if err != nil {
		return Target{}, err
	}
	if m != nil {
		return Target{m.Place, relative(m.Dir, path), true}, nil
	}
	root := markedRoot(path)
	if served := servedBy(store); served != "" && within(served, path) {
		root = served
	}
	place, err := PlaceOf(cmp.Or(root, path), store)
	// The marker may have been deleted, or not yet written.
	known := root != "" || servedBy(place.Store) == path
	return Target{place, relative(place.Dir, path), known}, err
}

// markedRoot returns the directory at or above path that was kept most
// recently, for a user may have moved from mounting a part to mounting the whole.
func markedRoot(path string) (root string) {
	var latest time.Time
	for dir := path; dir != "/"; dir = filepath.Dir(dir) {
		store, marked := markedStore(dir)
		if !marked {
			continue
		}
		var used time.Time
		if info, err := os.Stat(filepath.Join(store, dirRecord)); err == nil {
			used = info.ModTime()
		}
		if root == "" || used.After(latest) {
			root, latest = dir, used
		}
	}
	return root
}

// markedStore reports whether dir holds a marker of this user's, and returns
// the store that it names if that store is there and is dir's own. A moved
// directory keeps its store; a copy must not share the original's.
func markedStore(dir string) (store string, marked bool) {
	if !ownedByUser(filepath.Join(dir, ".mount")) {
		return "", false
	}
	store, marked = mirror.StoreOf(dir)
	if !marked || !ownedByUser(store) {
		return "", marked
	}
	if served := servedBy(store); served != "" && served != dir {
		if _, err := os.Lstat(filepath.Join(served, ".mount")); !os.IsNotExist(err) {
			return "", true
		}
	}
	return store, true
}

// servedBy returns the directory that store last served, if any.
func servedBy(store string) string {
	if store == "" {
		return ""
	}
	dir, _ := os.ReadFile(filepath.Join(store, dirRecord)) // absent in a new store
	return string(dir)
}

// recordDir notes that store serves dir, as of now.
func recordDir(store, dir string) error {
	record := filepath.Join(store, dirRecord)
	if servedBy(store) == dir {
		return os.Chtimes(record, time.Time{}, time.Now())
	}
	return os.WriteFile(record, []byte(dir), 0o600)
}

func ownedByUser(path string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(path, &stat) == nil && int(stat.Uid) == os.Geteuid()
}

// Name is short, the same for every run, and safe in a file or unit name.
func (p Place) Name() string {
	const longest = 32
	base := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return -1
	}, filepath.Base(p.Dir))
	sum := sha256.Sum256([]byte(p.Dir))
	return fmt.Sprintf("%s-%x", cmp.Or(base[:min(len(base), longest)], "dir"), sum[:6])
}

func defaultStore(dir string) (string, error) {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find a place for the store: %w; name one with --store", err)
		}
		data = filepath.Join(home, ".local", "share")
	}
	name := Place{Dir: dir}.Name()
	store := filepath.Join(data, "reasonix-mount", name)
	// A directory that moved away from here has taken the store of this name with it.
	for n := 2; servedBy(store) != "" && servedBy(store) != dir; n++ {
		store = filepath.Join(data, "reasonix-mount", fmt.Sprintf("%s-%d", name, n))
	}
	return store, nil
}
