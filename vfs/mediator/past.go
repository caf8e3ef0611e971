package mediator

import (
	"errors"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"reasonix-mount/recovery"
	"reasonix-mount/recovery/reasonix"
	"reasonix-mount/store"
	"reasonix-mount/store/cache"
)

// pastState is what the mediator knows of deleted files and old versions.
// The caches have locks of their own, and mu guards the rest.
type pastState struct {
	trash *trashDir
	// oldest is no later than when anything still kept was deleted or replaced.
	oldest time.Time
	// garbage counts the bytes of files that have gone for good since the last
	// collection, and uncompacted those that were collected but still take space.
	garbage, uncompacted int64
	expired, collected   time.Time // when each was last done
	pins                 map[*pin]struct{}

	indexes *cache.Cache[editionKey, lineIndex]
	logs    *cache.Cache[editionKey, *replayedLog]
	diffs   *cache.Cache[[2]editionKey, []difference]
}

func (tx *txn) loadPast() error {
	m := tx.m
	m.past = pastState{
		trash:   newTrashDir(),
		pins:    map[*pin]struct{}{},
		indexes: cache.New[editionKey](40<<20, lineIndex.weight),
		logs:    cache.New[editionKey](32<<20, (*replayedLog).weight),
		diffs:   cache.New[[2]editionKey](16<<20, func(d []difference) int { return 8 * cap(d) }),
	}
	oldest, _, err := store.Counters.Get(m.store, oldestCounter)
	m.past.oldest = time.Unix(0, int64(oldest))
	return errors.Join(err, store.Trash.Scan(m.store, "", func(key store.Key, record store.Trashed) error {
		m.past.trash.add(&trashed{record, key})
		return nil
	}))
}

var (
	cacheDirs = []string{"cache", ".cache", "caches", "node_modules"}
	// A document is configuration if its name ends in one of these words, and
	// holds credentials if any word of its name is one of the next.
	configWords = []string{
		"auth", "oauth", "token", "tokens", "key", "keys", "account", "accounts", "env",
		"config", "configuration", "settings", "preferences", "mcp", "models", "providers", "claude",
	}
	secretWords    = []string{"secret", "secrets", "credential", "credentials", "creds"}
	temporaryWords = []string{"tmp", "temp", "swp", "swo", "swx", "part", "partial"}
)

// keepsPast reports whether a file at p may have old versions and trash. Locks,
// temporary files, caches, configuration and credentials may not.
func keepsPast(p string) bool {
	dir, name := path.Split(p)
	for component := range strings.SplitSeq(dir, "/") {
		if slices.Contains(cacheDirs, component) {
			return false
		}
	}
	name = strings.ToLower(name)
	return !reasonix.IsLock(p) && !reasonix.IsCache(p) && !isTemporary(name) && !isConfiguration(name)
}

// isTemporary looks only after the first dot, since "temp.jsonl" is somebody's session.
func isTemporary(name string) bool {
	_, endings, _ := strings.Cut(name, ".")
	for ending := range strings.SplitSeq(endings, ".") {
		word, _, _ := strings.Cut(ending, "-")
		if slices.Contains(temporaryWords, strings.TrimRight(word, "0123456789")) || name[0] == '.' && strings.HasPrefix(ending, "tmp") {
			return true
		}
	}
	return false
}

func isConfiguration(name string) bool {
	if strings.Contains(name, ".jsonl") || strings.Contains(name, ".ndjson") {
		return false
	}
	if _, isSidecar := reasonix.SessionOf(name); isSidecar {
		return false
	}
	name, _, _ = strings.Cut(name, "-recovery-")
	stem, _, isDocument := strings.Cut(name, ".json")
	if ext := path.Ext(name); !isDocument && ext != ".env" {
		stem = strings.TrimSuffix(name, ext)
	}
	words := strings.FieldsFunc(strings.TrimSuffix(stem, ".local"), func(r rune) bool { return strings.ContainsRune("._- ", r) })
	return strings.HasPrefix(name, ".env") || slices.Contains(keyEndings, path.Ext(name)) ||
		len(words) > 0 && slices.Contains(configWords, words[len(words)-1]) ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretWords, word) })
}

var keyEndings = []string{".pem", ".key", ".p12", ".netrc", ".npmrc"}

// partOfSession reports whether a file that has no history at p is still worth
// the trash: as a recovery copy, a sidecar, or a file of a sessions-v4 directory.
func (m *Mediator) partOfSession(p string) bool {
	dir, name := path.Split(p)
	if _, isCopy := recovery.CopyOf(name); isCopy || reasonix.Owned(m.rootName+"/"+dir) || holdsMessages(name) {
		return true
	}
	if _, ok := reasonix.SessionOf(name); ok {
		return true
	}
	// What else begins with a transcript's whole name is a save on its way, or a backup.
	owner := m.ownerOf(dir, name)
	return owner != name && !strings.HasPrefix(name, owner)
}

func holdsMessages(name string) bool {
	ext := path.Ext(name)
	return strings.EqualFold(ext, ".jsonl") || strings.EqualFold(ext, ".ndjson")
}

// ownerOf returns the transcript, live or deleted, of which a name in dir is a
// sidecar, or else the name itself.
func (m *Mediator) ownerOf(dir, name string) string {
	if transcript, ok := reasonix.SessionOf(name); ok {
		return transcript
	}
	for stem := name; !holdsMessages(name) && path.Ext(stem) != ""; {
		stem = strings.TrimSuffix(stem, path.Ext(stem))
		if _, found := m.fileAt(path.Join(dir, stem+".jsonl")); found && stem != "" {
			return stem + ".jsonl"
		}
	}
	return name
}

// forgetReplaced deletes the version that f has just replaced, if it keeps no past.
func (tx *txn) forgetReplaced(f *file, was store.History) {
	if was.Revision == 0 || was.Revision == f.History.Revision || keepsPast(tx.m.pathOf(f)) {
		return
	}
	store.Versions.Delete(&tx.records, store.KeyOf(was.ID, was.Revision))
	store.Runs.Delete(&tx.records, store.KeyOf(was.ID, was.Run))
	tx.m.past.garbage++
}

// forgetOldVersions is for a file that has just got a name that keeps no past.
func (tx *txn) forgetOldVersions(f *file) {
	head := f.History
	if head.Revision < 2 || keepsPast(tx.m.pathOf(f)) {
		return
	}
	err := store.Versions.Scan(tx.m.store, store.KeyOf(head.ID), func(key store.Key, v store.Version) error {
		if key.Number(1) < head.Revision {
			store.Versions.Delete(&tx.records, key)
			store.Runs.Delete(&tx.records, store.KeyOf(head.ID, v.Run))
			tx.m.past.garbage++
		}
		return nil
	})
	if err != nil {
		slog.Error("old versions of a renamed file stay in the store", "error", err)
	}
}
